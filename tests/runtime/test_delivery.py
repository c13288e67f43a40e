"""An `on_event` that is async."""

import asyncio
import inspect
from contextlib import closing

import pytest

from mullover import Budget
from mullover.core.budget import Exhausted
from mullover.runtime.journal import Journal
from mullover.runtime.run import Run


@pytest.fixture
def run_with(tmp_path):
    with closing(Journal(tmp_path / "journal.db", write=True)) as journal:
        yield lambda on_event: Run("test", journal, Budget(), on_event=on_event)


async def test_events_arrive_in_order_one_at_a_time_and_before_the_end(run_with):
    seen = []

    async def listen(event):
        seen.append(event.text)
        for _ in range(5 - len(seen)):
            await asyncio.sleep(0)
        seen.append(event.text)

    run = run_with(listen)
    async with run.delivering():
        run.emit("progress", "a")
        run.emit("progress", "b")
        await asyncio.to_thread(run.emit, "progress", "c")
        run.emit("progress", "d")
    assert "".join(seen) == "aabbccdd"


async def test_a_threads_event_arrives_while_the_run_goes_on(run_with):
    heard = asyncio.Queue()
    run = run_with(heard.put)
    async with run.delivering(), asyncio.timeout(30):
        await asyncio.to_thread(run.emit, "progress", "a")
        assert (await heard.get()).text == "a"


async def test_a_sync_function_is_called_at_once_and_its_error_comes_out_of_emit(run_with):
    seen = []
    run = run_with(lambda event: seen.append(1 / len(event.text)))
    async with run.delivering():
        run.emit("progress", "a")
        assert seen == [1]
        with pytest.raises(ZeroDivisionError):
            run.emit("progress")


async def fail(event):
    raise KeyError(event.text)


async def test_a_task_or_future_that_the_function_returns_is_left_to_the_caller(run_with):
    failing, pending = asyncio.create_task(asyncio.to_thread(int, "x")), asyncio.Future()
    run = run_with(lambda event: failing if event.text == "a" else pending)
    async with asyncio.timeout(30), run.delivering():
        run.emit("progress", "a")
        await asyncio.wait([failing])
        run.emit("progress", "b")
    assert (type(failing.exception()), pending.done()) == (ValueError, False)


async def test_an_async_functions_error_stops_the_run_at_the_next_event(run_with):
    run, steps = run_with(fail), []

    async def work():
        async with run.delivering():
            for step in "abcdef":
                run.emit("progress", step)
                steps.append(step)
                await asyncio.sleep(0)

    with pytest.raises(KeyError, match="a"):
        await work()
    assert steps == ["a", "b"]  # A turn of the loop starts the delivery.


@pytest.mark.parametrize(
    ("ending", "raised"),
    [(None, KeyError), (Exhausted("budget", ""), KeyError), (OSError(), OSError)],
)
async def test_an_error_on_the_last_event_is_raised_unless_the_run_failed(run_with, ending, raised):
    run = run_with(fail)

    async def work():
        async with run.delivering():
            run.emit("progress", "a")
            if ending:
                raise ending

    with pytest.raises(raised):
        await work()


async def test_a_run_that_fails_still_delivers(run_with):
    heard = asyncio.Queue()
    run = run_with(heard.put)

    async def work():
        async with run.delivering():
            run.emit("progress", "a")
            run.emit("progress", "b")
            raise OSError("Full")

    with pytest.raises(OSError, match="Full"):
        await work()
    assert heard.qsize() == 2


@pytest.mark.parametrize("when", ["at once", "during the run", "after the run"])
async def test_cancelling_does_not_wait_for_a_stuck_listener(run_with, when):
    async def stuck(event):
        task.cancel()
        await asyncio.Event().wait()

    async def work():
        async with run.delivering():
            run.emit("progress", "a")
            run.emit("progress", "b")
            if when == "at once":
                raise asyncio.CancelledError
            if when == "during the run":
                await asyncio.Event().wait()

    def listen(event):
        made.append(stuck(event))
        return made[-1]

    run, made, before = run_with(listen), [], asyncio.all_tasks()
    task = asyncio.create_task(work())
    await asyncio.wait([task], timeout=30)
    assert (task.cancelled(), asyncio.all_tasks()) == (True, before)
    assert list(map(inspect.getcoroutinestate, made)) == [inspect.CORO_CLOSED]
