"""What the report says, and in what order, in every view."""

import asyncio
import html
import json
import re
from contextlib import closing
from io import StringIO

import pytest
from markdown_it import MarkdownIt

from mullover.api import archive
from mullover.api.outcome import store_result
from mullover.cli.output import Output
from mullover.core.budget import Usage
from mullover.core.result import Failure
from mullover.core.thought import Evidence
from mullover.mcp.digest import digest
from mullover.report import markdown, plain, terminal
from mullover.report.attempts import conversations
from mullover.report.html import page, prose
from mullover.report.title import title
from mullover.runtime.runs import RunFolder
from tests.support import sample_runs
from tests.support.bugs import FILES, rate, repair, strong
from tests.support.projects import git, repository
from tests.support.sample_results import (
    CAUSE,
    DOUBT,
    PATCH,
    RUN,
    TARGETS,
    answered,
    check_run,
    failing,
    passing,
    repaired,
    reviewed,
    view_of,
)
from tests.support.scripted import calls
from tests.support.terminal import CliResult, run

BROKEN = tuple(f"test_cart.py::test_{number}" for number in range(4))


def words_of(markup):
    body = re.sub(r"(?s)<(head|script)\b.*?</\1>", "", markup)
    return html.unescape(re.sub(r"<[^>]*>", "", body))


def printed(result, **flags):
    out, err = StringIO(), StringIO()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdout", out)
        patch.setattr("sys.stderr", err)
        status = Output(json=False, **flags).result(result)
    return CliResult(status, out.getvalue(), err.getvalue())


def as_read(result, view):
    """The words that a reader of this view sees."""
    stored = view_of(result)
    match view:
        case "ending":
            return "".join(printed(result)[1:])
        case "show":
            return "\n".join(line.plain for line in terminal.run(stored, 120))
        case "markdown":
            return words_of(MarkdownIt().render(markdown.document(stored)))
        case "html":
            return words_of(page(stored))
    return json.dumps(digest(result, running=False))


FOR_PEOPLE = ["ending", "show", "markdown", "html"]
for_people = pytest.mark.parametrize("view", FOR_PEOPLE)
every_view = pytest.mark.parametrize("view", [*FOR_PEOPLE, "mcp"])


@every_view
def test_the_order_is_one(view):
    text = as_read(repaired(passing(DOUBT)), view)
    parts = ["Verified, but with 1 doubt", DOUBT.text, "tax(19.99)", CAUSE, "cents // 5"]
    parts += [*TARGETS, "No C ran.", "calls", "Read the doubts"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "Verified:" not in text
    assert re.search("resume .*hint", text)


@for_people
def test_the_tests_that_prove_it_are_named_and_the_audit_says_what_it_tried(view):
    text = as_read(repaired(passing()), view)
    proof = rf"Failing before the patch, and passing with it:\s+{TARGETS[0]}\s+{TARGETS[1]}"
    assert re.search(proof, text)
    assert "214 inputs behave as before." in text
    assert f"To apply the patch: mullover apply {RUN}" in text


@every_view
def test_a_patch_with_no_audit_says_so(view):
    assert "not audited" in as_read(repaired(passing().model_copy(update={"audit": None})), view)


@every_view
def test_filler_is_dropped_and_a_models_own_description_is_kept(view):
    assert not re.search("A change to|Solution", as_read(repaired(passing()), view))
    answer = f"## Root cause\n\n{CAUSE}\n\n## Solution\n\nTake a fifth."
    assert "Take a fifth." in as_read(repaired(passing(), answer=answer), view)


@for_people
@pytest.mark.parametrize(("path", "times"), [("prices.py", 0), ("test_other.py", 1)])
def test_a_models_test_is_shown_only_if_the_patch_does_not_hold_it(view, path, times):
    test = Evidence(kind="test", source=path, text="assert tax(100) == 20")
    assert as_read(repaired(passing(), evidence=(test,)), view).count(test.text) == times


@every_view
def test_a_patch_that_fixes_too_little_and_breaks_tests_is_told_with_both_facts(view):
    text = as_read(repaired(failing(check_run(3, 5), BROKEN)), view)
    assert "Not verified: 1 of 2 failing tests still fails, and 4 other tests broken." in text
    if view != "mcp":
        assert re.search(
            rf"Still failing:\s+{TARGETS[1]}\s+Broken by the patch:\s+{BROKEN[0]}", text
        )


def test_tests_that_a_check_never_reached_are_not_called_broken():
    verdict = failing(check_run(0), BROKEN, "the check was ended at its time limit")
    assert "roken" not in as_read(repaired(verdict), "show")


@for_people
def test_a_failure_beside_verified_is_said_to_be_an_old_one(view):
    result = repaired(passing(after=check_run(8, 1)), {"already_failing": ["test_old.py::test_x"]})
    text = as_read(result, view)
    assert re.search(r"With the patch: .*1 failed, exit 1.* failed before the patch", text)
    assert "as failing before the patch: test_old.py::test_x." in text


@every_view
@pytest.mark.parametrize(("passed", "is_partial"), [(1, True), (7, False)])
def test_a_run_of_the_failing_tests_alone_is_not_shown_as_the_whole_check(view, passed, is_partial):
    text = as_read(repaired(failing(check_run(passed, 1))), view)
    assert ("The other tests did not run" in text) == is_partial
    assert ("With the patch, the failing tests only" in text) == (is_partial and view != "mcp")


@for_people
@pytest.mark.parametrize(
    ("fields", "step"),
    [
        ({}, f'mullover resume {RUN} --hint "..."'),
        ({"technique": "tree"}, "Try a stronger model"),
        (
            {"stop_reason": "budget", "warnings": ("It would not fit within --max-cost.",)},
            f"mullover resume {RUN} --max-cost N",
        ),
        ({"stop_reason": "deadline"}, f"mullover resume {RUN} --max-time N"),
        ({"stop_reason": "cancelled"}, f"To go on: mullover resume {RUN}"),
        (
            {"stop_reason": "error", "error": Failure(kind="provider", message="No quota.")},
            f"To go on: mullover resume {RUN}",
        ),
    ],
)
def test_a_failed_run_marks_its_patch_and_says_how_to_go_on(view, fields, step):
    text = as_read(repaired(failing(check_run(7, 1)), **fields), view)
    assert ("Patch (not verified)" in text, step in text, "Verified" in text) == (True, True, False)


@every_view
@pytest.mark.parametrize("verdict", [passing(), passing(DOUBT), failing(check_run(3, 5), BROKEN)])
def test_a_review_offers_neither_apply_nor_resume(view, verdict):
    text = as_read(reviewed(verdict), view)
    assert "cents // 5" in text
    assert not re.search("apply|resume|Attempt", text)


def test_a_review_says_when_no_test_shows_what_the_patch_changes():
    assert "No test was seen to fail" in printed(reviewed(passing(), targets=[])).out


@pytest.mark.parametrize(
    ("doubts", "strict", "status"), [((), True, 0), ((DOUBT,), False, 0), ((DOUBT,), True, 1)]
)
def test_a_doubt_is_a_failure_only_when_strict(doubts, strict, status):
    assert printed(repaired(passing(*doubts), {"strict": strict})).status == status


@pytest.mark.parametrize("quiet", [False, True])
@pytest.mark.parametrize("answer", ["391", "## Design\n\n**Shard** it.\n\nA change to a.py:1."])
def test_an_answer_that_is_no_patch_is_all_of_stdout(answer, quiet):
    assert printed(answered(answer), quiet=quiet)[:2] == (0, answer + "\n")


@for_people
def test_a_verified_answer_in_words_has_no_patch_to_apply(view):
    result = answered("391").model_copy(update={"verification": "verified"})
    assert "mullover apply" not in as_read(result, view)


def test_stdout_can_be_piped_to_git_apply_though_a_doubt_quotes_a_diff(tmp_path):
    root = repository(tmp_path, {"prices.py": "def tax(cents):\n    return cents // 4\n\n"})
    patch = PATCH.replace("-1,2 +1,2", "-1,3 +1,3") + " \n"
    doubt = DOUBT.model_copy(update={"evidence": PATCH.replace("// 5", "// 9")})
    git(root, "apply", stdin=printed(repaired(passing(doubt), patch=patch)).out.encode())
    assert "cents // 5" in (root / "prices.py").read_text()


@pytest.mark.parametrize(
    ("amount", "shown"),
    [(3.056e-05, "<$0.01"), (0, "$0"), (0.0149, "$0.01"), (12345, "$12,345.00")],
)
@for_people
def test_a_cost_is_in_cents(view, amount, shown):
    result = repaired(passing(), usage=Usage(calls=1, cost_usd=amount))
    assert re.search(f"out, {re.escape(shown)}$", as_read(result, view), re.M)


def test_a_cost_to_compare_keeps_its_digits_and_has_no_exponent():
    assert plain.dollars(3.056e-05) == "$0.00003056"


STAMP = "2026-03-04T10:11:12.1234567Z "
LOG = f"{STAMP}##[group]Run pytest -q\n{STAMP}E   KeyError: 'JPY'\n{STAMP}1 failed in 0.1s"


@pytest.mark.parametrize(
    ("problem", "targets", "expected"),
    [
        ("Totals are off by a cent", TARGETS, "Totals are off by a cent"),
        (f"Totals are off\n\n{LOG}", TARGETS, "Totals are off"),
        ("Totals are off. " + "It is so on every day. " * 9, [], "Totals are off."),
        ("2026-03-04 10:11:12,345 totals are off", [], "totals are off"),
        (LOG, TARGETS, "Failure of test_total and 1 other test"),
        (LOG, ["t.py::test_tax[a::b]", "t.py::test_tax[2]"], "Failure of test_tax"),
        (LOG, [], "KeyError: 'JPY'"),
        ("Traceback (most recent call last):\n  File x\nValueError: no", [], "ValueError: no"),
        ("word " * 99, [], "word " * 19 + "word…"),
        ("f" * 200_000, [], "f" * 99 + "…"),
    ],
    ids=range(10),
)
def test_the_title_is_the_users_words_or_what_failed(problem, targets, expected):
    assert title(problem, repaired(passing(), {"targets": targets})) == expected


def test_the_views_use_the_title():
    view = view_of(repaired(passing()), LOG)
    assert markdown.document(view).startswith("## Failure of test\\_total and")
    assert "<h1>Failure of test_total and 1 other test</h1>" in page(view)
    assert title(LOG, reviewed(passing())) == "Review of a patch to prices.py"


def as_github_draws(answer):
    document = markdown.document(view_of(answered(answer)))
    return MarkdownIt().enable("table").render(document.partition("### Cost")[0])


drawn = pytest.mark.parametrize("draw", [prose.render, as_github_draws])


@drawn
def test_a_models_bold_code_lists_and_tables_are_rendered(draw):
    answer = "**Use `a<b`** now\n\n| A | B |\n|---|--:|\n| `x\\|y` | **2** |\n\n3. one\n   - two"
    markup = draw(answer).replace("\n", "")
    assert "<strong>Use <code>a&lt;b</code></strong> now" in markup
    assert "<td><code>x|y</code></td><td><strong>2</strong></td>" in markup
    assert re.search('<ol start="3"><li>(<p>)?one(</p>)?<ul><li>(<p>)?two', markup)


@drawn
@pytest.mark.parametrize(
    "text",
    [
        "x**2 + y**2 in __init__(*args, **kwargs) and f(**a, **b), 2*3*4, C:\\*.py &amp; $a$",
        "<img src=x onerror=alert(1)> [a](javascript:alert(1)) ![b](http://example.invalid/b)",
    ],
)
@pytest.mark.parametrize("form", ["{}", "- {}", "> {}", "# {}", "| a |\n|---|\n| {} |"])
def test_all_other_markup_stays_text(draw, form, text):
    markup = draw(form.format(text))
    assert text in words_of(markup)
    assert not re.search("<(img|a|em)\\b", markup)


def test_a_runner_up_is_told_in_words():
    tree = archive.run_view(sample_runs.debate().run_id).tree
    line = r"Runners-up:\n  Passed over as the position \(thought \d+\): Keep the monolith\."
    assert re.fullmatch(line, plain.runners_up(tree))


def test_a_patch_that_came_in_one_reply_is_a_change_too():
    result = repaired(passing())
    problem, patch = result.thoughts
    thoughts = (problem, patch.model_copy(update={"evidence": result.evidence}))
    assert re.search(
        r"Changed +prices.py:2\n +Check", as_read(repaired(passing(), thoughts=thoughts), "show")
    )


def test_an_attempt_reads_as_a_conversation_and_runs_tells_of_doubts(tmp_path):
    look = calls(("read", {"path": "prices.py"}), ("run", {"command": "echo seen"}))
    breaking = calls(("edit", {"path": "prices.py", "search": "// 4", "replace": "// 4 + 1"}))
    model = strong(look, rate(9, 5), breaking, rate("4 + 1", 5, cause=CAUSE))
    result = asyncio.run(repair(repository(tmp_path, FILES), model))
    [attempt] = conversations(archive.run_view(result.run_id).findings)
    assert attempt.title == "Attempt 1, by strong: passed"
    assert [(turn.verb, turn.text) for turn in attempt.turns] == [
        ("Read", "prices.py"),
        ("Ran", "echo seen"),
        ("Tried", "edit prices.py (failed)"),
        ("Changed", "prices.py"),
        ("Check", "Failed: 1 of 1 failing test still fails, and 1 other test broken"),
        ("Changed", "prices.py"),
        ("Cause", CAUSE),
        ("Check", "Passed: 1 failing test fixed, and no test broken"),
    ]
    assert ("seen" in attempt.turns[1].detail, attempt.turns[3].detail) == (
        True,
        "-// 4\n+// 4 + 1",
    )

    with closing(RunFolder.find(result.run_id).journal(write=True)) as journal:
        store_result(journal, result.model_copy(update={"doubts": (DOUBT,)}))
    views = [run(*words) for words in (["runs"], ["show"], ["show", "--markdown"])]
    for view in views[:2]:
        assert "verified, 1 doubt" in view.out
    assert [bool(re.search("Ran:? +echo seen", view.out)) for view in views[1:]] == [True, True]
