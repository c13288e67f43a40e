"""The policies alone, on made-up trees, with trials ending in any order."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mullover.search.policies import POLICIES
from mullover.search.policies.base import Expand, Node, Review, SearchConfig, Status

ROOT = Node("0", 0, Status.OPEN, "")
CONFIGS = st.builds(
    SearchConfig,
    keep=st.integers(1, 4),
    depth=st.integers(1, 5),
    models=st.integers(1, 3),
    sampled=st.booleans(),
    samples=st.integers(1, 4),
    threshold=st.floats(0, 1),
)


def play(name, config, seed, children=None):
    """The policy at its end, each trial that it asked for, and the nodes as they last stood."""
    world, policy = random.Random(seed), POLICIES[name](ROOT, config, random.Random(seed))
    nodes, asked, running = {ROOT.id: ROOT}, [], []

    def made_up(trial):
        depth = trial.node.depth + 1
        for number in range(len(nodes), len(nodes) + world.randint(0, 4)):
            status = Status.OPEN if depth < config.depth else Status.ANSWER
            status = world.choices([status, Status.DEAD], [3, 1])[0]
            node = Node(str(number), depth, status, f"{depth} {world.randrange(30)}")
            yield judged(node) if trial.judged or status is Status.ANSWER else node

    def judged(node):
        score = world.choices([world.random(), node.score, 0], [8, 1, 1])[0]
        status = Status.DEAD if score == 0 else node.status
        return replace(node, score=score, status=status, samples=node.samples + 1)

    while running := running + (fresh := list(policy.ask())):
        asked += [(trial, dict(nodes)) for trial in fresh]
        assert len(asked) < 5000
        trial = running.pop(world.randrange(len(running)))
        if isinstance(trial, Review):
            told = [judged(node) for node in trial.nodes]
        else:
            told = list((children or made_up)(trial))
        nodes |= {node.id: node for node in told}
        policy.tell(trial, told)
    return policy, asked, nodes


@pytest.mark.parametrize("name", POLICIES)
@given(config=CONFIGS, seed=st.integers())
def test_no_policy_expands_the_pruned_passes_its_depth_or_loses_the_best(name, config, seed):
    policy, asked, nodes = play(name, config, seed)

    expanded = [then[t.node.id] for t, then in asked if isinstance(t, Expand)]
    assert all(node.status is Status.OPEN and node.depth < config.depth for node in expanded)
    assert len({node.state for node in expanded}) == len({node.id for node in expanded})
    assert all(node.samples <= config.samples for node in nodes.values())

    states = [node.state for node in nodes.values()]
    answers = [
        n for n in nodes.values() if n.status is Status.ANSWER and states.count(n.state) == 1
    ]
    assert all((policy.best.score or 0) >= (answer.score or 0) for answer in answers)
    assert policy.best is None or nodes[policy.best.id] == policy.best


@pytest.mark.parametrize("name", POLICIES)
@given(config=CONFIGS, seed=st.integers())
def test_the_same_seed_gives_the_same_tree(name, config, seed):
    assert play(name, config, seed)[1:] == play(name, config, seed)[1:]


def expansions(name, tree, **config):
    """The order of expansion in a tree of {parent: {child: score}}. A leaf is an answer."""

    def children(trial):
        for key, score in tree[trial.node.id].items():
            status = Status.OPEN if key in tree else Status.ANSWER
            yield Node(key, trial.node.depth + 1, status, key, score)

    policy, asked, _ = play(name, SearchConfig(**config), 0, children)
    return [trial.node.id for trial, _ in asked], policy.best.id


TREE = {
    "0": {"1": 0.9, "2": 0.6, "3": 0.3},
    "1": {"4": 0.1, "5": 0.2},
    "2": {"6": 0.8},
    "3": {"7": 0.99},
    "4": {"8": 0.1},
    "5": {"9": 0.1},
    "6": {"10": 0.7},
}


def test_each_policy_goes_its_own_way():
    assert expansions("beam", TREE, keep=3) == (["0", "1", "2", "3"], "7")
    assert expansions("beam", TREE, keep=2) == (["0", "1", "2", "6", "5"], "10")
    assert expansions("beam", TREE, keep=1) == (["0", "1", "5"], "9")
    assert expansions("dfs", TREE) == (["0", "1", "2", "6"], "10")
    assert expansions("best-first", TREE, keep=1) == (["0", "1", "2", "6"], "10")


def test_sampling_selects_in_proportion_to_score():
    nodes = [Node(str(n), 1, Status.OPEN, str(n), score) for n, score in enumerate([0.6, 0.3, 0.1])]
    policy = POLICIES["beam"](ROOT, SearchConfig(sampled=True), random.Random(0))
    picks = [policy.pick(nodes)[0].id for _ in range(2000)]
    assert [round(picks.count(node.id) / 2000, 1) for node in nodes] == [0.6, 0.3, 0.1]


def test_only_nodes_near_the_cut_get_more_judge_samples():
    scores = [0.95, 0.55, 0.5, 0.1]
    nodes = [Node(str(n), 1, Status.OPEN, str(n), s, samples=1) for n, s in enumerate(scores)]
    policy = POLICIES["beam"](ROOT, SearchConfig(), random.Random(0))
    assert policy.review(nodes, keep=2) == [Review(tuple(nodes[1:3]))]
    assert policy.review(nodes, keep=1) == policy.review(nodes, keep=4) == []


def test_mcts_learns_which_model_to_ask():
    numbers = iter(range(1, 1000))

    def children(trial):
        key = str(next(numbers))
        return [Node(key, 1, Status.ANSWER, key, [0.05, 0.95][trial.model])]

    _, asked, _ = play("mcts", SearchConfig(keep=1, depth=60, models=2), 0, children)
    assert sum(trial.model for trial, _ in asked) > 50
