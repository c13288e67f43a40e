"""Whole runs against a server that misbehaves, and on input past the limits."""

import json
from contextlib import ExitStack

import pytest

import mullover
from mullover import Budget, ConfigError, StoreError
from mullover.api.applying import apply_patch
from mullover.runtime.runs import RunFolder
from tests.support.bugs import edit, engineer, patch
from tests.support.projects import contents, full_disk, git, repository, write
from tests.support.scripted import Scripted, asked_for, in_turn, obliging, prompt
from tests.support.stub_server import ChatStub, Fault, Reply
from tests.support.terminal import served

pytestmark = pytest.mark.usefixtures("no_waiting")

RIGHT = "Answer: 391"


async def solve(stub, technique="direct", **options):
    return await mullover.solve("17 * 23?", models=stub.spec, technique=technique, **options)


@pytest.mark.parametrize(
    "faults",
    [
        [Fault(429, retry_after=0.01)],
        [Fault(500)] * 5,
        [Fault(529)] * 5,
        [Fault(drop=True)],
        [Fault(502, body="<h1>Bad gateway</h1>"), Fault(200, body="<h1>Sign in</h1>")],
        [Reply("So the answer is 39", cut_off=True)],
        [Reply("")],
        [Reply(None)],
        [Reply(None, reasoning="The answer is 39")],
    ],
    ids=["429", "500", "529", "dropped", "html", "cut off", "empty", "null", "only reasoning"],
)
async def test_a_passing_fault_is_outlasted_and_every_attempt_counts(faults):
    with ChatStub(in_turn(*faults, RIGHT)) as stub:
        result = await solve(stub)
    assert (result.answer, result.usage.calls) == (RIGHT, len(faults) + 1)
    assert await mullover.replay(result.run_id) == result


async def test_a_request_that_hangs_is_ended_at_the_timeout_given():
    events = []
    with ChatStub(in_turn(Fault(hang=True), RIGHT)) as stub:
        result = await solve(stub, request_timeout=1, on_event=events.append)
    assert result.final == "391"
    assert any("no reply in 1 s" in event.text for event in events)


@pytest.mark.parametrize("reply", ["<think>Answer: 2</think>Answer: 9", "So 2.</think>Answer: 9"])
async def test_reasoning_is_no_part_of_the_answer(reply):
    with ChatStub(in_turn(reply)) as stub:
        assert (await solve(stub)).answer == "Answer: 9"


async def test_a_refused_option_costs_one_request_in_the_whole_run():
    answer, refusal = served(obliging), Fault(400, "Unsupported parameter: 'response_format'.")
    with ChatStub(lambda body: refusal if "response_format" in body else answer(body)) as stub:
        result = await solve(stub, "tree", task="debug", n_generate=1, concurrency=1)
    first, *later = ("response_format" in body for body in stub.requests)
    assert (first, set(later), result.stop_reason) == (True, {False}, "finished")


async def test_samples_are_separate_requests_so_that_no_server_can_ignore_or_refuse_n():
    with ChatStub(in_turn(*(f"Answer: {n}" for n in range(5)))) as stub:
        result = await solve(stub, "vote", options={"vote.samples": 5})
    assert result.details["votes"] == dict.fromkeys("01234", 1)
    assert ["n" in body for body in stub.requests] == [False] * 5


async def test_the_budget_holds_where_the_server_reports_no_usage():
    def reply(body):
        return Reply(f"{'word ' * 150}\nAnswer: {len(stub.requests)}", usage=False)

    with ChatStub(reply) as stub:
        budget, options = Budget(max_tokens=2000), {"vote.samples": 20}
        result = await solve(stub, "vote", budget=budget, options=options)
    usage = result.usage
    assert (result.stop_reason, usage.estimated) == ("budget", True)
    assert 150 * len(stub.requests) < usage.input_tokens + usage.output_tokens <= 2000


async def test_a_problem_is_not_sent_to_a_server_that_would_silently_cut_it(monkeypatch):
    with ChatStub(in_turn(RIGHT)) as stub:
        monkeypatch.setenv("OLLAMA_BASE_URL", stub.url)
        with pytest.raises(ConfigError, match="does not fit the context"):
            await mullover.solve("word " * 5000, models="ollama:qwen3", technique="direct")
        await mullover.solve("word " * 2000, models="ollama:qwen3", technique="direct")
    assert [json.dumps(body).count("word ") >= 1999 for body in stub.requests] == [True]


async def test_a_vote_for_a_candidate_that_is_not_there_is_retried_once_and_then_unscored(tmp_path):
    task = write(tmp_path, {"t.yaml": "name: t\nsteps: [{name: a, prompt: Go.}]"}) / "t.yaml"
    model = Scripted(lambda r: {"vote": 7} if "vote" in asked_for(r) else obliging(r))
    options = {"method_evaluate": "vote", "n_generate": 3, "n_evaluate": 1}
    result = await mullover.solve("Why?", models=model, task=task, **options)
    assert [thought.score for thought in result.thoughts[1:]] == [None] * 3
    assert ["from 1 to 3" in r.messages[-1].content for r in model.requests[2:]] == [True]
    assert any("unscored" in warning for warning in result.warnings)


async def test_a_run_cannot_be_resumed_while_it_is_running():
    events = []

    async def script(request):
        with pytest.raises(StoreError, match="Wait for it to end"):
            await mullover.resume(events[0].run_id, models=model)
        return RIGHT

    model = Scripted(script)
    result = await mullover.solve("?", models=model, technique="direct", on_event=events.append)
    assert (result.final, mullover.load(result.run_id)) == ("391", result)


@pytest.mark.parametrize("on_code", [False, True])
async def test_a_run_that_a_full_disk_keeps_from_starting_is_not_left_behind(
    tmp_path, monkeypatch, on_code
):
    create = RunFolder.create

    def create_and_fill(*place):
        folder = create(*place)
        filled.enter_context(full_disk())
        return folder

    monkeypatch.setattr(RunFolder, "create", create_and_fill)
    with pytest.raises(StoreError, match="free space"), ExitStack() as filled:
        await mullover.solve("?", models=Scripted(obliging), repo=tmp_path if on_code else None)
    assert not list(RunFolder.all())


async def test_code_that_a_known_context_has_no_room_for_is_trimmed_with_a_warning(tmp_path):
    root = write(tmp_path, {"a.py": "def total():\n" + "    total = 1 + 1\n" * 60})
    model = Scripted(obliging, context=1000)
    result = await mullover.solve("Is total right?", models=model, repo=root, technique="direct")
    assert "The evidence was trimmed to fit the context of scripted." in result.warnings


async def test_a_secret_is_sent_only_if_it_is_named(tmp_path):
    values = {name: f"TOKEN = 'of {name}'" for name in ("a.py", ".env", "id_rsa", "ignored.py")}
    root = repository(tmp_path, values | {".gitignore": "ignored.py"})
    for files, sent in [([], ["a.py"]), ([root / ".env"], ["a.py", ".env"])]:
        model = Scripted(obliging)
        options = {"repo": root, "files": files, "technique": "direct"}
        await mullover.solve("Is TOKEN right?", models=model, **options)
        seen = "".join(map(prompt, model.requests))
        assert [name for name, value in values.items() if value in seen] == sent


async def test_a_patch_applies_in_a_repository_with_no_commits_a_submodule_and_links(tmp_path):
    repository(tmp_path / "lib", {"my 한글.txt": b"caf\xe9\r\nold"})
    write(tmp_path, {"binary": b"\0\1", "staged.txt": "old\n"})
    (tmp_path / "link").symlink_to("staged.txt")
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "-A")
    before = contents(write(tmp_path, {"staged.txt": "old\nnot staged\n"}))

    edits = patch(edit("old", "new", "lib/my 한글.txt"), edit("old", "new", "link"))
    options = {"repo": tmp_path, "check": "grep -aq new lib/*.txt", "repeat": 1}
    model = Scripted(engineer(in_turn(edits)))
    result = await mullover.solve("Old", models=model, technique="direct", **options)
    git(tmp_path, "apply", "--check", stdin=result.patch.encode())
    apply_patch(result.run_id)

    changed = dict.fromkeys(("staged.txt", "link"), b"new\nnot staged\n")
    assert contents(tmp_path) == before | changed | {"lib/my 한글.txt": b"caf\xe9\r\nnew"}
    assert (tmp_path / "link").is_symlink()


async def test_a_problem_or_a_file_past_its_limit_is_refused_before_any_call(tmp_path):
    model, large = Scripted(obliging), write(tmp_path, {"log": "x" * (2**21 + 1)}) / "log"
    with pytest.raises(ConfigError, match="over 500,000 characters"):
        await mullover.solve("x" * 500_001, models=model)
    with pytest.raises(ConfigError, match="log is over the limit of 2 MiB"):
        await mullover.solve("Why?", models=model, files=[large])
    assert not model.requests
