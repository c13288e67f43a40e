"""`--since`: finding the commit that broke the check."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from mullover.context import Context
from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.core.text import count, headline, shorten, storable
from mullover.core.thought import Thought
from mullover.repair.bisection import Bisection
from mullover.repair.old_commits import UNCOMMITTED, CommitResult, OldCommits
from mullover.tasks.templates import prompts_beside
from mullover.workspace.commits import Graph
from mullover.workspace.store import ObjectStore

T = TypeVar("T")

_MAX_SKIPS = 24
_MESSAGE, _DIFF = 600, 3000  # characters
_MAX_FILES = 10
_prompt = prompts_beside(__file__)


class Culprit(Frozen):
    commit: str | None
    """The first commit that is known to be bad, or None for the uncommitted changes."""
    author: str = ""
    date: str = ""
    message: str = ""
    diff: str
    """Shortened, and without tests. It takes in the `untested` commits."""
    untested: tuple[str, ...]
    """Earlier commits that may be at fault instead, since they could not run the tests."""


async def culprit(ctx: Context, problem: Thought) -> str:
    """Return what the briefing says of the first bad commit, or nothing without `--since`."""
    job = ctx.job
    if not job.since or not job.failure.baseline or job.definition.is_refactoring:
        return ""
    search = _Search(ctx.scope(), job.since)
    if not (found := await search.run()):
        return ""
    name = f"{found.commit[:10]} ({headline(found.message, 60)})" if found.commit else None
    ctx.progress(f"The failure began with {name or 'the uncommitted changes'}.")
    if found.untested:
        ctx.warn(
            f"--since could not test {count(len(found.untested), 'commit')} just before the "
            "culprit, so the fault may lie in one of those."
        )
    steps = {"steps": len(search.steps) - search.skips, "skipped": search.skips}
    ctx.report(problem, culprit=found.model_dump(mode="json") | steps)
    return _prompt("culprit", culprit=found, untested=count(len(found.untested), "untested commit"))


class _Search:
    """Every look at the repository is journaled, so that a resumed run repeats none."""

    def __init__(self, ctx: Context, since: str) -> None:
        self._ctx, self._since, self._old = ctx, since, OldCommits(ctx.job)
        self.steps: dict[str, CommitResult] = {}

    @property
    def skips(self) -> int:
        return sum(step.outcome == "skip" for step in self.steps.values())

    async def run(self) -> Culprit | None:
        # The user's commit is a candidate like the rest, so that testing it costs no extra step.
        graph = await self._read("commits", self._since, self._candidates, Graph)
        left = await self._bisect(graph)
        if left == [self._since]:
            raise ConfigError(
                f"--since {self._since[:10]}: the check fails there too, with today's tests. "
                "Name an earlier commit, or drop --since if the code never passed them."
            )
        if self.steps and self.skips == len(self.steps) and len(left) > 2:
            reason = next(iter(self.steps.values())).reason
            self._ctx.warn(
                f"--since found no culprit: none of the {self.skips} commits that it tried can "
                f"run today's tests. At the first, {reason}."
            )
            return None
        if self._since in left:
            self._ctx.warn("--since names a commit that was not seen to pass today's tests.")
            left.remove(self._since)
        parents = graph[left[0]]
        before = next(parent for parent in parents if parent in graph)
        if len(left) == 1 and not graph.keys() >= set(parents):
            left, before = await self._within_merge(left[0], graph) or (left, before)
        perform = partial(self._describe, left, before)
        return await self._ctx.call("culprit", [left[-1], before], perform, Culprit)

    def _candidates(self) -> Graph:
        graph, head = self._old.commits.descendants(self._since), self._old.commits.head
        if self._old.tree(head) != self._old.tree(UNCOMMITTED):
            graph[UNCOMMITTED] = [head]
        return graph

    async def _within_merge(self, merge: str, main: Graph) -> tuple[list[str], str] | None:
        """Search a branch that began before the user's commit, so may have been bad all along."""
        good = [parent for parent in main[merge] if parent in main]
        graph = await self._read(
            "merged", merge, lambda: self._old.commits.merged_by(merge, good), Graph
        )
        outside = {parent for parents in graph.values() for parent in parents} - graph.keys()
        forks: Graph = {fork: [] for fork in sorted(outside.difference(good))}
        left = await self._bisect(forks | graph)
        if merge in left or left[0] in forks or not graph[left[0]]:
            return None
        return left, graph[left[0]][0]

    async def _bisect(self, graph: Graph) -> list[str]:
        bisection = Bisection(graph)
        while self.skips < _MAX_SKIPS and (commit := bisection.choose()):
            left = count(len(bisection.candidates), "commit")
            self._ctx.progress(f"Bisecting {left}: testing {commit[:10]}")
            step = await self._ctx.call(
                "bisect", commit, partial(self._old.test, commit), CommitResult
            )
            self.steps[commit] = step
            bisection.record(commit, step.outcome)
        return bisection.candidates

    async def _read(self, tool: str, commit: str, read: Callable[[], T], returns: type[T]) -> T:
        return await self._ctx.call(tool, commit, partial(asyncio.to_thread, read), returns)

    async def _describe(self, left: list[str], before: str) -> Culprit:
        *untested, bad = left
        job, mask = self._ctx.job, (await self._ctx.job.code.runner()).history_mask.text
        old, new = [await asyncio.to_thread(self._old.tree, commit) for commit in (before, bad)]
        suspects = [suspect.path for suspect in job.failure.localization.suspects]
        diff = _bounded_diff(job.code.store, old, new, suspects, mask)
        if bad == UNCOMMITTED:
            return Culprit(commit=None, diff=diff, untested=tuple(untested))
        about = self._old.commits.describe(bad)
        message = shorten(mask(about.message), _MESSAGE)
        facts = about.model_dump() | {"message": message}
        return Culprit(commit=bad, diff=diff, untested=tuple(untested), **facts)


def _bounded_diff(
    store: ObjectStore, old: str, new: str, suspects: list[str], mask: Callable[[str], str]
) -> str:
    """Return the changes to the suspects' files first, and only the names of what does not fit."""
    paths = sorted(store.changed(old, new), key=lambda path: [*suspects, path].index(path))
    shown: list[str] = []
    for path in paths[:_MAX_FILES]:
        patch = store.git("diff-tree", "-r", "--patch", old, new, "--", path)
        text = mask(patch.decode(errors="replace"))
        text = text[text.find("\n--- ") + 1 :].rstrip("\n")  # the lines above name the file again
        if shown and sum(map(len, shown)) + len(text) > _DIFF:
            break
        shown.append(shorten(text, _DIFF))
    if rest := paths[len(shown) :]:
        shown.append(
            f"[{count(len(rest), 'more file')}: {headline(storable(', '.join(rest)), 300)}]"
        )
    return "\n".join(shown)
