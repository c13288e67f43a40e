from mullover.core.check import Baseline, CheckRun
from mullover.core.excerpt import Localization, Observed
from mullover.localization import definitions
from mullover.localization.briefing import briefing
from mullover.workspace.runner import Runner
from tests.support.bugs import FILES, FIX, FIXED, editing, repair, strong
from tests.support.projects import PYTEST, repository
from tests.support.scripted import calls, prompt


def function(name, lines):
    body = "".join(f"    {name}_{n} = {n} + 1000\n" for n in range(lines))
    return f"def {name}():\n{body}"


def of_suspects(source, **more):
    found = Localization(suspects=tuple(definitions("m.py", source)), **more)
    return briefing(found, 8000, None, "")


def of_failure(failures=(), log="", **found):
    run = CheckRun(command="pytest", exit_status=1, seconds=1, sandbox="none", log=log)
    baseline = Baseline(run=run, timeout=9, failing_tests=tuple(failures), failures=dict(failures))
    return briefing(Localization(**found), 8000, baseline, "app")


def test_a_suspect_is_whole_under_its_class_with_its_values():
    source = "class Cart:\n    def total(self, n):\n        return n + 1\n"
    seen = Observed(path="m.py", line=2, text="total(n=1) returned 2")
    whole = "m.py, in Cart:\n2|    def total(self, n):\n3|        return n + 1"
    assert f"{whole}\n=> {seen.text}" in of_suspects(source, observed=(seen,))


def test_a_suspect_is_whole_or_named_and_never_a_fragment():
    sizes = {"a": 30, "b": 900, "c": 250, "d": 100, "e": 100, "f": 100, "g": 3}
    text = of_suspects("".join(function(name, lines) for name, lines in sizes.items()))
    shown = {name for name in sizes if f"def {name}()" in text}
    assert shown == {"a", "d", "e", "g"}
    assert all(text.count(f" {name}_") == sizes[name] * (name in shown) for name in sizes)
    assert "\nm.py:32-932 b\n" in text
    assert len(text) <= 8000


def test_a_long_first_suspect_stretches_the_size_and_leaves_room_for_a_short_one():
    text = of_suspects(function("a", 400) + function("b", 400) + function("c", 5))
    assert [name for name in "abc" if f"def {name}()" in text] == ["a", "c"]


def test_the_body_of_a_long_docstring_is_marked_as_left_out():
    docstring = '    """Add one.\n\n' + "    More words on that, and more.\n" * 9 + '    """\n'
    text = of_suspects(f"def a(n):\n{docstring}    return n + 1\n")
    assert '2|    """Add one.\n[lines 3-12 left out]\n13|    """\n14|    return n + 1' in text


def test_a_long_test_keeps_its_signature_and_the_line_that_failed():
    (test,) = definitions("test_m.py", function("test_a", 500))
    text = of_failure(tests=(test.model_copy(update={"hot_lines": (300,)}),))
    assert "1|def test_a():\n[lines 2-" in text
    assert "300|    test_a_298 = " in text
    assert text.endswith("-501 left out]")
    assert len(text) < 2000


def test_one_traceback_is_shown_and_other_failures_take_a_line_each():
    library = "".join(f"/usr/lib/python3/json/m{n}.py:1: in f\n    go()\n" for n in range(9))
    report = f"m.py:2: in a\n    loads(x)\n{library}E   ValueError: %s"
    failures = {f"t.py::test[{n}]": report % min(n, 2) for n in (2, 1, *range(3, 9))}
    assert of_failure(failures) == (
        "The check `pytest` fails (it runs in app/):\nFAILED t.py::test[2]\n"
        "m.py:2: in a\n    loads(x)\n.../json/m8.py:1: in f\n    go()\nE   ValueError: 2\n"
        "FAILED test[1]: ValueError: 1\nFAILED test[3]\nFAILED test[4]\nFAILED test[5]\nAnd 3 more."
    )


def test_a_check_without_tests_shows_its_log_or_that_it_has_none():
    assert of_failure(log="main.c:3: error: no rate\n").endswith("\nmain.c:3: error: no rate")
    assert of_failure().endswith("It prints nothing.")


async def test_the_first_request_follows_two_runs_and_holds_real_values(tmp_path, monkeypatch):
    runs, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda *a, **k: runs.append(a) or run(*a, **k))
    before = []
    model = strong(lambda _: before.append(len(runs)) or FIX)
    symptom = "2025-03-04T10:11:12.1234567Z \x1b[31mtax is too high\x1b[0m"
    result = await repair(repository(tmp_path, FILES), model, symptom, repeat=2)

    assert (result.verification, before) == ("verified", [2])
    assert "Problem:\ntax is too high\n" in prompt(model.requests[0])
    assert "3|    return cents // 4\n=> tax(cents=100) returned 25" in prompt(model.requests[0])


async def test_a_refactoring_is_shown_the_source_and_no_tests(tmp_path):
    model = strong(calls(editing("cents + tax(cents)", "tax(cents) + cents")), "Reordered.")
    check = f"{PYTEST} test_prices.py"
    await repair(repository(tmp_path, FIXED), model, "tidy up", task="refactor", check=check)
    assert "return cents + tax(cents)" in prompt(model.requests[0])
    assert "def test_" not in prompt(model.requests[0])
