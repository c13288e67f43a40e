"""Running the old and the new code on the same varied inputs, and comparing how they end."""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, partial
from importlib.resources import files
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from mullover.core.check import Audit, Doubt
from mullover.core.text import count, headline
from mullover.verification.audit import special_cases
from mullover.verification.audit.probes import PACKAGE, with_probes
from mullover.verification.audit.subject import PassedCheck, Subject, title_of
from mullover.verification.launch import ExtraPlugin, Launcher
from mullover.workspace import source

_CALL_SECONDS, _CONFIRMING_SECONDS = 0.1, 2.0  # of processor time, for one call
_SLOW_CHECK = 10.0  # seconds; of a slower one, only the failing tests' files run
_LEAST_SECONDS, _MOST_SECONDS = 0.4, 5.0  # for the failing tests' inputs, and again for the others'
_ENOUGH_NEIGHBOURS = 8
_MAX_SUSPECTED = 6


class Record(BaseModel):
    """One line that `replay` wrote: a function that ran, an example, or a call."""

    ran: str = ""
    example: str = ""
    agrees: bool = False
    function: str = ""
    seed: str = ""
    """The recorded call that this one varies."""
    variation: str = ""
    is_near: bool = False
    source: str = ""
    failing: bool = False
    is_interface: bool = False
    stable: bool = False
    reached: bool = False
    kind: Literal["returned", "raised", "hung", "skipped"] = "skipped"
    digest: str = ""
    text: str = ""
    origin: str = ""
    """The project's line that raised."""
    seconds: float = 0.0

    @property
    def key(self) -> tuple[str, str]:
        return self.seed, self.variation

    @property
    def call(self) -> str:
        return self.source.rpartition("\n")[2]

    @property
    def name(self) -> str:
        return self.function.rpartition("::")[2]


class Pair(NamedTuple):
    old: Record
    new: Record

    @property
    def is_comparable(self) -> bool:
        ended = "skipped" not in (self.old.kind, self.new.kind) and self.old.kind != "hung"
        return ended and self.old.stable and self.new.stable and self.new.reached

    @property
    def differs(self) -> bool:
        return (self.old.kind, self.old.digest) != (self.new.kind, self.new.digest)


async def compare(subject: Subject) -> Audit:
    """Return what the two trees do differently. Each doubt has shown itself in two runs."""
    if reason := _obstacle(subject):
        return Audit(untested=(f"Old and new code were not run side by side: {reason}.",))
    replay = _Replay(subject)
    if not replay.probed:
        return Audit(untested=("No Python function changed, so none was run on varied inputs.",))
    old, new = await replay.run(None, _CALL_SECONDS)
    pairs = _paired(old, new)
    suspected = [*_regressions(subject, pairs), *_special_cases(subject, pairs)][:_MAX_SUSPECTED]
    doubts = list(_broken_examples(new))
    if suspected:
        only = defaultdict(list)
        for pair, _ in suspected:
            only[pair.new.seed].append(pair.new.variation)
        again = {p.new.key: p for p in _paired(*await replay.run(only, _CONFIRMING_SECONDS))}
        doubts += [doubt for pair, doubt in suspected if _repeats(pair, again.get(pair.new.key))]
    ran = {record.ran.rpartition("::")[2].replace(".<locals>", "") for record in new}
    idle = [name for name in replay.probed if not {name, name.rpartition(".")[2]} & ran]
    return Audit(doubts=tuple(doubts), tried=_tried(pairs, new), untested=_untested(pairs, idle))


def _obstacle(subject: Subject) -> str:
    sandbox = subject.runner.sandbox
    if sandbox.tier == "none":
        return "varied inputs need a sandbox"
    return "varied inputs never get the network, and --allow-network is set" * sandbox.allow_network


@dataclass(frozen=True)
class _Replay:
    subject: Subject

    @cached_property
    def _texts(self) -> dict[str, tuple[str, str, list[str]]]:
        changes = (change for change in self.subject.changes if change.path.endswith(".py"))
        texts = {one.path: with_probes(one.old.text, one.new.text) for one in changes}
        return {path: found for path, found in texts.items() if found[2]}

    @property
    def probed(self) -> list[str]:
        return [
            name.removesuffix(".setter") for *_, names in self._texts.values() for name in names
        ]

    async def run(
        self, only: Mapping[str, Sequence[str]] | None, call_seconds: float
    ) -> tuple[list[Record], list[Record]]:
        """Return the records of the old tree and the new. `only` lists variations by their call."""
        subject, store = self.subject, self.subject.runner.store

        async def on(side: int, tree: str) -> list[Record]:
            probed = {
                path: source.encode(texts[side], store.read(tree, path) or b"")  # type: ignore[arg-type]
                for path, texts in self._texts.items()
            }
            tree, records = store.write(tree, probed), []
            for check in subject.checks:
                records += await self._record(check, tree, only, call_seconds)
            return records

        return await asyncio.gather(on(0, subject.base), on(1, subject.tree))

    async def _record(
        self, check: PassedCheck, tree: str, only: object, call_seconds: float
    ) -> list[Record]:
        subject, baseline = self.subject, check.baseline
        by_status = not baseline.guard and baseline.run.exit_status != 0
        titles = [title_of(test) for test in baseline.failing_tests if not test.endswith(".py")]
        python = (path for path in subject.runner.store.files(tree) if path.endswith(".py"))
        seconds = min(max(_LEAST_SECONDS, baseline.run.seconds / 2), _MOST_SECONDS)
        settings = {
            "failing": titles or (None if by_status else []),
            "test_files": list(filter(subject.is_test, python)),
            "only": only,
            "seconds": 4 * _CONFIRMING_SECONDS if only else seconds,
            "call_seconds": call_seconds,
            "example_seconds": _CONFIRMING_SECONDS,
        }
        package = (files(__package__) / "replay").iterdir()
        inputs = {f"{PACKAGE}/{f.name}": f.read_bytes() for f in package if f.name.endswith(".py")}
        inputs[f"{PACKAGE}/settings.json"] = json.dumps(settings).encode()
        outcome = await Launcher(subject.runner, check.spec.command, check.spec.setup).run(
            tree,
            min(baseline.timeout, 2 * _SLOW_CHECK),
            only=baseline.test_files if baseline.run.seconds > _SLOW_CHECK else (),
            extra=ExtraPlugin(PACKAGE, inputs, "", 2 * _SLOW_CHECK),
        )
        records = []
        for name in sorted(name for name in outcome.outputs if name.endswith(".replay")):
            for line in outcome.outputs[name].splitlines():
                with suppress(ValidationError):  # cut off by the time limit
                    records.append(Record.model_validate_json(line))
        return records


def _paired(old: Sequence[Record], new: Sequence[Record]) -> list[Pair]:
    before, after = ({one.key: one for one in side if one.seed} for side in (old, new))
    return [Pair(before[key], record) for key, record in after.items() if key in before]


def _repeats(first: Pair, again: Pair | None) -> bool:
    return bool(again) and all(
        (one.kind, one.digest) == (other.kind, other.digest)
        for one, other in zip(first, again or (), strict=True)
    )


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
            return "never ends" * (old.seconds < _CALL_SECONDS / 2)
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


def _untested(pairs: Sequence[Pair], idle: Sequence[str]) -> tuple[str, ...]:
    skipped = sum("skipped" in (old.kind, new.kind) for old, new in pairs)
    unstable = sorted({new.name for old, new in pairs if not (old.stable and new.stable)})
    notes = {
        f"No test was seen to call {', '.join(idle[:5])}.": idle,
        f"Skipped {count(skipped, 'input')}, for a side effect or an object that cannot be "
        "copied, such as an open file.": skipped,
        f"The results of {', '.join(unstable[:5])} differ from run to run, so only exceptions "
        "and hangs were compared.": unstable,
        "The tests' inputs could not be varied.": not (
            idle or skipped or unstable or any(new.variation for _, new in pairs)
        ),
    }
    return tuple(note for note, applies in notes.items() if applies)
