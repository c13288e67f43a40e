"""The tree as it grows, and who gets to see it."""

import re
from io import StringIO

import pytest
from rich.cells import cell_len
from rich.console import Console

import mullover
from mullover import ProviderError, Thought
from mullover.report import terminal
from mullover.report.live import LiveTree
from mullover.report.thought_tree import ThoughtTree
from tests.support import sample_runs
from tests.support.experts import helpful
from tests.support.scripted import Scripted, in_turn
from tests.support.terminal import run


def drawn(live):
    console = Console(file=StringIO(), width=80, height=24)
    console.print(live)
    return console.file.getvalue()


def test_thoughts_are_running_and_then_finished():
    live, frames = LiveTree(), []

    def watch(event):
        live.update(event)
        frames.append(drawn(live))

    model = Scripted(helpful, "provider:a-model")
    result = mullover.solve_sync(
        "17 * 23?", models=model, technique="tree", n_generate=2, n_select=1, on_event=watch
    )
    assert any(re.search(r"» .* a-model 0\.\d\d running", frame) for frame in frames)
    assert any("pruned" in frame and "running" in frame for frame in frames)
    live.finish(result)
    assert "running" not in drawn(live)
    assert "chosen" in drawn(live)
    assert f" {result.usage.calls}/200 calls" in drawn(live)


def test_500_thoughts_fit_80_by_24_with_the_answer_in_view():
    live = LiveTree()
    live.finish(sample_runs.sprawl(500, on_event=live.update))
    lines = drawn(live).splitlines()
    assert len(lines) < 24
    assert max(map(cell_len, lines)) <= 80
    assert any("answer The needle." in line for line in lines)
    assert re.fullmatch(r"500 thoughts, .* 481 not shown", lines[-2])


def test_a_tree_of_any_depth_and_kind_keeps_its_words_in_view():
    thoughts = [Thought(id="0", kind="problem", text="")]
    for n in range(2, 4000):
        thoughts.append(Thought(id=str(n), parent=str(n // 2 * 2 - 2), kind="new", text="한글"))
    lines = terminal.draw_tree(ThoughtTree(thoughts), 80)
    assert all("new 한글" in line.plain and line.cell_len <= 80 for line in lines[1:])


class Terminal(StringIO):
    def isatty(self):
        return True


@pytest.fixture
def in_a_terminal(monkeypatch):
    """Runs `solve` on a script, and gives all that was sent to the screen."""
    monkeypatch.setattr("tests.support.terminal.StringIO", Terminal)
    for name, value in {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "200"}.items():
        monkeypatch.setenv(name, value)

    def solve(script, *flags):
        monkeypatch.setattr("mullover.api.connecting.connect", lambda *_, **__: Scripted(script))
        result = run("solve", "?", "-m", "local", *flags)
        return result.err + result.out

    return solve


@pytest.mark.parametrize(
    ("flags", "no_color", "lively"), [((), "", True), ((), "1", False), (["--quiet"], "", False)]
)
def test_only_a_terminal_that_wants_it_is_redrawn(
    in_a_terminal, monkeypatch, flags, no_color, lively
):
    monkeypatch.setenv("NO_COLOR", no_color)
    seen = in_a_terminal(
        in_turn("[bold]{{ 7*7 }}\x1b]0;title\x07"), "--technique", "direct", *flags
    )
    assert ("\x1b" in seen, "1/200 calls" in seen) == (lively, lively)
    assert r"[bold]{{ 7*7 }}\x1b]0;title\x07" in seen
    assert "\x07" not in seen


def test_a_failure_gives_the_cursor_back_before_it_is_told(in_a_terminal):
    before, _, after = in_a_terminal(in_turn(ProviderError("No quota."))).partition(
        "Error: No quota."
    )
    assert before.count("\x1b[?25l") == before.count("\x1b[?25h") > 0
    assert "mullover resume" in after


def test_the_ending_leads_with_the_verdict_and_closes_with_what_to_type(tmp_path):
    result = run("replay", sample_runs.debug(tmp_path / "project").run_id)
    assert re.search("^Verified.*## Patch.*## Evidence", result.out, re.S)
    assert re.search(
        r"Runners-up:\n  Rejected as the solution .*Spent: .*mullover apply", result.err, re.S
    )
    assert "\x1b" not in result.out + result.err
