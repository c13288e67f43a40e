"""An approximate call graph, built by matching names, and followed from the failing tests."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from posixpath import basename

from mullover.core.excerpt import Excerpt
from mullover.localization.codebase import Codebase, Place, is_searchable
from mullover.localization.lexical import code_lines, identifiers

_HOP_DECAY = 0.75
_MIN_WEIGHT = 0.02
_MAX_VISITS = 300
_SEARCHES = 4
_USE = re.compile(r"(\.|::|->)?(?<!\w)([^\W\d]\w*)")
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "constructor", "initialize", "new")


def place_of(excerpt: Excerpt) -> Place:
    return Place(excerpt.path, excerpt.start)


class CallGraph:
    """Scores code by proximity to an origin: 1 there, less with each hop or ambiguous name."""

    def __init__(self, code: Codebase, is_test: Callable[[str], bool]) -> None:
        self._code, self._is_test = code, is_test
        self._named = cache(code.named)
        self._mentions = cache(lambda path: frozenset(identifiers(code.texts[path])))
        self._links: dict[tuple[Place, int], list[tuple[Excerpt, float, int]]] = {}
        self._searches = _SEARCHES

    def proximity(self, origins: Iterable[tuple[Excerpt, float]]) -> dict[Place, float]:
        """Return each reachable definition's score. An origin failed at its first hot line."""
        scores: dict[Place, float] = {}
        queue = [(-weight, at, origin) for at, (origin, weight) in enumerate(origins)]
        heapq.heapify(queue)
        pushed = len(queue)
        while queue and len(scores) < _MAX_VISITS:
            negated, _, caller = heapq.heappop(queue)
            if place_of(caller) in scores:
                continue
            scores[place_of(caller)] = -negated
            for callee, strength, line in self.links(caller):
                weight = -negated * strength * _relevance(caller, line)
                # A fixture or a helper is still the test.
                weight *= 0.95 if self._is_test(caller.path) else _HOP_DECAY
                if weight >= _MIN_WEIGHT and place_of(callee) not in scores:
                    heapq.heappush(queue, (-weight, pushed := pushed + 1, callee))
        return scores

    def links(self, caller: Excerpt) -> list[tuple[Excerpt, float, int]]:
        """Return what a definition may use, each with a confidence and the line of the use."""
        key = place_of(caller), caller.end
        if key not in self._links:
            self._links[key] = [*self._uses(caller), *self._members(caller), *self._data(caller)]
        return self._links[key]

    def _uses(self, caller: Excerpt) -> Iterator[tuple[Excerpt, float, int]]:
        lines = code_lines(caller.model_copy(update={"body": 0}))
        uses = [(at, dot, name) for at, line in lines.items() for dot, name in _USE.findall(line)]
        if self._searches and self._code.read_further(name for _, _, name in uses):
            self._searches -= 1
            self._named.cache_clear()
        for number, dot, name in dict.fromkeys(uses):
            options = [found for found in self._named(name) if place_of(found) != place_of(caller)]
            likelihoods = [self._likelihood(caller, option, dotted=bool(dot)) for option in options]
            for option, chance in zip(options, likelihoods, strict=True):
                if chance:
                    yield option, chance * (chance / sum(likelihoods)) ** 0.5, number

    def _likelihood(self, caller: Excerpt, callee: Excerpt, *, dotted: bool) -> float:
        """Estimate, without types, how likely it is that the name refers to this definition."""
        owner = callee.name.rpartition(".")[0]
        if callee.path == caller.path and owner in ("", caller.name.rpartition(".")[0]):
            return 1 if dotted or not owner or not callee.path.endswith(".py") else 0.2
        if self._is_test(callee.path) and not self._is_test(caller.path):
            return 0
        mentions = self._mentions(caller.path)
        if owner:
            known = owner.rpartition(".")[2] in mentions
            return (0.9 if known else 0.6) * (1 if dotted else 0.1)
        if basename(callee.path).partition(".")[0] in mentions:
            return 1
        return 0.3 if self._is_test(callee.path) and "conftest" not in callee.path else 0.8

    def _members(self, caller: Excerpt) -> Iterator[tuple[Excerpt, float, int]]:
        """Yield a class's methods, since using it calls some that are never named."""
        for member in self._code.outline(caller.path) if caller.name and not caller.body else ():
            owner, _, name = member.name.rpartition(".")
            if owner == caller.name and not self._is_test(caller.path):
                if name in _CONSTRUCTORS or name == owner:
                    yield member, 1 / _HOP_DECAY, caller.start
                else:
                    yield member, 0.6 if name.startswith("__") else 0.2, caller.start

    def _data(self, caller: Excerpt) -> Iterator[tuple[Excerpt, float, int]]:
        """Yield the settings and tables that the code opens by name."""
        for number, line in enumerate(caller.lines, caller.start):
            for name in re.findall(
                r"""["']([\w./-]+\.(?:json|ya?ml|toml|ini|cfg|csv))["']""", line
            ):
                path = self._code.resolve(name)
                if path and not is_searchable(path):
                    yield from ((part, 0.6, number) for part in self._code.outline(path)[:5])


def _relevance(caller: Excerpt, line: int) -> float:
    if not caller.hot_lines or line == caller.hot_lines[0]:
        return 1
    # Lines just after the failing one may be the rest of its statement; later ones never ran.
    return 0.8 if line < caller.hot_lines[0] + 3 else 0.3
