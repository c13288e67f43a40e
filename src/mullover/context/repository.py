"""The user's code during a run, and what is known about its failure."""

from collections.abc import Awaitable, Callable
from functools import partial

from mullover.core.check import Baseline, CheckSpec
from mullover.core.excerpt import Excerpt, Localization
from mullover.core.frozen import Frozen
from mullover.verification import Checker
from mullover.verification.verifier import CheckVerifier, Verifier
from mullover.workspace import source
from mullover.workspace.runner import Runner
from mullover.workspace.snapshot import Snapshot
from mullover.workspace.store import ObjectStore


class Suite(Frozen):
    """The project's existing tests, and how they do on the untouched code."""

    tree: str
    check: CheckSpec
    baseline: Baseline


class FailureContext(Frozen):
    """What is known before any model is asked."""

    tree: str | None = None
    check: CheckSpec | None = None
    baseline: Baseline | None = None
    localization: Localization = Localization()
    suite: Suite | None = None
    """What guards a patch where no check fails."""

    def with_files(self, files: tuple[Excerpt, ...]) -> "FailureContext":
        """Add the files that the user named."""
        localization = self.localization.model_copy(update={"files": files})
        return self.model_copy(update={"localization": localization})

    @property
    def facts(self) -> dict[str, object]:
        """What the problem's thought stores of this, for the result."""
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
        self.store, self.snapshot, self.runner = store, snapshot, runner
        self._checkers: dict[tuple[CheckSpec, str], Checker] = {}

    async def checker(self, check: CheckSpec, base: str) -> Checker:
        runner = await self.runner()
        return self._checkers.setdefault((check, base), Checker(runner, check, base))

    def verifier(self, failure: FailureContext) -> Verifier | None:
        """Return the verifier that runs this failure's check, if it has one."""
        if not (failure.check and failure.tree and failure.baseline):
            return None
        return CheckVerifier(partial(self.checker, failure.check, failure.tree), failure.baseline)

    def text(self, tree: str, path: str) -> str:
        return source.decode(self.store.read(tree, path) or b"")
