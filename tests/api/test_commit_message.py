from types import SimpleNamespace

import pytest

from mullover import Result, Thought
from mullover.api.commit_message import commit_message
from mullover.core.check import Doubt
from mullover.tasks.loading import load
from mullover.workspace.apply import File, FileChange
from tests.support.bugs import FILES, FIXED
from tests.support.projects import git

PATCH = {
    "a_test.py": FileChange(None, File("100644", b"def test_tax(): ...\n")),
    "shop/prices.py": FileChange(
        *(File("100644", f["prices.py"].encode()) for f in (FILES, FIXED))
    ),
}
FILLER = "A change to shop/prices.py:3."
LONG = "The function divides the amount by four although the rules ask for a fifth of the amount."
LOG = "2026-01-01T10:00:00Z FAILED test_prices.py::test_total - assert 125 == 120"


def message(problem, cause, change, task="debug", tests=(), verification="verified", doubts=()):
    definition = load(task)
    thoughts = [
        Thought(id="0", kind="cause" if cause else "action", text=cause),
        Thought(id="1", parent="0", kind=definition.patch_step.name, text=change, snapshot="tree"),
    ]
    result = Result(
        stop_reason="finished",
        verification=verification,
        thoughts=thoughts,
        doubts=doubts,
        details={"winner": "1", "targets": list(tests)},
    )
    return commit_message(result, SimpleNamespace(problem=problem, tasks=[definition]), PATCH)


@pytest.mark.parametrize(
    ("problem", "cause", "change", "subject"),
    [
        (LOG, "The rate is wrong. It is a quarter.", FILLER, "Fix tax: the rate is wrong"),
        (LOG, f"VAT was a quarter, so {LONG}", "Done.", "Fix tax: VAT was a quarter"),
        (LOG, "", "Cause: It is off.\nChange: Divide by five.\nRisk: None.", "Divide by five"),
        ("totals are too high", LONG, FILLER, "Fix tax: totals are too high"),
        ("fix the high totals", LONG, FILLER, "Fix the high totals"),
        ("합계가 너무 높게 나옵니다", LONG, FILLER, "Fix tax: 합계가 너무 높게 나옵니다"),
        ("the tests are failing", LONG, "I changed the rate.", "Fix tax in prices.py"),
        (LOG, "Let me fix that.", "Change line 3 of shop/prices.py.", "Fix tax in prices.py"),
        (
            "Run make all\nmake: no",
            "Look at tax at shop/prices.py:1.",
            FILLER,
            "Fix tax in prices.py",
        ),
        ("f" * 200_000, LONG, "Rewrite the body of tax in prices.py.", "Fix tax in prices.py"),
    ],
    ids=lambda value: value[:12],
)
def test_the_subject_is_a_whole_statement_and_never_filler_or_a_log(
    problem, cause, change, subject
):
    assert message(problem, cause, change).partition("\n")[0] == subject


def test_a_models_words_are_kept_though_they_begin_like_filler():
    cause = "A change to the rate left the divisor behind."
    assert f"\n\n{cause}\n\n" in message(LOG, cause, FILLER)


def test_the_body_is_the_cause_and_the_proof():
    cause = f"{LONG}\x1b[31m\0\nGrounds: A hunch."
    assert message(LOG, cause, FILLER, tests=["a_test.py::test_tax"]) == (
        "Fix tax so that test_tax passes\n\n"
        "The function divides the amount by four although the rules ask for a\n"
        "fifth of the amount.\\x00\n\n"
        "Failed before, and passing now: a_test.py::test_tax\n"
    )
    unverified = message(LOG, "", FILLER, verification="failed")
    assert unverified == "Fix tax in prices.py\n\nNo check has verified this patch.\n"


def test_a_refactoring_takes_the_request_as_its_subject():
    shown = message("name the tax rate", "", "I moved it to a constant.", task="refactor")
    assert (
        shown
        == "Name the tax rate\n\nI moved it to a constant.\n\nThe check passes with this patch.\n"
    )


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Signed-off-by: A <a@example.invalid>", "> Signed-off-by: A <a@example.invalid>"),
        ("Checked: yes\n---\nmore", "Checked: yes\n> ---\nmore"),
        ("skip-checks:true", "> skip-checks:true"),
        ("Fixes #1 and closes: own/shop#2", "Fixes (#1) and closes: (own/shop#2)"),
        ("See [skip ci], [CI SKIP] and rates[0]", "See (skip ci), (CI SKIP) and rates[0]"),
    ],
)
def test_a_models_text_stays_text(tmp_path, written, shown):
    text = message(LOG, f"It fixes #3 [no ci].\n\n{written}", FILLER)
    assert text == (
        "Fix tax: it fixes (#3) (no ci)\n\nIt fixes (#3) (no ci).\n\n"
        f"{shown}\n\nThe check passes with this patch.\n"
    )
    assert git(tmp_path, "interpret-trailers", "--parse", stdin=text.encode()) == ""


def test_the_last_paragraph_has_the_doubts():
    doubt = Doubt(kind="special-case", text="It looks for\n\n'[skip ci]'.", evidence="")
    assert message(LOG, "", FILLER, doubts=[doubt]).endswith(
        "\n\nThe check passes with this patch.\nDoubt (special-case): It looks for '(skip ci)'.\n"
    )
