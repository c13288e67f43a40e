import pytest

from mullover.runtime.answers import final_answer


@pytest.mark.parametrize(
    ("reply", "final"),
    [
        ("17 * 23 = 391.\nAnswer: 391", "391"),
        ("So the answer is **391**.", "391"),
        (r"Thus \boxed{\frac{1}{2}}", r"\frac{1}{2}"),
        (r"Thus \boxed{\frac{\sqrt{3}}{2}}", r"\frac{\sqrt{3}}{2}"),
        ("Answer: (1, 2)", "(1, 2)"),
        ("정답: 42", "42"),
        ("391", "391"),
        ("#### 25\nThe answer is: 25", "25"),
        ("It depends on 3 things.", None),
    ],
)
def test_final_answers(reply, final):
    assert final_answer(reply) == final


@pytest.mark.parametrize(
    ("reply", "final"),
    [
        (r"The radius is \boxed{3}. Twice that is 6. Answer: 6", "6"),
        ("The radius is \\boxed{3}.\n\n**Final answer:** 6", "6"),
        (r"The radius is \boxed{3}, so the answer is 6.", "6"),
        ("The count is \\boxed{3}.\nAnswer: odd", "odd"),
        ("The radius is \\boxed{3}.\nAnswer: 3/4", "3/4"),
        (r"Answer: 6, as the radius is \boxed{3}", "6"),
        ("Answer: 5\nNo, I forgot one: \\boxed{6}", "6"),
        ("The radius is \\boxed{3}.\n## Final Answer\n6", "6"),
        ("The radius is \\boxed{3}.\n## Answer\nAs above.", "3"),
        (r"From \boxed{1}, the roots are $\boxed{2}$ and $\boxed{3}$.", "2, 3"),
        (r"Answer: The area is $\boxed{6}$.", "6"),
        (r"\boxed{42}. Note that the answer is 1 more than 41.", "42"),
        (r"\boxed{42}. So the answer is 2 times 21.", "42"),
        ("\\boxed{6}.\nCheck the answer: 2*3 = 6", "6"),
        ("\\boxed{6}.\nLet me verify my answer: 6 / 2 = 3", "6"),
        ("\\boxed{6}.\nAnswer: 2*3 = 6", "6"),
        (r"The radius is \boxed{3}, so the answer is 6 cm.", "6 cm"),
        (r"The radius is \boxed{3}, so the answer is 2 + \pi.", r"2 + \pi"),
        (r"So \boxed{6}. I hope the answer is clear.", "6"),
        ("So \\boxed{6}.\nAnswer: The diameter is 6 cm.", "6"),
        ("So \\boxed{6}.\nAnswer: " + "as shown above " * 9, "6"),
    ],
)
def test_a_boxed_step_is_not_the_answer(reply, final):
    assert final_answer(reply) == final


@pytest.mark.parametrize("label", ["Answer: ", "**Answer:**\n\n", "So the answer is "])
@pytest.mark.parametrize(
    ("written", "final"),
    [
        *((value, value) for value in ("(0, 1]", "[0, 1)", "]0, 1[", "[1, 2]", "(0, 1] U [2, 3)")),
        ("$$\n\\frac{1}{2}\n$$\nThat is all.", r"\frac{1}{2}"),
        ("\\(\nx^2\n\\)", "x^2"),
        ("$$x^2 + 1$$", "x^2 + 1"),
        ("\\[\n  (0, 1]\n\\]", "(0, 1]"),
        ("$$\r\nx =\r\n 2\r\n$$", "x = 2"),
        ("\\begin{equation*}\n2x\n\\end{equation*}", "2x"),
        ("$$\n\\boxed{7}\n$$", "7"),
        ("```text\n42\n```", "42"),
        ("- Mercury\n- Venus\n\nBoth are hot.", "Mercury, Venus"),
        ("1. Boil the water\n2. Add tea", "Boil the water, Add tea"),
        ("$5", "$5"),
    ],
)
def test_the_value_is_given_as_written(label, written, final):
    assert final_answer(label + written) == final


@pytest.mark.parametrize(
    ("reply", "final"),
    [
        ("Answer: B. The usual wrong pick is A", "B"),
        ("Answer: **B**. Many people would pick A, " + "and so on " * 20, "B"),
        ("Answer: (b), not (a)", "(b)"),
        ("Answer: B is correct, and the trap is A", "B"),
        ("Answer: B - the usual pick is A", "B"),
        ("Answer: C because the others are even", "C"),
        ("C because 2 + 2 is 4", "C"),
        ("Answer: 6. The radius is 3.", "6"),
        ("Answer: 2.5 (the radius is 3)", "2.5"),
        ("Answer: 12 cm (the radius is 6)", "12 cm"),
        ("Answer: B (A is a trap)", "B"),
        ("Answer: B as A is odd", "B"),
        ("Answer: (B) The usual wrong pick is A", "(B)"),
        ("Answer: No, since 9 is 3 * 3", "No"),
        ("Answer: Canberra. The usual wrong pick is Sydney", "Canberra"),
        ("Final Answer: The final answer is 6. I hope it is correct.", "6"),
        ("Twice 3 (so the answer is 6).", "6"),
    ],
)
def test_an_explanation_is_no_part_of_the_value(reply, final):
    assert final_answer(reply) == final


@pytest.mark.parametrize(
    "value",
    [
        *("E. coli", "C. S. Lewis", "John F. Kennedy", "U.S. Department of State", "B. Paris"),
        *("A, C", "A - B", "2 (mod 5)", "3 (or maybe 4)", "B. Or it may be C", "closed since 1990"),
    ],
)
def test_what_only_looks_like_an_explanation_stays(value):
    assert final_answer(f"Answer: {value}") == value
