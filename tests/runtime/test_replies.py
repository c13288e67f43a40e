import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mullover.runtime import replies
from mullover.runtime.replies import ParseError

VERDICTS = ["impossible", "unlikely", "likely", "sure", "high_risk"]


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("<think>Score: 2</think>Score: 9", 9),
        ("Score: 2</think>Score: 9", 9),
        ("**Score**: 8", 8),
        ("**Score:** 8", 8),
        ("Score: [8]", 8),
        ("Rating: 8/10", 8),
        ("Rating: 4 out of 5", 8),
        ("점수: 8", 8),
        ("7.5", 7.5),
    ],
)
def test_scores(reply, score):
    assert replies.score(replies.visible(reply)) == score


@pytest.mark.parametrize(
    "reply", ["Hard to say.", "Score: 85", "Score: 85/10", "Score: 85 out of 10", "Score: -1", ""]
)
def test_a_score_that_is_absent_or_off_the_scale_is_unparsable(reply):
    with pytest.raises(ParseError):
        replies.score(reply)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Sure.", "sure"),
        ("판단: likely", "likely"),
        ("Seems likely. Verdict: impossible", "impossible"),
        ("Verdict: unlikely", "unlikely"),
        ("**Verdict:** High risk", "high_risk"),
        ("It is likely that 4 + 4 is too small.\nimpossible", "impossible"),
        ("That seems unlikely to me", "unlikely"),
    ],
)
def test_verdicts(reply, verdict):
    assert replies.verdict(reply, VERDICTS) == verdict


@pytest.mark.parametrize(
    "reply", ["Hard to say.", "I am not sure.", "Either likely or impossible", "Measure it."]
)
def test_a_verdict_that_is_absent_denied_or_twofold_is_unparsable(reply):
    with pytest.raises(ParseError):
        replies.verdict(reply, VERDICTS)


def test_a_vote_must_be_for_a_candidate_that_exists():
    assert replies.choice("1 is weak. The best choice is 2.", 3) == 1
    with pytest.raises(ParseError, match="1 to 3"):
        replies.choice("The best choice is 7", 3)


@pytest.mark.parametrize(
    "wrapping",
    ["%s", "```json\n%s\n```", "```json\n%s", "Here {it} is: %s. Enjoy!", '{"other": 1} and %s'],
)
def test_json_is_found_whole(wrapping):
    value = {"text": "if (x) { return '}' } ```", "inner": {"text": 1}}
    assert replies.json_object(wrapping % json.dumps(value), ["text"]) == value


@given(st.dictionaries(st.text(), st.text() | st.integers(), min_size=1))
def test_any_object_survives_being_read(value):
    assert replies.json_object(replies.visible(json.dumps(value))) == value


@pytest.mark.parametrize("excess", [1, 300, 100_000])
def test_json_is_read_to_its_limit_of_depth_and_no_further(excess):
    def nested(depth):
        return '{"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"

    assert replies.json_object(nested(32)) == json.loads(nested(32))
    with pytest.raises(ParseError, match="at most 32 levels"):
        replies.json_object(nested(32 + excess))


def test_half_a_surrogate_pair_does_not_get_through():
    found = replies.json_object(r'{"a": "\ud83c", "b": "\ud83c\udf33", "c": "\\ud83c"}')
    assert found == {"a": "\ufffd", "b": "🌳", "c": r"\ud83c"}


def test_of_an_action_and_an_invented_sequel_only_the_action_is_read():
    reply = '{"actions": ["tax"]}\nObservation: fine\n{"actions": [], "edits": []}'
    assert replies.json_object(reply, ["actions", "edits"]) == {"actions": ["tax"]}


@pytest.mark.parametrize("tag", ["<%sthink>", "<%sthinking>", "<%sthought>", "[%sTHINK]"])
def test_thinking_is_removed_in_any_of_its_tags(tag):
    opening, closing = tag % "", tag % "/"
    assert replies.visible(f"{opening}Answer: 39{closing}\nAnswer: 391") == "Answer: 391"
    assert replies.visible(f"Answer: 39{closing}\nAnswer: 391") == "Answer: 391"
    assert replies.visible(f"{opening}so the answer is 39") == ""
    for content in (f'{{"replace": "strip(\'{closing}\')"}}', f"Use {opening} and {closing}."):
        assert replies.visible(content) == content
    assert replies.visible(inline := f"It never looks for `{closing}`, so it reads on.") == inline
