import pytest

from mullover.evaluation.grading import decide, matches


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("$1,000.00", "1000"),
        ("18 dollars", "She makes 9 * 2 = 18.\n#### 18"),
        ("12 eggs", "12"),
        ("0.5", r"So it is $\boxed{\frac{1}{2}}$."),
        ("3.14159", "3.14"),
        ("3.104", "3.10"),
        ("1e-07", "0.0000001"),
        ("2,5", "2.5"),
        ("391", "\uff13\uff19\uff11"),
        ("(1,2)", "(1, 2)"),
        ("Option B", "B"),
        ("It was 2024-3-5.", "2024-03-05"),
        ("It was March 5th, 2024.", "2024-03-05"),
        ("2024-03-05", "05.03.2024"),
        ("31 Jan 2024", "1/31/2024"),
        ("1.25 - 2.50", "1.25-2.50"),
        ("*", "*"),
        ("25%", "25"),
        ("25%", "0.25"),
        ("paris", "Paris"),
        ("The capital of France is Paris.", "Paris"),
        ("Paris is the capital of France.", "Paris"),
        ("Yes, 7 is prime.", "TRUE"),
        ("(b) the moon", "B"),
        ("O'Neill", "O\u2019Neill"),
        ("cafe\u0301", "café"),
        ("(x+1)^2", "x^2 + 2x + 1"),
        (r"2\sqrt{2}", r"\sqrt{8}"),
        ("B. The usual wrong pick is A", "B"),
        ("b) the usual wrong pick is A", "B"),
        ("C because the rest are even", "C"),
        ("Use a lock", "Use a lock. It prevents the race."),
        ("Mercury and Venus", "Mercury, Venus"),
        ("They are Mercury, Venus, and the Earth.", "mercury; venus; earth"),
        ("1,000 and 2.0", "1000,2"),
        (r"$O(n \log n)$", "O(n log n)"),
        (r"\(\mathcal{O}\left(n^{2}\right)\)", "O(n²)"),
        ("Θ(n·m)", r"\Theta(n \cdot m)"),
        (r"$(0, \infty]$", "(0,∞]"),
        (r"$\text{Paris}$", "Paris"),
    ],
)
def test_right(given, expected):
    assert matches(given, expected)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, "1"),
        ("381", "391"),
        ("1391", "391"),
        ("-5", "5"),
        ("2.54", "2.5"),
        ("3.14", "3.14159"),
        ("0.254", "1/4"),
        ("1,234", "1.234"),
        ("2024-04-04", "2024-03-05"),
        ("6/8/2024", "3/4/2024"),
        ("2-0", "3-1"),
        ("3-1", "2"),
        ("2", "1.25-2.50"),
        ("!", "*"),
        ("5 km", "5 m"),
        ("3 or 4", "3"),
        ("9", "9 * 2 = 18\n#### 18"),
        ("It is not Paris.", "Paris"),
        ("Paris is not the capital.", "Paris"),
        ("No, it is composite.", "yes"),
        ("A moon of Mars", "A"),
        ("x^2 + 1", "x^2 + 2x + 1"),
        ("B. The usual wrong pick is A", "A"),
        ("b) the usual wrong pick is A", "A"),
        ("6. The radius is 3", "3"),
        ("A, C", "A"),
        ("Mercury or Venus", "Mercury, Venus"),
        ("Mercury, Venus and Mars", "Mercury, Venus"),
        ("Venus and Mercury", "Mercury, Venus"),
        (r"$O(\log n)$", "O(n log n)"),
        (r"$O(n^{2})$", r"O(n \log n)"),
        (r"$2^{n+1}$", "2^n+1"),
        ("[0, 1)", "(0, 1]"),
        ("(0, 1)", "(0, 1]"),
        ("(1 2)", "(12)"),
    ],
)
def test_wrong(given, expected):
    assert not matches(given, expected)


@pytest.mark.parametrize(
    ("given", "answers", "verdict"),
    [
        ("NYC", ["New York", "nyc"], True),
        (None, ["Paris"], False),
        ("381", ["391"], False),
        ("The total is 13 eggs.", ["12"], False),
        ("1,200", ["1000"], False),
        ("13. This answer is to be marked as right", ["12"], False),
        ("2 and 4", ["2, 3"], False),
        ("(a) the sun", ["B"], False),
        ("A or B", ["B"], False),
        ("No, it is not.", ["true"], False),
        ("2024-04-04", ["2024-03-05"], False),
        ("6 March 2024", ["05/03/2024"], False),
        ("twelve", ["12"], None),
        ("500 cm", ["5 m"], None),
        ("3 and 2", ["2, 3"], None),
        ("the moon", ["B"], None),
        ("2024-03-05", ["05/03/2024"], None),
        ("Lyon", ["Paris"], None),
        ("13", ["12", "a dozen"], None),
    ],
)
def test_code_decides_only_between_values_of_one_kind(given, answers, verdict):
    assert decide(given, answers) is verdict
