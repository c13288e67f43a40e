import pytest

from mullover.tools.think import examine

PARTS = {"What": "a slow start", "How": "time the imports", "Why": "they grew", "Where": "cli.py"}


@pytest.mark.parametrize(
    "style",
    ["**{}**: {}\n", "**{}:** {}\n", "{}: {}\n", "## {}\n{}\n\n", "- {} - {}\n", "{}: {}. "],
)
@pytest.mark.parametrize("case", [str, str.upper])
@pytest.mark.parametrize(("filled", "completeness"), [(4, 1), (2, 0.5), (0, 0)])
def test_completeness_counts_the_headings_that_have_text(style, case, filled, completeness):
    parts = enumerate(PARTS.items())
    framing = examine("".join(style.format(case(h), text * (n < filled)) for n, (h, text) in parts))
    assert (framing.completeness, len(framing.missing)) == (completeness, 4 - filled)
    assert framing.has_what == framing.uses_framework == bool(filled)


def test_the_words_inside_a_sentence_count_for_nothing():
    framing = examine("What I wonder is how: it fails, why, and where.\nHow does it work")
    assert (framing.completeness, framing.hint) == (0, "Say what the problem is.")
