"""What has been worked out so far, as the next prompt shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from mullover.context import Context
from mullover.context.selection import best_so_far
from mullover.core.thought import Thought, id_order
from mullover.tasks.templates import prompts_beside
from mullover.techniques.tree.design.sizes import Sizes, clip, clip_all

ARCHITECTURE, DRAFT, REVIEW, CODE = "architecture", "draft", "review", "code"
"""Kinds of thought. The last three are children of what they bear on, and on no path."""

_prompt = prompts_beside(__file__)


@dataclass(frozen=True)
class Dossier:
    last: Thought
    """The end of the chosen path, or the problem while no step is written."""
    path: list[Thought]
    thoughts: list[Thought]
    """All of the work, with the rivals and the reviews."""

    @classmethod
    def of(cls, ctx: Context, problem: Thought, last: Thought | None = None) -> Self:
        """Collect the work of this scope. The chosen path is by default the furthest and best."""
        thoughts = sorted(ctx.thoughts(), key=lambda thought: id_order(thought.id))
        kinds = {step.name for step in ctx.job.definition.steps}
        merged = {link.target for thought in thoughts for link in thought.links}
        steps = (t for t in thoughts if t.kind in kinds and t.id not in merged)
        last = last or best_so_far(steps, ctx.lineage) or problem
        return cls(last, ctx.trajectory(last).path, thoughts)

    def shown(self, ctx: Context, *, rivals: bool) -> str:
        """Return the steps, the objections to them, and any code that was fetched for them."""
        sizes = Sizes.of(ctx.job)
        others = self._rivals if rivals else []
        reviewed = [thought for thought in (*self.path, *others) if self._beside(thought, REVIEW)]
        reviews = clip_all([self._beside(one, REVIEW) for one in reviewed], sizes.objections)
        review_of = {thought.id: text for thought, text in zip(reviewed, reviews, strict=True)}
        texts = clip_all([thought.text for thought in others], sizes.rivals)

        drafts = [thought.text for thought in self.thoughts if rivals and thought.kind == DRAFT]

        def heading(thought: Thought) -> str:
            return ctx.job.definition.step(thought.kind).heading

        return _prompt(
            "dossier",
            steps=sections(ctx, self.path),
            drafts=[clip(draft, sizes.draft) for draft in drafts],
            code=self._beside(self.last, CODE),
            objections=[(heading(t), review_of[t.id]) for t in self.path if t.id in review_of],
            rivals=[(text, review_of.get(t.id)) for t, text in zip(others, texts, strict=True)],
        )

    @property
    def _rivals(self) -> list[Thought]:
        chosen = {thought.id for thought in self.path}
        rivals = (t for t in self.thoughts if t.kind == ARCHITECTURE and t.id not in chosen)
        return [
            thought for thought in rivals if thought.score != 0 or self._beside(thought, REVIEW)
        ]

    def _beside(self, thought: Thought, kind: str) -> str:
        return "\n".join(t.text for t in self.thoughts if (t.parent, t.kind) == (thought.id, kind))


def sections(ctx: Context, path: Sequence[Thought]) -> str:
    """Return the steps under their headings."""
    sizes, step = Sizes.of(ctx.job), ctx.job.definition.step
    texts = clip_all([thought.text for thought in path], min(sizes.step * len(path), sizes.steps))
    return _prompt("steps", steps=zip((step(t.kind).heading for t in path), texts, strict=True))
