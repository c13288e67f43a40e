"""Running two trees on the same varied inputs, and reporting what that did and did not show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mullover.core.check import Audit, Doubt
from mullover.core.text import count, headline, some_of
from mullover.verification.audit import differences
from mullover.verification.audit.differences import Suspicion
from mullover.verification.audit.replaying import Pair, Record, Replay, paired
from mullover.verification.audit.subject import Subject

_MAX_SUSPICIONS = 6
_NO_FUNCTION = "No varied inputs were tried, as that needs a changed function in Python."
_NO_SANDBOX = "No varied inputs were tried, as they need a sandbox."


async def compare(subject: Subject) -> Audit:
    """Compare the code before the patch with the code after it."""
    replay = Replay(subject)
    if obstacle := _obstacle(replay):
        return Audit(untested=(obstacle,))
    old, new = await replay.run()
    pairs = paired(old, new)
    suspicions = [
        *differences.regressions(subject, pairs),
        *differences.exact_inputs_only(subject, pairs),
    ][:_MAX_SUSPICIONS]
    confirmed = await _confirmed(replay, suspicions)
    return Audit(
        doubts=(*differences.broken_examples(new), *confirmed),
        tried=tuple(_tried(pairs, new)),
        untested=tuple(_untested(replay, pairs, new, len(suspicions) - len(confirmed))),
    )


async def ambiguity(subject: Subject, rivals: Sequence[str]) -> Audit:
    """Look for an input on which the patch disagrees with one of these trees, which pass too."""
    agreed = 0
    for rival in rivals:
        replay = Replay(replace(subject, base=rival))
        pairs = [] if _obstacle(replay) else paired(*await replay.run())
        pairs = [
            pair
            for pair in sorted(pairs, key=lambda pair: len(pair.new.source))
            if pair.new.distance == "near" and pair.is_comparable
            if pair.old.kind == pair.new.kind == "returned"
        ]
        disputed = [pair for pair in pairs if pair.old.text != pair.new.text][:1]
        if doubts := await _confirmed(replay, [_undecided(replay, pair) for pair in disputed]):
            return Audit(doubts=tuple(doubts))
        agreed += len(pairs)
    others = f"Other small edits pass too ({len(rivals)})"
    if not agreed:
        return Audit(untested=(f"{others}, and could not be compared with this one.",))
    return Audit(tried=(f"{others}, and return what this one does on {count(agreed, 'input')}.",))


def _undecided(replay: Replay, pair: Pair) -> Suspicion:
    text = (
        f"Another small edit passes too, so the tests do not decide: {pair.new.call} is "
        f"{pair.new.text} with this patch, and {pair.old.text} with that one."
    )
    change = replay.subject.changes[0]
    theirs = "".join(line for span, _ in change.spans for line in change.old.lines[span])
    evidence = f"{pair.new.source}\n# The other has: {headline(theirs, 200)}"
    return Suspicion(pair, Doubt(kind="ambiguous", text=headline(text, 300), evidence=evidence))


def _obstacle(replay: Replay) -> str | None:
    if not replay.probed:
        return _NO_FUNCTION
    return _NO_SANDBOX if replay.subject.runner.sandbox.tier == "none" else None


async def _confirmed(replay: Replay, suspicions: Sequence[Suspicion]) -> list[Doubt]:
    """Keep what shows itself in a second run.

    A call whose input was masked cannot be found again, so no variation of a secret is kept.
    """
    if not suspicions:
        return []
    only = defaultdict(list)
    for pair, _ in suspicions:
        only[pair.new.seed].append(pair.new.variation)
    again = {pair.new.key: _endings(pair) for pair in paired(*await replay.run(only))}
    return [doubt for pair, doubt in suspicions if again.get(pair.new.key) == _endings(pair)]


def _endings(pair: Pair) -> list[tuple[str, str]]:
    return [(record.kind, record.digest) for record in pair]


def _tried(pairs: Sequence[Pair], records: Sequence[Record]) -> Iterator[str]:
    if varied := [pair for pair in pairs if pair.new.variation and pair.is_comparable]:
        changed = sum(pair.differs for pair in varied)
        yield (
            f"Ran old and new code on {count(len(varied), 'input')} near those of the tests: "
            f"{len(varied) - changed} behave as before, and {changed} differently."
        )
    if examples := sum(record.agrees for record in records):
        yield f"Ran {count(examples, 'example')} from docstrings, with the documented result."


def _untested(
    replay: Replay, pairs: Sequence[Pair], records: Sequence[Record], unconfirmed: int
) -> Iterator[str]:
    def missing_from(seen: set[str]) -> list[str]:
        # Before 3.11, Python gives a method's name without its class.
        return [name for name in replay.probed if seen.isdisjoint({name, name.split(".")[-1]})]

    if idle := missing_from({record.name for record in records}):
        yield f"No test was seen to call {some_of(idle)}."
    varied = {new.name for _, new in pairs if new.variation}
    if unvaried := [name for name in missing_from(varied) if name not in idle]:
        yield f"The arguments of {some_of(unvaried)} were not varied."
    if skipped := sum("skipped" in (old.kind, new.kind) for old, new in pairs):
        yield (
            f"Skipped {count(skipped, 'input')}, for a side effect or an object that cannot be "
            "copied, such as an open file."
        )
    if unstable := sorted({new.name for old, new in pairs if not (old.stable and new.stable)}):
        yield (
            f"The results of {some_of(unstable)} differ from run to run, so only exceptions and "
            "hangs were compared."
        )
    if unconfirmed:
        yield (
            f"Left out {count(unconfirmed, 'difference')} that a second run did not show, or "
            "whose input holds a secret."
        )
