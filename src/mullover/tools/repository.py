"""The user's code as a line of thought meets it. Whatever runs or searches is journaled."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from difflib import SequenceMatcher
from functools import lru_cache, partial

from pydantic import AliasChoices, Field

from mullover.core.check import Baseline, CheckSpec, Verdict
from mullover.core.excerpt import Excerpt, Localization
from mullover.core.frozen import Frozen
from mullover.core.paths import is_secret
from mullover.core.text import count, headline, shorten
from mullover.core.thought import Evidence
from mullover.localization import localize, look_up
from mullover.runtime.scope import Scope
from mullover.verification import Checker, is_test
from mullover.workspace import source
from mullover.workspace.edits import Edit, EditError, apply_edits, locate
from mullover.workspace.runner import Runner
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import ObjectStore

_PROBE_SECONDS = 30
_PROBE_OUTPUT = 2000


class FailureContext(Frozen):
    """What is known before any model is asked."""

    tree: str | None = None
    check: CheckSpec | None = None
    baseline: Baseline | None = None
    localization: Localization = Field(
        Localization(), validation_alias=AliasChoices("localization", "findings")
    )

    def naming(self, files: tuple[Excerpt, ...]) -> "FailureContext":
        """This case with the files that the user named."""
        localization = self.localization.model_copy(update={"files": files})
        return self.model_copy(update={"localization": localization})

    @property
    def facts(self) -> dict[str, object]:
        """What the problem's thought keeps of this, for the result."""
        if not self.baseline:
            return {}
        return {
            "run": self.baseline.run.model_dump(mode="json"),
            "targets": list(self.baseline.failing_tests),
            "already_failing": list(self.baseline.already_failing),
        }


class Repository:
    def __init__(
        self, store: ObjectStore, snapshot: Snapshot, runner: Callable[[], Awaitable[Runner]]
    ) -> None:
        """`runner` is called only when something must really run, so never in a replay."""
        self.store, self.snapshot = store, snapshot
        self._runner = runner
        self._checkers: dict[tuple[CheckSpec, str], Checker] = {}

    async def collect_context(
        self,
        ctx: Scope,
        tree: str,
        symptom: str,
        check: CheckSpec | None,
        *,
        refactoring: bool = False,
    ) -> FailureContext:
        """Run the check on `tree`, gather the evidence, and make sure that the check sees it."""

        async def perform() -> FailureContext:
            runner = await self._runner()
            locate_fault = partial(
                localize, runner, tree, symptom, spec=check, refactoring=refactoring
            )
            if not check:
                return FailureContext(
                    tree=tree, localization=await locate_fault(baseline=None, protected=is_test)
                )
            ctx.progress(f"Running {headline(check.command)} (sandbox: {runner.sandbox.tier})")
            checker = await self._checker(check, tree)
            baseline = await checker.baseline(symptom, expect_failure=not refactoring)
            protected = partial(checker.protected, baseline=baseline)
            localization = await locate_fault(baseline=baseline, protected=protected)
            if suspects := sorted({suspect.path for suspect in localization.suspects}):
                await checker.require_live(baseline, suspects)
            return FailureContext(
                tree=tree, check=check, baseline=baseline, localization=localization
            )

        case = await ctx.call("survey", [tree, check and check.command], perform, FailureContext)
        if baseline := case.baseline:
            for warning in baseline.warnings:
                ctx.warn(warning)
            ctx.progress(_summary(baseline, case.localization))
            ctx.keep_back(4 * baseline.run.seconds + 1)
        return case

    async def verify(self, ctx: Scope, case: FailureContext, tree: str) -> Verdict:
        return await ctx.call("verify", tree, partial(self.assess, case, tree), Verdict)

    async def assess(self, case: FailureContext, tree: str) -> Verdict:
        """`verify`, for a caller that is journaled itself."""
        assert case.check and case.tree and case.baseline  # noqa: PT018
        checker = await self._checker(case.check, case.tree)
        return await checker.assess(case.baseline, tree)

    async def _checker(self, check: CheckSpec, base: str) -> Checker:
        runner = await self._runner()
        return self._checkers.setdefault((check, base), Checker(runner, check, base))

    async def probe(self, ctx: Scope, case: FailureContext, tree: str, command: str) -> str:
        """What a model's command prints. Secrets are taken out of its copy."""

        async def perform() -> str:
            bare = without_secrets(self.store, self.snapshot.tree, tree)
            setup = case.check and case.check.setup
            script = f"( {setup}\n) >/dev/null 2>&1\n{command}" if setup else command
            seconds = max(_PROBE_SECONDS, case.baseline.timeout if setup and case.baseline else 0)
            ran = await (await self._runner()).run(bare, script, timeout=seconds)
            ending = f"ended at the {ran.limit} limit" if ran.limit else f"exit {ran.exit_status}"
            output = shorten(ran.output.strip(), _PROBE_OUTPUT)
            return output if ran.exit_status == 0 else f"{output}\n({ending})".strip()

        return await ctx.call("probe", [tree, command], perform, str)

    async def look_up(self, ctx: Scope, tree: str, query: str) -> list[Excerpt]:
        perform = partial(asyncio.to_thread, look_up, self.store, tree, query)
        return await ctx.call("look_up", [tree, query], perform, list[Excerpt])

    def edit(self, tree: str, edits: Iterable[Edit]) -> str:
        return apply_edits(self.store, self.snapshot, tree, edits)

    def text(self, tree: str, path: str) -> str:
        return source.decode(self.store.read(tree, path) or b"")

    def cite(self, tree: str, path: str, line: int, quote: str) -> Evidence:
        """The quoted line where it really stands, nearest to `line`; else `EditError`."""
        path = locate(self.store, self.snapshot, tree, path)
        lines = self.text(tree, path).split("\n")
        wanted = " ".join(quote.strip().split("\n")[0].split())
        places = [n for n, text in enumerate(lines, 1) if wanted in " ".join(text.split())]
        if not wanted or not places:
            raise EditError(f"{path} has no line {headline(quote)!r}.")
        nearest = min(places, key=lambda number: abs(number - line))
        return _citation(path, nearest, lines)

    def cite_changes(self, old: str, new: str) -> tuple[Evidence, ...]:
        """Where each change begins, in the old text."""
        citations = []
        for path in self.store.changed(old, new):
            if before := self.text(old, path).removesuffix("\n"):
                was, now = before.split("\n"), self.text(new, path).removesuffix("\n").split("\n")
                citations += [
                    _citation(path, min(first + 1, len(was)), was)
                    for tag, first, *_ in SequenceMatcher(None, was, now).get_opcodes()
                    if tag != "equal"
                ]
        return tuple(citation for citation in citations if citation.text)


def without_secrets(store: ObjectStore, base: str, tree: str) -> str:
    """The tree for a model's own program, whose output the model reads."""
    secrets = [*_secrets(store, base), *filter(is_secret, store.changed(base, tree))]
    return store.write(tree, dict.fromkeys(secrets))


@lru_cache(maxsize=4)
def _secrets(store: ObjectStore, tree: str) -> tuple[str, ...]:
    return tuple(filter(is_secret, store.files(tree)))


def _citation(path: str, line: int, lines: list[str]) -> Evidence:
    return Evidence(kind="citation", source=f"{path}:{line}", text=lines[line - 1].strip())


def _summary(baseline: Baseline, localization: Localization) -> str:
    targets = (
        count(len(baseline.failing_tests), "failing test")
        if baseline.failing_tests
        else "the check"
    )
    names = ", ".join(suspect.name or suspect.path for suspect in localization.suspects[:3])
    state = (
        f"To mend: {targets}."
        if baseline.run.exit_status != 0 or baseline.failing_tests
        else "It passes."
    )
    return state + (f" First suspects: {names}" if names else "")
