"""Following names from the failing test, through the definitions that use them."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from posixpath import basename

from mullover.core.excerpt import Excerpt
from mullover.localization.codebase import Codebase, Place, is_searchable
from mullover.localization.lexical import code_lines, identifiers

_HOP = 0.75
_FAINTEST = 0.02
_MAX_VISITS = 300
_SEARCHES = 4
_USE = re.compile(r"(\.|::|->)?(?<!\w)([^\W\d]\w*)")
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "constructor", "initialize", "new")


def place_of(excerpt: Excerpt) -> Place:
    return Place(excerpt.path, excerpt.start)


class CallGraph:
    """How strongly code is tied to a starting point: 1 there, and less with each hop or doubt."""

    def __init__(self, code: Codebase, is_test: Callable[[str], bool]) -> None:
        self._code, self._is_test = code, is_test
        self._named = cache(code.named)
        self._mentions = cache(lambda path: frozenset(identifiers(code.texts[path])))
        self._links: dict[tuple[Place, int], list[tuple[Excerpt, float, int]]] = {}
        self._searches = _SEARCHES

    def spread(self, origins: Iterable[tuple[Excerpt, float]]) -> dict[Place, float]:
        """An origin's first hot line, if it has one, is where it failed."""
        reached: dict[Place, float] = {}
        queue = [(-weight, at, origin) for at, (origin, weight) in enumerate(origins)]
        heapq.heapify(queue)
        pushed = len(queue)
        while queue and len(reached) < _MAX_VISITS:
            negated, _, user = heapq.heappop(queue)
            if place_of(user) in reached:
                continue
            reached[place_of(user)] = -negated
            for used, strength, line in self.links(user):
                weight = -negated * strength * _relevance(user, line)
                # A fixture or a helper is still the test.
                weight *= 0.95 if self._is_test(user.path) else _HOP
                if weight >= _FAINTEST and place_of(used) not in reached:
                    heapq.heappush(queue, (-weight, pushed := pushed + 1, used))
        return reached

    def links(self, user: Excerpt) -> list[tuple[Excerpt, float, int]]:
        """What a definition may use, how surely, and on which line."""
        key = place_of(user), user.end
        if key not in self._links:
            self._links[key] = [*self._uses(user), *self._members(user), *self._data(user)]
        return self._links[key]

    def _uses(self, user: Excerpt) -> Iterator[tuple[Excerpt, float, int]]:
        lines = code_lines(user.model_copy(update={"body": 0}))
        uses = [(at, dot, name) for at, line in lines.items() for dot, name in _USE.findall(line)]
        if self._searches and self._code.read_further(name for _, _, name in uses):
            self._searches -= 1
            self._named.cache_clear()
        for number, dot, name in dict.fromkeys(uses):
            options = [found for found in self._named(name) if place_of(found) != place_of(user)]
            odds = [self._odds(user, option, dotted=bool(dot)) for option in options]
            for option, chance in zip(options, odds, strict=True):
                if chance:
                    yield option, chance * (chance / sum(odds)) ** 0.5, number

    def _odds(self, user: Excerpt, used: Excerpt, *, dotted: bool) -> float:
        """With no types to go by: is this the thing of that name that is meant?"""
        owner = used.name.rpartition(".")[0]
        if used.path == user.path and owner in ("", user.name.rpartition(".")[0]):
            return 1 if dotted or not owner or not used.path.endswith(".py") else 0.2
        if self._is_test(used.path) and not self._is_test(user.path):
            return 0
        mentions = self._mentions(user.path)
        if owner:
            known = owner.rpartition(".")[2] in mentions
            return (0.9 if known else 0.6) * (1 if dotted else 0.1)
        if basename(used.path).partition(".")[0] in mentions:
            return 1
        return 0.3 if self._is_test(used.path) and "conftest" not in used.path else 0.8

    def _members(self, user: Excerpt) -> Iterator[tuple[Excerpt, float, int]]:
        """Using a class calls methods that are never named."""
        for member in self._code.outline(user.path) if user.name and not user.body else ():
            owner, _, name = member.name.rpartition(".")
            if owner == user.name and not self._is_test(user.path):
                if name in _CONSTRUCTORS or name == owner:
                    yield member, 1 / _HOP, user.start
                else:
                    yield member, 0.6 if name.startswith("__") else 0.2, user.start

    def _data(self, user: Excerpt) -> Iterator[tuple[Excerpt, float, int]]:
        """Settings and tables that the code opens by name."""
        for number, line in enumerate(user.lines, user.start):
            for name in re.findall(
                r"""["']([\w./-]+\.(?:json|ya?ml|toml|ini|cfg|csv))["']""", line
            ):
                path = self._code.resolve(name)
                if path and not is_searchable(path):
                    yield from ((part, 0.6, number) for part in self._code.outline(path)[:5])


def _relevance(user: Excerpt, line: int) -> float:
    if not user.hot_lines or line == user.hot_lines[0]:
        return 1
    # Lines just after the failing one may be the rest of its statement; later ones never ran.
    return 0.8 if line < user.hot_lines[0] + 3 else 0.3
