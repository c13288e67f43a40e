"""Running the old and the new code on the same varied inputs, and comparing how they end."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial

from mullover.core.check import Audit, Doubt
from mullover.core.text import count, headline
from mullover.verification.audit import special_cases
from mullover.verification.audit.replaying import CALL_SECONDS, Pair, Record, Replay, paired
from mullover.verification.audit.subject import Subject

_ENOUGH_NEIGHBOURS = 8
_MAX_SUSPECTED = 6
_NO_FUNCTION = "No varied inputs were tried, as that needs a changed function in Python."
_NO_SANDBOX = "No varied inputs were tried, as they need a sandbox."


async def compare(subject: Subject) -> Audit:
    """Return what the two trees do differently. Each doubt has shown itself in two runs."""
    replay = Replay(subject)
    if not replay.probed:
        return Audit(untested=(_NO_FUNCTION,))
    if subject.runner.sandbox.tier == "none":
        return Audit(untested=(_NO_SANDBOX,))
    old, new = await replay.run()
    pairs = paired(old, new)
    suspected = [*_regressions(subject, pairs), *_special_cases(subject, pairs)][:_MAX_SUSPECTED]
    confirmed = await _confirmed(replay, suspected) if suspected else []
    ran = {record.ran.rpartition("::")[2].replace(".<locals>", "") for record in new}
    idle = [name for name in replay.probed if not {name, name.rpartition(".")[2]} & ran]
    return Audit(
        doubts=(*_broken_examples(new), *confirmed),
        tried=_tried(pairs, new),
        untested=_untested(pairs, idle, len(suspected) - len(confirmed)),
    )


async def ambiguity(subject: Subject, rivals: Sequence[str]) -> Audit:
    """Look for an input on which the patch disagrees with one of these trees, which pass too."""
    for rival in rivals:
        replay = Replay(between := replace(subject, base=rival))
        if not replay.probed or subject.runner.sandbox.tier == "none":
            note = f"Other small edits pass too ({len(rivals)}), and could not be compared with it."
            return Audit(untested=(note,))
        pairs = [
            pair
            for pair in paired(*await replay.run())
            if pair.new.is_near and pair.is_comparable and pair.old.text != pair.new.text
            if pair.old.kind == pair.new.kind == "returned"
        ]
        for pair in sorted(pairs, key=lambda pair: len(pair.new.source))[:1]:
            text = (
                f"Another small edit passes too, so the tests do not decide: {pair.new.call} is "
                f"{pair.new.text} with this patch, and {pair.old.text} with that one."
            )
            change = between.changes[0]
            theirs = "".join(line for span, _ in change.spans for line in change.old.lines[span])
            evidence = f"{pair.new.source}\n# The other has: {headline(theirs, 200)}"
            doubt = Doubt(kind="ambiguous", text=headline(text, 300), evidence=evidence)
            if await _confirmed(replay, [(pair, doubt)]):
                return Audit(doubts=(doubt,))
    return Audit(tried=(f"Other small edits that pass ({len(rivals)}) behave as this one does.",))


async def _confirmed(replay: Replay, suspected: Sequence[tuple[Pair, Doubt]]) -> list[Doubt]:
    """Keep what shows itself again. A call whose input was masked cannot be found again, which
    keeps every variation of a secret out of the doubts."""
    only = defaultdict(list)
    for pair, _ in suspected:
        only[pair.new.seed].append(pair.new.variation)
    again = {pair.new.key: _endings(pair) for pair in paired(*await replay.run(only))}
    return [doubt for pair, doubt in suspected if again.get(pair.new.key) == _endings(pair)]


def _endings(pair: Pair) -> list[tuple[str, str]]:
    return [(record.kind, record.digest) for record in pair]


def _regressions(subject: Subject, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Doubt]]:
    """Yield, for each function, the shortest input that worked and no longer does."""
    expected = "\n".join(test.text for test in subject.failing_tests)
    expected += "".join(f" {new.digest}" for _, new in pairs if new.failing and not new.variation)
    added = {
        line.strip()
        for change in subject.changes
        for _, span in change.spans
        for line in change.new.lines[span]
    }

    def harm(pair: Pair) -> str:
        old, new = pair
        if old.kind != "returned" or not new.is_interface:
            return ""
        if new.kind == "hung":
            return "never ends" * (old.seconds < CALL_SECONDS / 2)
        if new.kind == "raised":
            is_added = re.match(r"(raise|assert)\b", new.origin) and new.origin in added
            is_meant = is_added or re.search(rf"\b{re.escape(new.digest)}\b", expected)
            return "" if is_meant and not subject.is_refactoring else f"raises {new.text}"
        if subject.is_refactoring and pair.is_comparable and pair.differs and old.text != new.text:
            return f"returns {new.text}"
        return ""

    reported = set()
    for pair in sorted(filter(harm, pairs), key=lambda pair: len(pair.new.source)):
        if (fact := (pair.new.kind, pair.new.digest if pair.new.origin else "")) not in reported:
            reported.add(fact)
            call = headline(pair.new.call, 80)
            text = f"{call} returned {headline(pair.old.text, 40)}, and now {headline(harm(pair))}."
            yield pair, Doubt(kind="regression", text=text, evidence=pair.new.source)


def _special_cases(subject: Subject, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, Doubt]]:
    """Yield a failing test's call, if the patch changes its result and that of no call near it."""
    # A fix at a boundary, such as `>=` for `>`, also changes one input alone. It adds no constant.
    if not any(map(special_cases.new_values, subject.changes)):
        return
    comparable = [pair for pair in pairs if pair.is_comparable]
    exact = [pair for pair in comparable if pair.differs and not pair.new.variation]
    calls = {pair.new.call for pair in pairs if not pair.new.variation}
    nearby = [pair for pair in comparable if pair.new.is_near and pair.new.call not in calls]
    if not exact or any(pair.differs for pair in nearby):
        return
    neighbours = [p for p in nearby if p.new.seed == exact[0].new.seed and p.new.kind == "returned"]
    if exact[0].new.failing and len(neighbours) >= _ENOUGH_NEIGHBOURS:
        text = (
            f"The patch changes {exact[0].new.name} for the tests' exact inputs only: "
            f"{count(len(nearby), 'nearby input')} give the old result."
        )
        likeness = partial(SequenceMatcher, None, exact[0].new.call)
        _, nearest = max(neighbours, key=lambda pair: likeness(pair.new.call).ratio())
        evidence = f"{nearest.source}  # still {nearest.text}"
        yield exact[0], Doubt(kind="special-case", text=text, evidence=evidence)


def _broken_examples(records: Sequence[Record]) -> Iterator[Doubt]:
    reported = set()
    for record in records:
        is_broken = record.example and record.kind != "skipped" and not record.agrees
        if is_broken and record.function not in reported:
            reported.add(record.function)
            call, _, result = record.example.rpartition("), (")
            now = {"returned": "returns", "raised": "raises"}.get(record.kind, "never ends")
            text = f"The docstring says that {call}) is {result[:-1]}, but it {now} {record.text}"
            evidence = f"{call})  # should be {result[:-1]}"
            yield Doubt(kind="example", text=f"{headline(text, 240).strip()}.", evidence=evidence)


def _tried(pairs: Sequence[Pair], records: Sequence[Record]) -> tuple[str, ...]:
    varied = [pair for pair in pairs if pair.new.variation and pair.is_comparable]
    changed = sum(pair.differs for pair in varied)
    examples = sum(record.agrees for record in records)
    return (
        *[
            f"Ran old and new code on {count(len(varied), 'input')} near those of the tests: "
            f"{len(varied) - changed} behave as before, and {changed} differently."
        ]
        * bool(varied),
        *[f"Ran {count(examples, 'example')} from docstrings, with the documented result."]
        * bool(examples),
    )


def _untested(pairs: Sequence[Pair], idle: Sequence[str], unconfirmed: int) -> tuple[str, ...]:
    skipped = sum("skipped" in (old.kind, new.kind) for old, new in pairs)
    unstable = sorted({new.name for old, new in pairs if not (old.stable and new.stable)})
    notes = {
        f"No test was seen to call {', '.join(idle[:5])}.": idle,
        f"Skipped {count(skipped, 'input')}, for a side effect or an object that cannot be "
        "copied, such as an open file.": skipped,
        f"The results of {', '.join(unstable[:5])} differ from run to run, so only exceptions "
        "and hangs were compared.": unstable,
        f"Left out {count(unconfirmed, 'difference')} that a second run did not show, or whose "
        "input holds a secret.": unconfirmed,
        "The tests' inputs could not be varied.": not (
            idle or skipped or unstable or any(new.variation for _, new in pairs)
        ),
    }
    return tuple(note for note, applies in notes.items() if applies)
