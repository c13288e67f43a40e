import ast

from hypothesis import given, settings
from hypothesis import strategies as st

from mullover.core.excerpt import Excerpt, Localization
from mullover.localization import definitions, fit


def function(name, lines=3, prose=0, hot=()):
    doc = '    """Summary.\n' + "    More of the story.\n" * prose + '    """\n'
    body = "".join(f"    step_{number} = {number}\n" for number in range(lines))
    (found,) = definitions(f"{name}.py", f"def {name}():\n{doc}{body}")
    return found.model_copy(update={"hot_lines": hot})


def size(found):
    excerpts = [*found.files, *found.tests, *found.suspects]
    return len(found.failure) + sum(len(excerpt.shown) for excerpt in excerpts)


functions = st.lists(
    st.builds(function, st.just("f"), st.integers(1, 200), st.integers(0, 40), st.just((4,))),
    max_size=4,
).map(tuple)
localizations = st.builds(
    Localization,
    failure=st.integers(0, 900).map("boom\n".__mul__),
    tests=functions,
    suspects=functions,
    files=functions,
)


@settings(deadline=None, max_examples=60)
@given(localizations, st.integers(0, 12_000))
def test_the_limit_always_holds(found, characters):
    assert size(fit(found, characters)) <= characters


@settings(deadline=None, max_examples=30)
@given(localizations)
def test_what_fits_is_left_alone(found):
    assert fit(found, size(found)) == found


def test_a_long_suspect_is_cut_to_its_hot_lines_and_leaves_space_for_the_next():
    long, short = function("long", 400, hot=(300, 310, 5)), function("short")
    window, whole = fit(Localization(suspects=(long, short)), 2_000).suspects
    assert (window.body, window.hot_lines) == (0, (300, 310))
    assert window.lines == long.lines[window.start - 1 : window.end]
    assert whole == short


def test_docstrings_of_later_suspects_give_way_to_code():
    suspects = tuple(function(name, prose=30) for name in "abcde")
    first, *later = fit(Localization(suspects=suspects), 1_500).suspects
    assert first == suspects[0]
    assert [suspect.text for suspect in later] == [suspect.text for suspect in suspects[1:]]
    assert ast.get_docstring(ast.parse(later[0].shown).body[0]) == "Summary.\n[...]"


def test_an_elided_comment_is_still_a_comment():
    (found,) = definitions("a.go", "// One.\n// Two.\n// Three.\n// Four.\nfunc f() {\n\tg()\n}\n")
    shown = found.model_copy(update={"elided": True}).shown
    assert shown == "// One.\n// [...]\n// Four.\nfunc f() {\n\tg()\n}\n"


def test_named_files_come_first_and_a_flood_of_output_does_not_crowd_out_code():
    named = Excerpt(path="notes.txt", start=1, text="note\n" * 200)
    found = Localization(
        failure="x\n" * 9_000, tests=(function("t"),), suspects=(function("f"),), files=(named,)
    )
    kept = fit(found, 2_000)
    assert (kept.files, kept.tests, kept.suspects) == (found.files, found.tests, found.suspects)


def test_later_reports_go_before_the_first_is_cut():
    first = "FAILED a\n" + "E one\n" * 50 + "end"
    assert fit(Localization(failure=f"{first}\n\nFAILED b\n{'E two' * 50}"), 400).failure == first


def test_a_report_is_cut_on_both_sides_of_its_error():
    report = "FAILED a\n" + "a.py:1: in f\n" * 60 + "E   KeyError: 3\n" + "E   detail\n" * 300
    failure = fit(Localization(failure=report), 200).failure
    assert failure.startswith("FAILED a\n[...]\n")
    assert "a.py:1: in f\nE   KeyError: 3\nE   detail" in failure
