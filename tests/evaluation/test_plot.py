from pathlib import Path

import pytest

from mullover.evaluation.plot import Point, draw


def drawn(name, title):
    draw([Point("direct", 100, 0.5, 0.2, 0.8)], Path(name), title)
    return Path(name).read_bytes()


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_title_that_the_font_lacks_is_not_drawn_as_boxes():
    assert drawn("plot.png", "문제") == drawn("plot.png", "") != drawn("plot.png", "quiz")
    assert "문제" in drawn("plot.svg", "문제").decode()
