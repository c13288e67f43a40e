"""Recording and replaying varied calls on both trees, by way of the `replay` package."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from mullover.verification.audit.probes import PACKAGE, ProbedFile, with_probes
from mullover.verification.audit.subject import PassedCheck, Subject, title_of
from mullover.verification.launch import ExtraPlugin, Launcher
from mullover.workspace import source

CALL_SECONDS, _CONFIRMING_SECONDS = 0.1, 2.0  # of processor time, for one call
_SLOW_CHECK = 10.0  # seconds; of a slower one, only the failing tests' files run
_LEAST_SECONDS, _MOST_SECONDS = 0.4, 5.0  # for the failing tests' inputs, and again for the others'


class Record(BaseModel):
    """One line that `replay` wrote: a function that ran, an example, or a call."""

    example: str = ""
    agrees: bool = False
    function: str = ""
    test: str = ""
    seed: str = ""
    """The recorded call that this one varies."""
    variation: str = ""
    distance: Literal["", "near", "far", "huge"] = ""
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
        return self.function.rpartition("::")[2].replace(".<locals>", "")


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


@dataclass(frozen=True)
class Replay:
    subject: Subject

    @cached_property
    def _files(self) -> dict[str, ProbedFile]:
        changes = (change for change in self.subject.changes if change.path.endswith(".py"))
        probed = {one.path: with_probes(one.old.text, one.new.text) for one in changes}
        return {path: file for path, file in probed.items() if file.functions}

    @cached_property
    def _test_files(self) -> list[str]:
        subject, store = self.subject, self.subject.runner.store
        paths = sorted({*store.files(subject.base), *store.changed(subject.base, subject.tree)})
        return [path for path in paths if path.endswith(".py") and subject.is_test(path)]

    @property
    def probed(self) -> list[str]:
        names = (name for file in self._files.values() for name in file.functions)
        return [name.removesuffix(".setter") for name in names]

    async def run(
        self, only: Mapping[str, Sequence[str]] | None = None
    ) -> tuple[list[Record], list[Record]]:
        """Return the records of the old tree and the new.

        `only` lists the variations to try again, by their call. They then have more time.
        """
        subject, store = self.subject, self.subject.runner.store

        async def on(tree: str, texts: Mapping[str, str]) -> list[Record]:
            raw = store.read_many(tree, texts)
            probed = {path: source.encode(text, raw[path]) for path, text in texts.items()}
            tree, records = store.write(tree, probed), []
            for check in subject.checks:
                records += await self._record(check, tree, only)
            return records

        old = {path: file.old for path, file in self._files.items()}
        new = {path: file.new for path, file in self._files.items()}
        return await asyncio.gather(on(subject.base, old), on(subject.tree, new))

    async def _record(self, check: PassedCheck, tree: str, only: object) -> list[Record]:
        subject, baseline = self.subject, check.baseline
        by_status = not baseline.guard and baseline.run.exit_status != 0
        titles = [title_of(test) for test in baseline.failing_tests if not test.endswith(".py")]
        seconds = min(max(_LEAST_SECONDS, baseline.run.seconds / 2), _MOST_SECONDS)
        settings = {
            "failing": titles or (None if by_status else []),
            "test_files": self._test_files,
            "only": only,
            "seconds": 4 * _CONFIRMING_SECONDS if only else seconds,
            "call_seconds": _CONFIRMING_SECONDS if only else CALL_SECONDS,
            "example_seconds": _CONFIRMING_SECONDS,
        }
        package = (files(__package__) / "replay").iterdir()
        inputs = {f"{PACKAGE}/{f.name}": f.read_bytes() for f in package if f.name.endswith(".py")}
        inputs[f"{PACKAGE}/settings.json"] = json.dumps(settings).encode()
        launcher = Launcher(subject.runner, check.spec.command, check.spec.setup, offline=True)
        outcome = await launcher.run(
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


def paired(old: Sequence[Record], new: Sequence[Record]) -> list[Pair]:
    before, after = ({one.key: one for one in side if one.seed} for side in (old, new))
    return [Pair(before[key], record) for key, record in after.items() if key in before]
