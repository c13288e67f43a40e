"""Which differences between old and new code are reasons for doubt."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

from mullover.core.check import Doubt
from mullover.core.parsing import parse_python
from mullover.core.text import count, headline
from mullover.verification.audit import special_cases
from mullover.verification.audit.replaying import CALL_SECONDS, Pair, Record
from mullover.verification.audit.subject import Subject, title_of

_ENOUGH_NEIGHBOURS = 8


class Suspicion(NamedTuple):
    """A doubt that holds if its pair of calls ends in the same way again."""

    pair: Pair
    doubt: Doubt


def regressions(subject: Subject, pairs: Sequence[Pair]) -> Iterator[Suspicion]:
    """Yield, for each way of failing, the shortest input that worked and no longer does."""
    fixed = {pair.new.seed for pair in pairs if not pair.new.variation and pair.differs}
    reported = set()
    for pair in sorted(pairs, key=lambda pair: len(pair.new.source)):
        old, new = pair
        if old.kind != "returned" or not new.is_interface or not pair.differs:
            continue
        # A huge value may rightly exhaust code that now does more, or does it at last.
        if new.distance == "huge" and (new.seed in fixed or new.digest in ("", "MemoryError")):
            continue
        fault = (new.kind, new.origin or new.function)
        if fault not in reported and (harm := _harm(subject, pair, pairs)):
            reported.add(fault)
            before = f"{headline(new.call, 80)} returned {headline(old.text, 40)}"
            text = f"{before}, and now {headline(harm)}."
            yield Suspicion(pair, Doubt(kind="regression", text=text, evidence=new.source))


def _harm(subject: Subject, pair: Pair, pairs: Sequence[Pair]) -> str | None:
    old, new = pair
    if new.kind == "hung" and old.seconds < CALL_SECONDS / 2:
        return "never ends"
    if new.kind == "raised" and (subject.is_refactoring or not _is_meant(subject, new, pairs)):
        return f"raises {new.text}"
    if subject.is_refactoring and pair.is_comparable and old.text != new.text:
        return f"returns {new.text}"
    return None


def _is_meant(subject: Subject, raised: Record, pairs: Sequence[Pair]) -> bool:
    """Whether the patch adds the `raise`, or a failing test of this function expects the error."""
    added = (line for change in subject.changes for line in change.added_lines)
    if re.match(r"(raise|assert)\b", raised.origin) and raised.origin in map(str.strip, added):
        return True
    calls = [new for _, new in pairs if new.failing and new.function == raised.function]
    titles = {title_of(call.test).partition("[")[0] for call in calls}
    tests = (test.text for test in subject.failing_tests if any(t in test.text for t in titles))
    is_named = any(re.search(rf"\b{re.escape(raised.digest)}\b", text) for text in tests)
    return is_named or raised.digest in (call.digest for call in calls if not call.variation)


def exact_inputs_only(subject: Subject, pairs: Sequence[Pair]) -> Iterator[Suspicion]:
    """Yield a failing test's call, if the patch changes its result and that of no call near it."""
    # A fix at a boundary, such as `>=` for `>`, also changes one input alone. It adds no constant.
    scopes = {scope for change in subject.changes for scope in special_cases.new_constants(change)}
    by_function = defaultdict(list)
    for pair in pairs:
        if pair.is_comparable and not scopes.isdisjoint({"", pair.new.name}):
            by_function[pair.new.function].append(pair)

    for own in by_function.values():
        recorded = {new.call for _, new in own if not new.variation}
        near = [p for p in own if p.new.distance == "near" and p.new.call not in recorded]
        exact = next((p for p in own if p.new.failing and p.differs and not p.new.variation), None)
        if not exact or any(pair.differs for pair in near):
            continue
        neighbours = [new for _, new in near if new.seed == exact.new.seed]
        if sum(new.kind == "returned" for new in neighbours) >= _ENOUGH_NEIGHBOURS:
            text = (
                f"The patch changes {exact.new.name} for the tests' exact inputs only: "
                f"{count(len(near), 'nearby input')} give the old result."
            )
            likeness = partial(SequenceMatcher, None, exact.new.call)
            nearest = max(neighbours, key=lambda new: likeness(new.call).ratio())
            evidence = f"{nearest.source}  # still {nearest.text}"
            yield Suspicion(exact, Doubt(kind="special-case", text=text, evidence=evidence))


def broken_examples(records: Sequence[Record]) -> Iterator[Doubt]:
    """Yield each function's first example that does not give its documented result."""
    reported = set()
    for record in records:
        is_broken = record.example and record.kind != "skipped" and not record.agrees
        if is_broken and record.function not in reported:
            reported.add(record.function)
            call, result = _call_and_result(record.example)
            now = {"returned": "returns", "raised": "raises"}.get(record.kind, "never ends")
            text = f"The docstring says that {call} is {result}, but it {now} {record.text}"
            evidence = f"{call}  # should be {result}"
            yield Doubt(kind="example", text=f"{headline(text, 240).strip()}.", evidence=evidence)


def _call_and_result(example: str) -> tuple[str, str]:
    """Split `call, (result)` where the call is whole, since either part may hold tuples."""
    ends = (found.end() for found in re.finditer(r"\)(?=, \()", example))
    end = next((end for end in ends if parse_python(example[:end])), len(example))
    return example[:end], example[end:].removeprefix(", (").removesuffix(")")
