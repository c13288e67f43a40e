import pytest

from mullover.domains.math.arithmetic import equations, evaluate, grouped


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("17.35 * 24.82 = 430.71", [False]),
        ("So 17.35 \u00d7 24.82 = 430.63.", [True]),
        ("1. 3 * $4.50 = $13.50 (in all)", [True]),
        ("- 2 + 2 = 5 apples", [False]),
        ("**12 * 12 = 145**", [False]),
        ("1,200 - 200 = 1,000. Then 5 + 5 = 11", [True, False]),
        (r"\frac{1}{2} \times 8 = 5", [False]),
        ("20% of 50 = 10, and 1/4 = 25%", [True, True]),
        ("7 / 2 = 3 remainder 1", [True]),
        ("2 + 3 = 5 * 4 = 20", [True]),
        ("500 * 4000 = 2 million; 3 * 10000 = 3만; 2^10 = 2 (mod 7); 9:30 + 45 = 10:15", []),
        ("x + 3 * 2 = 7; 3 + 4 = 2x; f(2 + 3) = 9; 5 + 1 = 3!", []),
    ],
)
def test_calculations_are_recomputed_and_algebra_is_left_alone(text, holds):
    assert [equation.holds for equation in equations(text)] == holds


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9",
        "*".join(["9^1000"] * 5),
        "1 / 0",
        "(-8) ** 0.5",
        "__import__('os')",
        "(" * 299,
        "...",
    ],
)
def test_what_has_no_sensible_value_gives_none(text):
    assert evaluate(text) is None


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("1,000", "$1000.00 in all", True),
        ("1/2", "0.5", True),
        ("1.5 million", "1500000", True),
        ("391입니다", "x = 391", True),
        ("The Hague.", "hague", True),
        ("3 pm", "3 am", False),
        ("66 rolls left", "66", True),
        ("3 hours", "3 days", False),
        ("5 and a half", "5", False),
        ("2024-03-05", "2024-05-03", False),
        ("3 or 4", "3", False),
        ("5 or more", "5", False),
        ("5 hundred", "500", True),
        ("2x", "2", False),
        ("-4", "4", False),
        ("147573952589676412927", "147573952589676412928", False),
    ],
)
def test_equal_answers_are_spelt_alike(first, second, same):
    assert (len(set(grouped([first, second]).values())) == 1) is same
