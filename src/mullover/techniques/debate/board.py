"""A debate's board: the posts so far, each weighted by its evidence."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

from mullover.context import Context
from mullover.core.thought import Evidence, Link, Thought
from mullover.domains.math import arithmetic
from mullover.runtime.pool import ParsedReply
from mullover.techniques.debate.argumentation import ArgumentGraph, alike
from mullover.techniques.debate.posts import Post

_POSITION = 0.5
_BARE, _UNCHECKED, _CHECKED, _FALSE = 0.3, 0.4, 0.8, 0.05
_SHORTEST_QUOTE = 12


class Board:
    def __init__(self, ctx: Context, problem: Thought) -> None:
        self._ctx, self._problem = ctx, problem
        self.posts: list[Thought] = []
        localization = ctx.job.failure.localization
        shown = [*localization.files, *localization.tests, *localization.suspects]
        self._sources = {
            "the problem": ctx.trajectory(problem).problem,
            "the check": localization.failure,
        }
        self._sources |= {f"{code.path}:{code.start}": code.text for code in shown}

    @property
    def positions(self) -> list[str]:
        return [post.id for post in self.posts if not post.links]

    def add(self, post: Post) -> None:
        target = post.target
        if isinstance(target, str):
            target = self._post("position", target, post.reply, (), _POSITION)
        if post.argument:
            base, evidence = self._weigh(post.argument, post.evidence)
            link = Link(relation=post.relation, target=target.id)
            self._post("argument", post.argument, post.reply, (link,), base, evidence)

    def graph(self) -> ArgumentGraph:
        def edges(relation: str) -> set[tuple[str, str]]:
            return {(p.id, k.target) for p in self.posts for k in p.links if k.relation == relation}

        return ArgumentGraph(
            base={post.id: post.data["base"] for post in self.posts},
            attacks=frozenset(edges("refutes").union(permutations(self.positions, 2))),
            supports=frozenset(edges("supports")),
        )

    def _post(
        self,
        kind: str,
        text: str,
        reply: ParsedReply[Any],
        links: tuple[Link, ...],
        base: float,
        evidence: Sequence[Evidence] = (),
    ) -> Thought:
        # Saying a thing again adds no weight, whatever it is aimed at this time.
        for post in self.posts:
            if (post.kind == kind or links) and alike(post.text, text):
                return post
        fields = {"links": links, "evidence": evidence, "data": {"base": base}}
        fields |= {"model": reply.model, "calls": reply.calls}
        self.posts.append(self._ctx.add(self._problem, kind, text, **fields))
        return self.posts[-1]

    def _weigh(self, text: str, grounds: str) -> tuple[float, list[Evidence]]:
        """Return the base score, which is higher for a real quote or a right calculation."""
        if arithmetic.mistakes(f"{text}\n{grounds}"):
            return _FALSE, []
        # A calculation bears on the matter only if it works with one of the matter's numbers.
        given = set(arithmetic.numbers(" ".join(self._sources.values())))
        claimed = arithmetic.equations(grounds)
        if sums := [s for s in claimed if given.intersection(arithmetic.numbers(s.text))]:
            return _CHECKED, [Evidence(kind="probe", source=s.text, text="holds") for s in sums]
        quote = " ".join(grounds.strip("\"'`“” .").split())
        for source, whole in self._sources.items():
            flat = " ".join(whole.casefold().split())
            if len(quote) >= _SHORTEST_QUOTE and quote.casefold() in flat:
                return _CHECKED, [Evidence(kind="citation", source=source, text=quote)]
        return _UNCHECKED if quote else _BARE, []
