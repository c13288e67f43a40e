"""A debate's board: the positions, and the arguments for and against them with their grounds."""

from itertools import permutations
from typing import Annotated, Any, Literal

from mullover.context import Context
from mullover.context.output import Reply, Text, sentence
from mullover.core.thought import Evidence, Link, Thought
from mullover.runtime.pool import ParsedReply
from mullover.tasks.templates import prompts_beside
from mullover.techniques.debate.argumentation import ArgumentGraph, Edge
from mullover.techniques.debate.evidence import Grounds, check
from mullover.techniques.debate.wording import alike, same_option

Relation = Literal["supports", "refutes"]

_POSITION = 0.5
_prompt = prompts_beside(__file__)


class Point(Reply):
    argument: Annotated[Text, sentence(240)] = ""
    evidence: Annotated[Text, sentence(120)] = ""


class Board:
    def __init__(self, ctx: Context, problem: Thought) -> None:
        self._ctx, self.problem = ctx, problem
        self.posts: list[Thought] = []
        """The positions, and then the arguments. Models know each by its place here, from 1."""
        self.questions: list[str] = []
        """What the decision turns on."""
        self.first_answer = ""
        """What the judge would say with no debate. Only the judge sees it."""
        self.grounds: dict[str, Grounds] = {}
        self._merged: dict[str, Thought] = {}
        localization = ctx.job.failure.localization
        shown = [*localization.files, *localization.tests, *localization.suspects]
        self._sources = {
            "the problem": ctx.trajectory(problem).problem,
            "the conversation": "\n".join(turn.content for turn in ctx.job.requirements.history),
            "the check": localization.failure,
        }
        self._sources |= {f"{code.path}:{code.start}": code.text for code in shown}

    def __str__(self) -> str:
        numbers = {post.id: number for number, post in enumerate(self.posts, 1)}
        shown = {"posts": self.posts, "grounds": self.grounds, "questions": self.questions}
        return _prompt("board", numbers=numbers, first_answer=self.first_answer, **shown)

    @property
    def positions(self) -> list[Thought]:
        return [post for post in self._distinct if not post.links]

    def numbered(self, number: str) -> Thought | None:
        """Return the post that a model means by this number."""
        return {str(n): post for n, post in enumerate(self.posts, 1)}.get(number.strip("#.[] "))

    def position(self, number: str) -> Thought | None:
        """Return the position of this number, or the one that it was merged into."""
        post = self.numbered(number)
        return self._original(post) if post and not post.links else None

    def evidence(self, argument: Thought) -> tuple[Evidence, ...]:
        return self.grounds[argument.id].counted

    def add_position(self, text: str, reply: ParsedReply[Any]) -> None:
        if text and not any(same_option(post.text, text) for post in self.positions):
            self._add("position", text, reply)

    def add_argument(
        self, target: Thought, relation: Relation, point: Point, reply: ParsedReply[Any]
    ) -> None:
        # Saying a thing again adds no weight, whatever it is aimed at this time.
        if point.argument and not any(alike(post.text, point.argument) for post in self.posts):
            grounds = check(point.argument, point.evidence, self._sources)
            links = (Link(relation=relation, target=target.id),)
            post = self._add("argument", point.argument, reply, links, grounds.confirmed)
            self.grounds[post.id] = grounds

    def merge(self, first: Thought, second: Thought) -> None:
        """Let the earlier of two posts that mean the same stand for both."""
        kept, repeat = sorted(map(self._original, (first, second)), key=self.posts.index)
        if kept != repeat and kept.kind == repeat.kind:
            self._merged[repeat.id] = kept

    def graph(self) -> ArgumentGraph:
        posts = {post.id: post for post in self.posts}

        def edges(relation: Relation) -> frozenset[Edge]:
            every = (
                (self._original(post).id, self._original(posts[link.target]).id)
                for post in self.posts
                for link in post.links
                if link.relation == relation
            )
            return frozenset((source, target) for source, target in every if source != target)

        return ArgumentGraph(
            base={p.id: self.grounds[p.id].base if p.links else _POSITION for p in self._distinct},
            attacks=edges("refutes").union(permutations((p.id for p in self.positions), 2)),
            supports=edges("supports"),
        )

    @property
    def _distinct(self) -> list[Thought]:
        return [post for post in self.posts if post.id not in self._merged]

    def _original(self, post: Thought) -> Thought:
        return self._original(self._merged[post.id]) if post.id in self._merged else post

    def _add(
        self,
        kind: str,
        text: str,
        reply: ParsedReply[Any],
        links: tuple[Link, ...] = (),
        evidence: tuple[Evidence, ...] = (),
    ) -> Thought:
        fields = {"links": links, "evidence": evidence, "model": reply.model, "calls": reply.calls}
        self.posts.append(self._ctx.add(self.problem, kind, text, **fields))
        return self.posts[-1]
