"""Every reader of replies reads or declines, whatever it is given, and finds what is planted."""

import json
import signal
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mullover import ToolCall
from mullover.agent.text import parse_calls
from mullover.core import text
from mullover.domains.math import arithmetic
from mullover.report import prose
from mullover.runtime import replies
from mullover.runtime.answers import final_answer
from mullover.runtime.replies import ParseError
from mullover.tasks import loading
from mullover.tasks.scoring import read_score

VERDICTS = ["impossible", "unlikely", "likely", "sure", "high_risk", "risk"]
READERS = {
    "visible": (replies.visible, lambda read: isinstance(read, str)),
    "score": (replies.score, lambda read: 0 <= read <= 10),
    "verdict": (partial(replies.verdict, verdicts=VERDICTS), lambda read: read in VERDICTS),
    "choice": (partial(replies.choice, candidates=3), lambda read: read in (0, 1, 2)),
    "json": (lambda t: replies.prose(replies.json_object(t)), lambda r: text.storable(r) == r),
    "items": (replies.list_items, lambda read: all(item == item.strip() for item in read)),
    "code": (replies.code_blocks, lambda read: all(isinstance(block, str) for block in read)),
    "final": (final_answer, lambda read: read is None or 0 < len(read) <= 80),
    "call": (parse_calls, lambda read: isinstance(read[1][0].arguments, dict)),
    "judge": (lambda t: read_score(t, loading.load("debug")), lambda read: 0 <= read <= 1),
    "sums": (arithmetic.mistakes, lambda read: all(wrong.correction for wrong in read)),
    "value": (arithmetic.evaluate, lambda read: read is None or isinstance(read, Fraction)),
    "numbers": (arithmetic.numbers, lambda read: not any("," in number for number in read)),
    "votes": (lambda t: arithmetic.grouped([t, t]), lambda read: len(read) == 1),
    "blocks": (prose.blocks, lambda read: all(block.type for block in read)),
    "spans": (lambda t: list(prose.spans(t)), lambda read: read[-1].kind == "text"),
    "printable": (text.printable, lambda read: "\x1b" not in read),
    "colour": (text.without_colour, lambda read: "\r" not in read),
}

LABELS = ["Score:", "Verdict: ", "Vote:", "Answer:", "Action:", "Action: a", "likely\nSafety"]
MARKS = [*"\n \t*_`\"'[](){}:=-+/^%.,#$\\019", "\r\n", "```", "```a\n", "**", "1+1=", "\x1b]"]
WORDS = [
    *("<think>", "</think>", '{"', '{"a":', '{"a":[', '"}', "\\ud83c", "\\boxed{", "\\frac{"),
    *(" is ", " out of ", "not ", "sure", "\u017fure", "l\u0131kely", "\u0663", "1e999", "판단"),
    *("Action Input:", "Observation:", "Final Answer:", '{"tool":', '"arguments":', '"verdict":'),
]
pieces = st.sampled_from([*LABELS, *MARKS, *WORDS])
noise = st.lists(pieces | st.text(max_size=3), max_size=25).map("".join)


def check_every_reader(reply):
    for name, (read, is_sound) in READERS.items():
        with suppress(ParseError):
            assert is_sound(read(reply)), name


@settings(max_examples=300)
@given(noise)
@example("Verdict: \u017fure")
@example("Vote: " + "9" * 5000)
@example(f"Score: {'9' * 400}/{'9' * 400}")
@example('{"a":' * 900 + "1" + "}" * 900)
def test_any_text_is_read_soundly_or_declined(reply):
    check_every_reader(reply)


@contextmanager
def ended_if_it_hangs():
    """Not a measure of speed: on these sizes one pass takes milliseconds, and a square minutes."""
    before = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("A reader hangs."))
    signal.setitimer(signal.ITIMER_VIRTUAL, 10)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@settings(max_examples=4)
@given(st.sampled_from(["", *LABELS]), st.lists(pieces, min_size=1, max_size=2).map("".join))
@example("", "\n")
@example("", "-")
@example("", "1")
@example("", "```a\n")
@example("Vote:", " ")
@example("Action: a", " ")
@example("likely\nSafety", ":")
def test_a_model_that_loops_hangs_no_reader(opening, loop):
    with ended_if_it_hangs():
        check_every_reader(opening + loop * (100_000 // len(loop)) + "x")


def surroundings(*apart):
    """Any text without these, which would make another reading the right one."""
    return noise.filter(lambda around: not any(word in around.lower() for word in apart))


def dressed(label, value):
    forms = ["{}: {}", "**{}**: {}", "**{}:** {}", "{}: [{}]", "{}: **{}**.", "- {} = `{}`"]
    return st.sampled_from([form.format(label, value) for form in forms])


@given(st.data(), noise, surroundings("score", "/", "out of"), st.integers(0, 100))
def test_the_last_score_is_found(data, before, after, tenths):
    form = data.draw(st.sampled_from(["{0}", "{0}/10", "{1} out of 100", "**{1}**/100"]))
    line = data.draw(dressed("Score", form.format(tenths / 10, tenths)))
    assert replies.score(f"{before}.\n{line}\n{after}") == pytest.approx(tenths / 10)


@given(st.data(), noise, surroundings("verdict", "판단"), st.sampled_from(VERDICTS))
def test_the_last_verdict_is_found(data, before, after, verdict):
    spelt = data.draw(st.sampled_from([verdict, verdict.upper(), verdict.replace("_", " ")]))
    line = data.draw(dressed("Verdict", spelt))
    assert replies.verdict(f"{before}.\n{line}\n{after}", VERDICTS) == verdict


@given(st.data(), noise, surroundings("vote"), st.integers(1, 12))
def test_the_vote_is_found_in_prose_and_in_json(data, before, after, number):
    line = data.draw(dressed("Vote", data.draw(st.sampled_from([number, f"candidate #{number}"]))))
    assert replies.choice(f"{before}.\n{line}\n{after}", 12) == number - 1
    ballot = {"vote": number, "reason": f"{before} The next best choice is 13."}
    assert replies.choice(json.dumps(ballot), 12) == number - 1


values = st.recursive(
    st.none() | st.integers() | noise,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(noise, inner, max_size=3),
    max_leaves=4,
)


@given(noise, noise, values, st.sampled_from(["%s", "```json\n%s\n```", "```json\n%s"]))
def test_an_object_is_found_whole(before, after, value, fence):
    planted = {"planted": value}
    reply = f"{before}.\n{fence % json.dumps(planted)}\n{after}"
    assert replies.json_object(reply, ["planted"]) == planted


@given(surroundings("</think>"), noise)
def test_reasoning_is_dropped_whatever_it_holds(reasoning, reply):
    assert replies.visible(f"<think>{reasoning}</think>\n\nSo {reply}") == f"So {reply}"


@given(surroundings("```"), surroundings("```"), noise, st.sampled_from(["\n", "\r\n"]))
def test_code_is_found_as_written(before, code, after, end):
    reply = f"{before}\n```python{end}{code}{end}```{end}{after}"
    assert replies.code_blocks(reply)[0] == code + end


@given(surroundings("boxed"), surroundings("answer", "boxed"), st.integers(-(10**20), 10**20))
def test_the_final_answer_is_found(before, after, number):
    for line in (f"Answer: {number}", f"**Final answer:** {number}.", f"\\boxed{{{number}}}"):
        assert final_answer(f"{before}.\n{line}\n{after}") == str(number)


@given(surroundings("action", "observation", "answer", '{"'), surroundings("action"), noise)
def test_the_call_is_found_and_what_is_made_up_after_it_is_not(before, after, item):
    call = ToolCall(name="price", arguments={"item": item})
    written_out = f"Action: price\nAction Input: {json.dumps(call.arguments)}"
    for form in (
        written_out,
        json.dumps({"actions": [{"tool": "price", "arguments": call.arguments}]}),
    ):
        assert parse_calls(f"{before}\n{form}\nIt says 9.\nFinal Answer: 9{after}")[1] == [call]


@given(noise, noise, st.integers(1, 10**9), st.integers(1, 10**9), st.integers(0, 2))
def test_a_sum_is_recomputed(before, after, a, b, off):
    found = arithmetic.equations(f"{before}\nSo {a:,} \u00d7 {b} = {a * b + off:,}, and\n{after}")
    assert arithmetic.Equation(f"{a} * {b} = {a * b + off}", a * b, not off) in found


@given(st.lists(st.integers(0, 10**9)), st.sampled_from([", ", " and ", ". ", ",\n"]))
def test_the_numbers_of_a_sentence_are_found(numbers, between):
    sentence = between.join(f"{number:,}" for number in numbers)
    assert arithmetic.numbers(sentence) == list(map(str, numbers))
