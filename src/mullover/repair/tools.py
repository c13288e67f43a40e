"""The tools of an attempt. Their docstrings are written for a model, which reads them each turn."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from mullover.context import Context
from mullover.context.job import Job
from mullover.repair import checking, reproducer
from mullover.repair.commands import run_command
from mullover.runtime.pool import ModelRef
from mullover.tools import think
from mullover.tools.code import CodeTools
from mullover.tools.tool import Observation
from mullover.workspace.edits import Edit, EditError, apply_edits, locate, move_file


@dataclass(frozen=True)
class RepairTools(CodeTools):
    job: Job
    warn: Callable[[str], object]

    @classmethod
    def on(cls, ctx: Context, tree: str | None) -> Self:
        assert tree, "an attempt works on a repository"
        loop = asyncio.get_running_loop()

        def warn(text: str) -> None:
            # Tools run in other threads, and only the loop's may write the journal.
            loop.call_soon_threadsafe(ctx.warn, text)

        return cls(ctx.job.code.store, ctx.job.code.snapshot, tree, True, None, ctx.job, warn)

    @staticmethod
    def names(job: Job, model: ModelRef) -> list[str]:
        wanted = {"reproduce": reproducer.needs_test(job), "think": not model.profile.thinks}
        return [name for name in _NAMES if wanted.get(name, True)]

    @property
    def functions(self) -> list[Callable[..., Any]]:
        return [getattr(self, name) for name in _NAMES]

    async def run(self, command: str) -> Observation:
        """Run a shell command, with git history but no network. It changes no files, and shows \
4,000 characters."""
        return Observation(text=(await run_command(self.job, self.tree, command)).text)

    def edit(
        self, path: str, search: str, replace: str, cause: str = "", more: bool = False
    ) -> Observation:
        """Replace text that occurs once in a file; copy it without line numbers. An empty \
`search` creates the file. `cause`: why the code was wrong. `more`: later turns will edit too."""
        return self._allowed(super().edit(path, search, replace))

    def move(self, path: str, to: str = "") -> Observation:
        """Rename a file or, with no `to`, delete it."""
        tree = move_file(self.store, self.snapshot, self.tree, path, to or None)
        text = f"Moved {path} to {to}." if to else f"Deleted {path}."
        return self._allowed(Observation(text=text, tree=tree))

    def reproduce(self, path: str, content: str, command: str) -> Observation:
        """Set or replace the test that shows the problem: a new file, and the command to run it."""
        path = locate(self.store, self.snapshot, self.tree, path)
        if self.store.mode(self.job.failure.tree or self.tree, path):
            raise EditError(f"{path} exists already. Put the test in a new file.")
        if not (content.strip() and command.strip()) or "\0" in command:
            raise EditError("Give the test's content, and a shell command that runs it.")
        cleared = self.store.write(self.tree, {path: None})
        tree = apply_edits(self.store, self.snapshot, cleared, [Edit(path, "", content)])
        return self._allowed(Observation(text=f"Wrote {path}.", tree=tree))

    def think(self, thoughts: str) -> Observation:
        """Note your reasoning, under What, How, Why and Where. It changes nothing."""
        return think.think(thoughts)

    def give_up(self, reason: str) -> str:
        """Stop, if the test is wrong or you lack something. The user reads the reason."""
        if not reason.strip():
            raise EditError("Give the reason.")
        return "Stopped."

    def _allowed(self, change: Observation) -> Observation:
        checking.require_unprotected(self.job, change.tree or self.tree, self.warn)
        return change


_NAMES = ("read", "grep", "run", "edit", "move", "reproduce", "think", "give_up")
