"""The choice of commits, on histories that exist only as graphs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mullover.repair.bisection import Bisection

LINE = {str(n): [str(n - 1)] for n in range(201)}


def bisect(graph, is_bad, broken=()):
    bisection, outcomes = Bisection(graph), []
    while commit := bisection.choose():
        outcomes.append("skip" if commit in broken else "bad" if is_bad(commit) else "good")
        bisection.record(commit, outcomes[-1])
    return bisection.candidates, len(outcomes) - outcomes.count("skip"), outcomes.count("skip")


@pytest.mark.parametrize("broken", [(), range(0, 200, 5), range(90, 110), range(40, 60)], ids=str)
def test_any_of_200_commits_is_found_in_8_decisive_steps(broken):
    for culprit in (n for n in range(201) if n not in broken and n - 1 not in broken):
        found, steps, _ = bisect(LINE, lambda c, n=culprit: int(c) >= n, set(map(str, broken)))
        assert found == [str(culprit)]
        assert steps <= 8


def test_a_long_stretch_that_does_not_run_is_left_behind():
    found, _, skips = bisect(LINE, lambda c: int(c) >= 170, set(map(str, range(140))))
    assert found == ["170"]
    assert skips < 20


def test_a_culprit_among_skipped_commits_leaves_them_all():
    assert bisect(LINE, lambda c: int(c) >= 51, {"50", "51"})[0] == ["50", "51", "52"]


@given(st.data(), st.integers(2, 30))
def test_the_culprit_is_found_in_any_graph(data, size):
    graph = {"0": []}
    for n in range(1, size):
        graph[str(n)] = data.draw(st.lists(st.sampled_from(list(graph)), min_size=1, max_size=2))
    graph["head"] = list(graph)
    culprit = data.draw(st.sampled_from(list(graph)))
    bad = {culprit}
    for commit, parents in graph.items():
        bad |= {commit} if bad.intersection(parents) else set()
    assert bisect(graph, bad.__contains__)[0] == [culprit]
