"""Code that loops, forks, fills memory, floods, reads stdin or leaves a child is ended."""

import asyncio
import subprocess
import sys
import uuid
from dataclasses import replace

import psutil
import pytest

from mullover.sandbox.base import Unconfined
from mullover.workspace.runner import MAX_OUTPUT
from tests.support.projects import write
from tests.support.sandboxes import MAIN_TIERS, make_runner, run

PYTHON = f"{sys.executable} -S"


@pytest.fixture(params=[*MAIN_TIERS, "none"])
def runner(request, tmp_path):
    sandbox = Unconfined() if request.param == "none" else request.param
    return make_runner(write(tmp_path / "project", {"a": ""}), sandbox)


class Sleepers:
    """Three processes that try to stay: a child, a daemon, and one that ignores SIGTERM."""

    def __init__(self):
        self.seconds = f"90.{uuid.uuid4().int % 10**12}"
        nap = f"sleep {self.seconds}"
        self.command = f"{nap} & (setsid {nap} >/dev/null 2>&1 &); (trap '' TERM; exec {nap}) &"

    def alive(self):
        commands = (process.info["cmdline"] for process in psutil.process_iter(["cmdline"]))
        return sum(command == ["sleep", self.seconds] for command in commands)

    async def until(self, count):
        async with asyncio.timeout(30):
            while self.alive() != count:
                await asyncio.sleep(0.05)


async def test_children_left_behind_end_with_the_command(runner):
    sleepers = Sleepers()
    running = asyncio.create_task(
        run(runner, f"{sleepers.command} until [ -e go ]; do sleep 0.05; done; exit 7")
    )
    await sleepers.until(3)
    (runner._worktrees[0].copy / "go").touch()
    result = await running
    assert (result.exit_status, result.limit, sleepers.alive()) == (7, None, 0)


async def test_a_loop_is_ended_after_a_chance_to_print(runner):
    sleepers = Sleepers()
    loop = b"""
import os, signal
def last_words(*_):
    with open(os.environ["MULLOVER_IO"] + "/stack", "w") as file:
        file.write("here")
signal.signal(signal.SIGTERM, last_words)
print("looping", flush=True)
while True: pass
"""
    command = f"{sleepers.command} {PYTHON} $MULLOVER_IO/loop; echo after"
    result = await run(runner, command, timeout=2, inputs={"loop": loop})
    assert (result.exit_status, result.limit, result.outputs) == (None, "time", {"stack": b"here"})
    assert (result.output, sleepers.alive()) == ("looping\n", 0)


async def test_nothing_survives_cancellation_and_the_runner_still_works(runner):
    sleepers = Sleepers()
    running = asyncio.create_task(run(runner, f"{sleepers.command} wait"))
    await sleepers.until(3)
    running.cancel()
    await asyncio.sleep(0)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert sleepers.alive() == 0
    assert (await run(runner, "echo again")).output == "again\n"


async def test_nothing_survives_a_kill_of_mullover_itself(runner, tmp_path):
    sleepers, sandbox = Sleepers(), runner.sandbox
    program = f"""
import asyncio, pathlib
from {type(sandbox).__module__} import {type(sandbox).__name__}
from mullover.workspace.runner import ObjectStore, Runner, Snapshot
store = ObjectStore(pathlib.Path({str(runner.store.path)!r}))
snapshot = Snapshot.model_validate_json({runner.snapshot.model_dump_json()!r})
runner = Runner(store, snapshot, {sandbox!r}, pathlib.Path({str(tmp_path / "scratch")!r}))
asyncio.run(runner.run(snapshot.tree, {sleepers.command + " wait"!r}, timeout=60))
"""
    with subprocess.Popen([sys.executable, "-c", program]) as mullover:
        try:
            await sleepers.until(3)
            family = psutil.Process(mullover.pid).children(recursive=True)
        finally:
            mullover.kill()
    await sleepers.until(0)
    _, left = psutil.wait_procs(family, timeout=0.1)
    async with asyncio.timeout(30):
        while any(map(is_running, left)):
            await asyncio.sleep(0.05)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_forking_is_ended_at_the_limit(runner):
    sleepers = Sleepers()
    runner.limits = replace(runner.limits, processes=20)
    result = await run(runner, f"for i in $(seq 40); do sleep {sleepers.seconds} & done; wait")
    assert (result.limit, sleepers.alive()) == ("memory", 0)


async def test_the_limit_is_on_resident_memory_and_not_on_addresses(runner):
    runner.limits = replace(runner.limits, memory=100 << 20)
    reserve = "import mmap, time; m = mmap.mmap(-1, 16 << 30, mmap.MAP_PRIVATE, 0); time.sleep(.3)"
    assert (await run(runner, f"{PYTHON} -c '{reserve}'")).exit_status == 0
    fill = 'import time; b = b"x" * (200 << 20); time.sleep(50)'
    result = await run(runner, f"{PYTHON} -c '{fill}'")
    assert (result.exit_status, result.limit) == (None, "memory")


async def test_a_flood_is_ended_and_long_output_keeps_its_head_and_tail(runner):
    runner.limits = replace(runner.limits, output=1 << 20)
    flood = await run(runner, "yes")
    assert (flood.exit_status, flood.limit, len(flood.output)) == (None, "output", MAX_OUTPUT)
    lines = (await run(runner, "seq 100000")).output.split()
    assert (lines[0], lines[-1], "[...]" in lines) == ("1", "100000", True)


async def test_standard_input_is_empty_and_signals_are_as_usual(runner):
    result = await run(runner, "cat; yes | head -1; echo $?; kill -SEGV $$")
    assert (result.output, result.exit_status) == ("y\n141\n", 139)
