"""`show` and `runs`, as a user meets them."""

import html
import re
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

import mullover
from mullover.api import archive
from mullover.core.text import printable, without_colour
from mullover.runtime.runs import RunFolder
from tests.support import sample_runs
from tests.support.experts import helpful
from tests.support.pacing import killed_at
from tests.support.scripted import Scripted, in_turn, prompt
from tests.support.stub_server import ChatStub, Fault
from tests.support.terminal import run


def every_view(run_id):
    flags = {"tree": (), **{name: (f"--{name}",) for name in ("json", "markdown", "mermaid")}}
    flags |= {key: ("--thought", key) for key in archive.run_view(run_id).tree.thoughts}
    views = {name: run("show", run_id, *words) for name, words in flags.items()}
    assert {
        result.status for result in (*views.values(), run("show", run_id, "--html", "r.html"))
    } == {0}
    page = Path("r.html").read_text(encoding="utf-8")
    return {name: result.out for name, result in views.items()} | {
        "html": page,
        "runs": run("runs").out,
    }


def simple(problem="17 * 23?"):
    return mullover.solve_sync(problem, models=Scripted(helpful), technique="direct")


def test_a_problem_that_was_handed_over_to_a_task_is_shown_once():
    def script(request):
        is_triage = "<handover" in prompt(request)
        return "<handover to=design>hard</handover>" if is_triage else helpful(request)

    result = mullover.solve_sync("Postgres or MongoDB, for our ledger?", models=Scripted(script))
    assert result.task == "design"
    views = every_view(result.run_id)
    for name in ("tree", "mermaid"):
        assert views[name].count("Postgres or MongoDB") == 1
    assert views["html"].count('"role":"problem"') == 1
    assert re.search(r"├ ○ hand-over To design. hard", views["tree"])


def test_a_debug_run_in_every_view(tmp_path):
    result = sample_runs.debug(tmp_path / "project", output="what the check said")
    views = every_view(result.run_id)
    assert views["json"] == result.to_json() + "\n"
    assert re.search(r"✗ .* scripted 0.10 refuted  1\n", views["tree"])
    assert re.search(r"✓ solution .* scripted 1.00 verified", views["tree"])
    for part in ("+    return cents // 3", "what the check said", "[user]", "too high", "## Reply"):
        assert part in views["1"]
    headings = re.findall("^### (.*)", views["markdown"], re.M)
    assert headings[headings.index("Patch") :][:2] == ["Patch", "Evidence"]
    assert f"```diff\n{result.patch}```" in views["markdown"]

    patch = run("show", result.run_id, "--patch").out.encode()
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path / "project", check=True)
    assert "// 5" in (tmp_path / "project/prices.py").read_text()


def test_a_debates_posts_hang_under_what_they_answer_and_know_their_calls():
    result = sample_runs.debate()
    views = every_view(result.run_id)
    assert [line[:24].rstrip() for line in views["tree"].splitlines()[3:7]] == [
        "├ · position Keep the mo",
        "│ ├ ○ supports One deplo",
        "│ └ ○ refutes Builds gro",
        "├ ● position Split into",
    ]
    assert "-->|refuted by|" in views["mermaid"]
    for post in (thought for thought in result.thoughts if thought.model):
        [reply] = views[post.id].split("## Reply")[1:]
        assert post.text in reply


@pytest.mark.parametrize(
    "technique", ["tree", "vote", "react", "refine", "pal", "think", "delegate"]
)
def test_each_thought_of_a_model_has_its_call_and_the_steps_add_up(technique):
    model = Scripted(helpful)
    result = mullover.solve_sync("17 * 23?", models=model, technique=technique, n_generate=2)
    view = archive.run_view(result.run_id)
    written = {key for call in view.calls for key, role in call.thought_roles if role == "wrote"}
    assert written == {thought.id for thought in result.thoughts if thought.model}
    assert sum(step.input_tokens for step in view.by_step().values()) == result.usage.input_tokens
    assert ("judging" in view.by_step()) == (technique == "tree")


def test_a_reply_that_was_asked_for_again_counts_towards_its_thought():
    result = mullover.solve_sync("?", models=Scripted(in_turn("", "391")), technique="direct")
    assert run("show", "--thought", result.details["winner"]).out.count("## Prompt") == 2


def test_a_note_shows_its_completeness():
    result = mullover.solve_sync("17 * 23?", models=Scripted(helpful), technique="think")
    note = next(thought for thought in result.thoughts if thought.kind == "note")
    assert "Completeness: 50% (no why, where)" in run("show", "--thought", note.id).out


def test_markup_and_escape_sequences_stay_text(tmp_path):
    hostile = sample_runs.HOSTILE
    result = sample_runs.debug(tmp_path / "project", hostile, cause=hostile, output=hostile)
    views = every_view(result.run_id)
    for name, text in views.items():
        assert not re.search("[\x1b\x07\u202e]", text), name
    assert printable(without_colour(hostile)) in views["0"]  # a symptom loses a log's colours
    assert "</script><script>window" in views["tree"]
    assert views["html"].count("</script>") == 2

    rendered = MarkdownIt().render(views["markdown"])
    tags = {"h2", "h3", "p", "strong", "pre", "code", "ul", "li", "br", "details", "summary"}
    assert set(re.findall(r"<([\w!]+)", rendered)) <= tags
    assert printable(hostile).replace("@", "@\u2060") in html.unescape(rendered)
    for label in re.findall(r'\["(.*)"\]', views["mermaid"]):
        assert re.fullmatch(r"(?:[\w .,?'-]|#\d+;|<br>)+", label)


def test_a_key_that_a_provider_echoes_is_in_no_view(monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "key-3141592653")
    with ChatStub(in_turn("Answer: 391", Fault(401, "key-3141592653 is revoked"))) as stub:
        monkeypatch.setenv("OPENROUTER_BASE_URL", f"{stub.url}/v1")
        result = run("solve", "17 * 23?", "--technique", "refine", "-m", "openrouter:a/b", "--json")
    views = every_view(result.json["run_id"])
    assert "This run failed" in views["html"]
    assert [name for name, text in views.items() if "3141592653" in text] == []


def test_a_run_in_progress_is_shown_and_is_not_removed():
    asked, shown = Event(), Event()

    def reply(request):
        asked.set()
        shown.wait(60)
        return "391"

    with ThreadPoolExecutor(1) as thread:
        thread.submit(mullover.solve_sync, "17 * 23?", models=Scripted(reply), technique="direct")
        assert asked.wait(60)
        views = every_view(next(RunFolder.all()).id)
        removal = run("runs", "--remove-older-than", 0)
        shown.set()
    assert ("running" in views["runs"], removal.err) == (True, "Removed 0 runs.\n")
    assert "This run is still running." in views["html"]


def test_a_run_that_was_killed_is_shown():
    def work():
        return mullover.solve("17 * 23?", models=Scripted(helpful), technique="tree")

    assert killed_at(2, work, "update_attempt")
    [listed] = run("runs", "--json").json["runs"]
    views = every_view(listed["run_id"])
    assert listed["status"] == "killed"
    assert "This run was killed." in views["markdown"]
    assert "No reply is on record" in views["html"]


def test_a_large_run_fits_a_pull_request_and_mermaid():
    sample_runs.sprawl(200)
    markdown, mermaid = run("show", "--markdown").out, run("show", "--mermaid").out
    assert ("140 not shown" in markdown, "50 more are not shown" in mermaid) == (True, True)
    assert "answer The needle." in markdown
    assert "The needle." in mermaid


def test_runs_lists_the_newest_first_and_survives_what_it_cannot_open():
    damaged, foreign, sound = (RunFolder.find(simple("한글 " * 90).run_id) for _ in range(3))
    (damaged.path / "journal.db").write_text("no database")
    with closing(sqlite3.connect(foreign.path / "journal.db")) as db, db:
        db.execute("""UPDATE facts SET value = '{"what": 1}' WHERE name = 'plan'""")

    listed = run("runs", "--json").json["runs"]
    assert [one["status"] for one in listed] == ["finished", "unreadable", "unreadable"]
    assert listed[0]["run_id"] == sound.id
    assert max(map(cell_len, run("runs").out.splitlines())) <= 120
    assert "Upgrade mullover" in run("show", foreign.id).err


def test_only_old_runs_are_removed():
    old, new = (RunFolder.find(simple().run_id) for _ in range(2))
    old.path.rename(old.path.with_name("20200101-000000-0000000"))
    assert "Would remove 1 run." in run("runs", "--remove-older-than", 30, "--dry-run").err
    assert len(list(RunFolder.all())) == 2
    assert "20200101" in run("runs", "--remove-older-than", 30).out
    assert list(RunFolder.all()) == [new]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("show --thought 9.9", 2, "has no thought '9.9'. Choose from: 0, 1."),
        ("show --patch", 1, "has no patch"),
        ("show --patch --mermaid", 2, "Give one at a time"),
        ("show --html absent/report.html", 2, "No such file or directory"),
        ("show yesterday", 2, "There is no run 'yesterday'"),
        ("runs --remove-older-than -1", 2, "a number of days"),
        ("runs --remove-older-than nan", 2, "a number of days"),
        ("runs --dry-run", 2, "goes with --remove-older-than"),
    ],
)
def test_what_cannot_be_done_is_explained(words, status, message):
    simple()
    result = run(*words.split())
    assert (result.status, result.out) == (status, "")
    assert message in result.err
