"""The task `design` on a strong model: what reaches which prompt, and what it may cost."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import mullover
from mullover import Budget, ModelReply, Price, Task
from mullover.core.budget import DEFAULT_BUDGET
from mullover.models.remote.endpoint import PROVIDERS
from mullover.models.spec import connect
from mullover.search.policies import POLICIES
from tests.support.projects import write
from tests.support.scripted import Scripted, asked_for, calls, in_turn, obliging, prompt

STEPS = ["requirements", "architecture", "components", "data_flow", "stack", "order"]
HARD = "A distributed, real-time, highly available and secure cache of replies, for millions"
DOCUMENT = "# Cache\n\n## Decision\n\nWrap `fetch`."
FILES = {
    "client.py": (
        "class Client:\n"
        "    def fetch(self, key):\n        return self.send(key, retries=3)\n\n"
        "    def send(self, key, retries):\n        return wire(key)\n"
    ),
    "cache_notes.py": "def cache_replies():\n    return 'only a keyword hit'\n",
    ".env": "TOKEN=hush\n",
}


def own_warnings(result):
    """Without any about the machine's sandbox."""
    return [warning for warning in result.warnings if "sandbox" not in warning]


def stage(request):
    keys = asked_for(request)
    by_key = {"notes": "survey", "text": "candidates", "candidate_1": "compare"}
    by_key |= {"objections": "check"} | dict.fromkeys(STEPS, "details")
    if found := next((name for key, name in by_key.items() if key in keys), None):
        return found
    return "document" if "Write the design document" in prompt(request) else "requirements"


def architect(**changes):
    """A script with a reply for each stage. A change is a reply, or a script of its own."""

    def survey(request):
        if any(message.role == "assistant" for message in request.messages):
            return {"notes": ["fetch retries"], "code": ["Client.fetch", "client.py:1-3", ".env"]}
        wanted = [("outline", {"path": "client.py"}), ("read", {"path": "Client.fetch"})]
        listed = [{"tool": name, "arguments": arguments} for name, arguments in wanted]
        return calls(*wanted) if request.tools else {"actions": listed}

    def compare(request):
        shown = re.findall(r"<(candidate_\d+)>\n(\w+)", prompt(request))
        verdicts = {"Wrapper": "excellent"}
        return {
            key: {"objections": [f"{name} leaks"], "verdict": verdicts.get(name, "acceptable")}
            for key, name in shown
        }

    replies = {
        "survey": survey,
        "requirements": "- Expire entries",
        "candidates": {"thoughts": ["Proxy", "Wrapper", "Mixin"]},
        "compare": compare,
        "details": {step: f"The {step}." for step in STEPS} | {"unseen": ["Client.send"]},
        "check": {"objections": ["The key omits the user"]},
        "document": DOCUMENT,
    } | changes

    def script(request):
        reply = replies[stage(request)]
        return reply(request) if callable(reply) else reply

    return script


def prompts(*models):
    """The last prompt of each stage."""
    return {stage(request): prompt(request) for model in models for request in model.requests}


async def design(models, problem=HARD, **options):
    return await mullover.solve(problem, task="design", models=models, **options)


@pytest.fixture
def repo(tmp_path):
    return write(tmp_path / "project", FILES)


async def test_without_a_repository_six_calls_write_the_six_steps_and_the_document():
    result = await design(model := Scripted(architect()))
    stages = ["requirements", "candidates", "compare", "details", "check", "document"]
    assert list(map(stage, model.requests)) == stages
    assert (result.answer, result.stop_reason, result.warnings) == (DOCUMENT, "finished", ())
    assert [t.kind for t in result.thoughts if t.kind in STEPS[2:]] == STEPS[2:]
    assert not any("repository" in prompt(request) for request in model.requests)
    assert await mullover.replay(result.run_id) == result


@pytest.mark.parametrize("native", [True, False])
async def test_what_was_read_opens_every_later_prompt_in_place_of_keyword_hits(repo, native):
    result = await design(model := Scripted(architect(), tools=native), repo=repo)
    first, second, *later, document = model.requests
    assert "client.py" in prompt(first)
    assert "Client 1-1, .fetch 2-3, .send 5-6" in prompt(second)

    (opening,) = {request.messages[1] for request in later}
    assert (len(later), opening.shared) == (5, True)
    assert "2|    def fetch(self, key):" in document.messages[1].content
    assert "- fetch retries" in opening.content
    assert opening.content.count("3|        return self.send(key, retries=3)") == 1
    assert not re.search("only a keyword hit|hush", "".join(map(prompt, model.requests)))
    assert [name for name, text in prompts(model).items() if "wire(key)" in text] == [
        "check",
        "document",
    ]
    assert (result.answer, result.patch) == (DOCUMENT, None)
    assert await mullover.replay(result.run_id) == result


async def test_a_model_that_never_stops_reading_leaves_the_code_that_it_read(repo):
    model = Scripted(architect(survey=calls(("read", {"path": "Client.send"}))), tools=True)
    result = await design(model, repo=repo)
    assert (result.answer, result.usage.calls) == (DOCUMENT, 10)
    assert "wire(key)" in prompts(model)["requirements"]
    assert "left no notes" in own_warnings(result)[0]


async def test_a_reader_that_lists_finish_as_its_only_action_is_asked_again(repo):
    survey = in_turn({"actions": [{"tool": "finish"}]}, {"notes": ["fetch retries"]})
    result = await design(model := Scripted(architect(survey=survey)), repo=repo)
    assert result.answer == DOCUMENT
    assert "- fetch retries" in prompts(model)["requirements"]


async def test_code_that_is_read_beside_an_early_finish_reaches_the_document(repo):
    early = [{"tool": "read", "arguments": {"path": "Client.fetch"}}, {"tool": "finish"}]
    survey = in_turn({"actions": early}, {"notes": ["fetch retries"]})
    await design(model := Scripted(architect(survey=survey)), repo=repo)
    assert "def fetch" in prompts(model)["document"]
    assert "Not taken" not in prompts(model)["document"]


async def test_the_best_architecture_goes_on_and_every_objection_reaches_the_document():
    await design(model := Scripted(architect()))
    shown = prompts(model)
    for name in ("details", "check", "document"):
        assert '"Architecture pattern">\nWrapper' in shown[name]
        assert "Wrapper leaks" in shown[name]
    for fact in ("Proxy leaks", "Mixin leaks", "The key omits the user", "Expire entries"):
        assert fact in shown["document"]


async def test_the_requirements_of_two_models_add_up_and_each_judges_the_other():
    def pair(name, own):
        candidates = {"thoughts": [f"{own} one", f"{own} two"]}
        return Scripted(architect(requirements=f"- Fast\n- {own}", candidates=candidates), name)

    models, events = [pair("alpha", "Cheap"), pair("omega", "Safe")], []
    result = await design(models, on_event=events.append)
    assert "- Fast\n- Cheap\n- Safe\n" in prompts(*models)["document"]
    judged = {(e.thought.kind, e.thought.model, e.assessment.model) for e in events if e.assessment}
    assert judged == {("architecture", "alpha", "omega"), ("architecture", "omega", "alpha")}
    assert [t.model for t in result.thoughts if t.kind == "stack"] == ["omega"]
    assert await mullover.replay(result.run_id) == result


@pytest.mark.parametrize("algorithm", POLICIES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 1},
        {"max_depth": 9, "n_generate": 2, "n_select": 2},
        {"method_generate": "sample", "method_evaluate": "vote"},
    ],
)
async def test_any_search_ends_in_the_document(algorithm, options):
    models = [Scripted(obliging, name) for name in ("first", "second")]
    result = await design(models, algorithm=algorithm, **options)
    by_id, path = {t.id: t for t in result.thoughts}, []
    last = by_id[result.details["winner"]]
    while last.parent:
        path, last = [last.kind, *path], by_id[last.parent]
    assert (path, result.stop_reason) == ([*STEPS, "answer"], "finished")
    assert await mullover.replay(result.run_id) == result


async def test_the_flags_set_the_width_the_reviews_and_the_depth():
    def tie(request):
        return dict.fromkeys(asked_for(request), {"verdict": "good_fit"})  # noqa: RUF024

    model = Scripted(architect(candidates=obliging, compare=tie))
    await design(model, n_generate=2, n_evaluate=3)
    assert Counter(map(stage, model.requests))["compare"] == 3
    result = await design(model, n_generate=4, n_select=2, max_depth=3)
    counts = Counter(thought.kind for thought in result.thoughts)
    assert [counts[step] for step in STEPS] == [1, 4, 8, 1, 1, 1]


@pytest.mark.parametrize(("effort", "architectures"), [("low", 2), ("medium", 3), ("high", 7)])
async def test_more_effort_weighs_more_architectures(effort, architectures):
    result = await design(Scripted(obliging), effort=effort)
    assert sum(thought.kind == "architecture" for thought in result.thoughts) == architectures


@pytest.mark.parametrize("broken", ["survey", "candidates", "compare", "details", "check"])
async def test_the_document_survives_a_stage_with_no_usable_reply(repo, broken):
    result = await design(Scripted(architect(**{broken: '{"sorry": 1}'})), repo=repo)
    assert result.answer == DOCUMENT
    assert result.warnings or broken == "candidates"


async def test_if_the_document_is_refused_the_steps_are_the_answer():
    result = await design(Scripted(architect(document=ModelReply(text="", refusal="No."))))
    assert result.answer.count("## ") == 6
    assert "The document could not be written" in result.warnings[-1]


async def test_a_callers_verifier_is_for_the_document_alone():
    seen, model = [], Scripted(architect())
    result = await design(model, verifier=lambda text: not seen.append(text))
    assert (seen, result.verification) == ([DOCUMENT], "verified")
    assert [name for name, text in prompts(model).items() if "A program" in text] == ["document"]


async def test_a_subclass_and_a_copy_are_searched_step_by_step(tmp_path):
    class Terse(Task):
        source = "design"

        def format(self, problem, path):
            return " ".join(thought.kind for thought in path)

    result = await mullover.solve("Notes", task=Terse(), models=Scripted(obliging))
    assert result.answer.split() == STEPS
    (file := tmp_path / "own.yaml").write_text("name: design\nsteps: [{name: a, prompt: Go.}]")
    result = await mullover.solve("Notes", task=file, models=Scripted(obliging))
    assert {thought.kind for thought in result.thoughts} == {"problem", "a"}


class Greedy(Scripted):
    """Reads all that it may, and writes so many characters a reply, after thinking out of sight.

    Its tokens are the characters of the whole request, tools and schema included, over four.
    """

    def __init__(self, paths, characters, thinking=0, price=None, **abilities):
        text = "A line that says a good deal about the design.\n" * (characters // 48)
        reads = [("read", {"path": path}) for path in paths]

        def split(names):
            return {name: f"{name}: {text[: len(text) // len(names)]}" for name in names}

        def survey(request):
            done = sum(message.role == "assistant" for message in request.messages)
            notes, draft = text[: len(text) // 3].splitlines(), text[len(text) // 3 :]
            found = calls(("finish", {"notes": notes, "code": paths, "draft": draft}))
            return found if done == 3 else calls(*reads[done::3])

        def compare(request):
            opinions = split(sorted(asked_for(request))).items()
            return {k: {"objections": [said], "verdict": "good_fit"} for k, said in opinions}

        script = architect(
            survey=survey,
            requirements=text,
            candidates={"thoughts": list(split("abc").values())},
            compare=compare,
            details=lambda request: split(sorted(asked_for(request))) | {"unseen": paths[::-1]},
            check={"objections": [text]},
            document=f"{DOCUMENT}\n{text}",
        )
        super().__init__(script, price=price, **{"tools": True, "context": 10**6} | abilities)
        self.thinking = thinking

    async def complete(self, request):
        reply = await super().complete(request)
        made = [call for message in request.messages for call in message.tool_calls]
        sent = len(f"{prompt(request)}{made}{request.tools}{request.json_schema}") // 4
        written = self.thinking + len(f"{reply.text}{reply.tool_calls}") // 4
        used = {"input_tokens": sent, "output_tokens": min(written, request.max_tokens)}
        if written > request.max_tokens:
            return ModelReply(text="", cut_off=True, **used)
        return reply.model_copy(update=used | {"reasoning_tokens": self.thinking})


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A real package, and its longest files."""
    root = tmp_path_factory.mktemp("large")
    for name in ("runtime", "workspace", "verification"):
        source = Path(mullover.__file__).parent / name
        shutil.copytree(source, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    files = sorted(root.rglob("*.py"), key=lambda file: -file.stat().st_size)
    return root, [file.relative_to(root).as_posix() for file in files[:24]]


async def test_a_model_that_fills_every_reply_stays_within_120000_tokens(large):
    root, paths = large
    result = await design(model := Greedy(paths, 14_500), repo=root)
    assert max(len(prompt(request)) for request in model.requests) > 45_000
    assert (result.usage.calls, result.stop_reason, own_warnings(result)) == (10, "finished", [])
    assert result.usage.input_tokens + result.usage.output_tokens <= 120_000


async def test_the_readers_own_design_reaches_the_details_and_the_document(repo):
    findings = {"notes": ["fetch retries"], "draft": "Key by tenant."}
    await design(model := Scripted(architect(survey=findings)), repo=repo)
    shown = {stage(request) for request in model.requests if "Key by tenant." in prompt(request)}
    assert shown == {"details", "document"}


async def test_thinking_5000_tokens_a_call_fits_the_default_budget(large, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    price = connect(f"anthropic:{PROVIDERS['anthropic'].default_model}", None).price
    root, paths = large
    result = await design(Greedy(paths, 14_500, 5000, price, thinks=True), repo=root)
    assert (result.usage.calls, result.stop_reason, own_warnings(result)) == (10, "finished", [])
    assert result.usage.reasoning_tokens == 50_000
    assert 0 < result.usage.cost_usd < DEFAULT_BUDGET.max_cost


async def test_every_prompt_fits_a_short_context(large):
    root, paths = large
    result = await design(model := Greedy(paths, 14_500, context=16_000), repo=root)
    assert result.answer.startswith(DOCUMENT)
    assert max(len(prompt(request)) / 2.5 + request.max_tokens for request in model.requests) < 16e3


@pytest.mark.parametrize(
    "budget",
    [
        *(Budget(max_calls=calls) for calls in (1, 9)),
        *(Budget(max_tokens=tokens) for tokens in (15_000, 50_000, 140_000)),
        *(Budget(max_cost=cost) for cost in (0.2, 0.7)),
    ],
    ids=str,
)
async def test_a_short_budget_still_gives_the_document(large, budget):
    root, paths = large
    model = Greedy(paths, 6000, 5000, Price(input=2.5, output=10), thinks=True)
    result = await design(model, repo=root, budget=budget)
    assert result.answer.startswith(DOCUMENT)
    assert result.stop_reason == "budget"


async def test_a_run_that_was_cut_short_goes_on_when_it_is_resumed(repo):
    model = Scripted(architect(), tools=True)
    first = await design(model, repo=repo, budget=Budget(max_calls=6))
    assert "The key omits the user" not in prompts(model)["document"]
    assert await mullover.replay(first.run_id) == first
    result = await mullover.resume(first.run_id, models=model, budget=Budget(max_calls=50))
    assert (result.answer, result.stop_reason, result.usage.calls) == (DOCUMENT, "finished", 9)
    assert "The key omits the user" in prompts(model)["document"]
