"""Ranking the suspects, and the lines within each, by a weighted sum of signals."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from mullover.core.excerpt import Excerpt
from mullover.localization.call_graph import CallGraph, place_of
from mullover.localization.codebase import Codebase, Place, is_searchable
from mullover.localization.lexical import code_lines, identifiers, words
from mullover.localization.measures import measure
from mullover.localization.signals import Signals
from mullover.localization.spectrum import Spectrum
from mullover.localization.twins import twins

MAX_SUSPECTS = 40
_FILES_BY_WORDS = 12
_MOST_WORDS = 60


class _Weights(NamedTuple):
    """What each signal, itself in [0, 1], adds to a definition's score."""

    spectrum: float = 4.0
    frame: float = 1.0
    call_graph: float = 1.0
    words: float = 1.0
    named: float = 0.5
    member: float = 0.0
    """Of a class that the symptom names."""
    complexity: float = 0.0
    length: float = 0.0
    """Not a term but an exponent: how far longer functions are the likelier to hold a fault."""


_FROM_A_FAILURE = _Weights()
_FOR_A_REFACTORING = _Weights(complexity=1.0)
# A symptom names the API that its author called, and the fault mostly lies in the code below.
_FROM_A_SYMPTOM = _Weights(call_graph=0.5, named=0.2, member=0.4, length=0.15)
_TWIN = 0.6
"""The share of suspicion that goes to a copy of suspicious code."""

_LOGIC = re.compile(r"[<>=!]=|\s[-+*/%<>]+=?\s|&&|\|\||\b(?:if|while|and|or|not|\d+)\b")
_ASSIGNED = re.compile(r"(\w+)[\w, ]* [-+*/|&]?= ")
_VALUE = re.compile(r"(?!(?:export )?type \w).*(?:=|\breturn\b|#define)")
# A call is tried only from the start of a word. From each character, a hex dump would take minutes.
_WRITTEN_AS_CODE = re.compile(
    r"`([\w.]+)|(?<![\w.])([\w.]++)\(|\b(\w+[._]\w[\w.]*|\w*[a-z][A-Z]\w*)"
)


class Ranking:
    """Ranks definitions by static signals, and by a spectrum where there is one."""

    def __init__(
        self,
        code: Codebase,
        signals: Signals,
        is_test: Callable[[str], bool],
        protected: Callable[[str], bool],
    ) -> None:
        self._code, self._signals = code, signals
        self._allowed = cache(lambda path: not protected(path) and not is_test(path))
        self._call_graph = CallGraph(code, is_test)
        self._terms = _terms(signals)
        code.read_further(identifiers(signals.symptom))
        self._named = self._named_in_symptom()
        self._proximity = self._by_call_graph()
        for path in self._files_by_words():
            code.outline(path)

    def suspects(self, spectrum: Spectrum, *, refactoring: bool = False) -> tuple[Excerpt, ...]:
        """Return the suspects, likeliest first. For a refactoring, complexity is a signal too."""
        traced = self._traced(spectrum)
        paths = sorted({place.path for place in spectrum}.union(self._code.consulted))
        self._code.read(paths)
        candidates = [
            found for path in filter(self._allowed, paths) for found in self._code.outline(path)
        ]
        if refactoring:  # A function that the user names is the one to refactor.
            named = [found for found in candidates if self._named.get(place_of(found), 0) > 0.5]
            candidates = named or candidates
        in_traceback = self._by_definition(self._signals.frames)
        overlap = self._overlap(candidates)

        has_failure = self._signals.tests or self._signals.frames or self._signals.failure
        weights = _FROM_A_FAILURE if has_failure else _FROM_A_SYMPTOM
        weights = _FOR_A_REFACTORING if refactoring else weights
        in_named_class = self._in_named_classes(candidates)

        def score(found: Excerpt) -> float:
            place = place_of(found)
            total = (
                weights.spectrum * traced.get(place, 0)
                + weights.frame * in_traceback.get(place, 0)
                + weights.call_graph * self._proximity.get(place, 0)
                + weights.words * overlap[place]
                + weights.named * self._named.get(place, 0)
                + weights.member * in_named_class.get(place, 0)
            )
            if weights.complexity:
                complexity = measure(found.path, found.text).complexity
                total += weights.complexity * min(complexity / 10, 1)
            subfolder_weight = 1 if self._code.in_subfolder(found.path) else 0.7
            prior = 1 if place in in_traceback else _prior(found, weights.length)
            return subfolder_weight * (total + 0.01) * prior

        candidates.sort(key=lambda found: (-score(found), self._code.distance(found.path)))
        return tuple(self._with_hot_lines(found, spectrum) for found in candidates[:MAX_SUSPECTS])

    def _named_in_symptom(self) -> dict[Place, float]:
        named = {
            place_of(found): 0.6
            for path in self._signals.files
            for found in self._code.outline(path)
        }
        as_code = ["".join(groups) for groups in _WRITTEN_AS_CODE.findall(self._signals.symptom)]
        as_prose = list(filter(words, identifiers(self._signals.symptom)))
        for names, weight in ((as_prose, 0.5), (as_code, 1)):
            for name in list(dict.fromkeys(names))[:_MOST_WORDS]:
                options = self._code.named(name) or self._code.named(name.rpartition(".")[2])
                for place in map(place_of, options):
                    named[place] = max(named.get(place, 0), weight / len(options) ** 0.5)
        return named

    def _in_named_classes(self, candidates: list[Excerpt]) -> dict[Place, float]:
        """Score the members of each class that the symptom names. A small class says more."""
        scores = {}
        for owner in candidates:
            if not owner.body and (weight := self._named.get(place_of(owner))):
                outline = self._code.outline(owner.path)
                members = [one for one in outline if one.name.startswith(f"{owner.name}.")]
                for member in members:
                    scores[place_of(member)] = weight * min(1, 5 / len(members)) ** 0.5
        return scores

    def _by_call_graph(self) -> dict[Place, float]:
        """Score by the call graph. Code that all the failing tests call counts most."""
        others = [
            (found.model_copy(update={"hot_lines": (frame.line,)}), weight)
            for frame, weight in self._signals.frames.items()
            if (found := self._code.at(frame))
        ]
        others += [(found, w) for at, w in self._named.items() if (found := self._code.at(at))]
        starts = [[(test, 1.0), *others] for test in self._signals.tests] or [others]
        total: dict[Place, float] = defaultdict(float)
        for origins in starts:
            for place, weight in self._call_graph.proximity(origins).items():
                total[place] += weight**0.25 / len(starts)
        return {place: mean**2 for place, mean in total.items()}

    def _files_by_words(self) -> list[str]:
        texts = {
            path: f"{path}\n{text}".lower()
            for path, text in self._code.texts.items()
            if is_searchable(path) and self._allowed(path)
        }
        scores = dict.fromkeys(texts, 0.0)
        for word, weight in self._terms.items():
            holders = [path for path, text in texts.items() if word in text]
            for path in holders:
                scores[path] += weight * _rarity(len(holders), len(texts))
        return sorted(texts, key=lambda p: (-scores[p], self._code.distance(p)))[:_FILES_BY_WORDS]

    def _overlap(self, candidates: list[Excerpt]) -> dict[Place, float]:
        """Score by shared words. Rare ones count more, as do those in the definition's name."""
        shared = [words(f"{c.path} {c.name} {c.text}") & self._terms.keys() for c in candidates]
        holders = Counter(word for found in shared for word in found)
        scores = {}
        for found, its_words in zip(candidates, shared, strict=True):
            own, outer = words(found.name.rpartition(".")[2]), words(f"{found.path} {found.name}")
            in_body = 0.5 / (1 + len(found.text) / 2000)
            scores[place_of(found)] = math.fsum(
                self._terms[word]
                * _rarity(holders[word], len(candidates))
                * (1.5 / len(own) ** 0.5 if word in own else 0.6 if word in outer else in_body)
                for word in its_words
            )
        best = max([*scores.values(), 1.0])
        return {place: score / best for place, score in scores.items()}

    def _traced(self, spectrum: Spectrum) -> dict[Place, float]:
        traced = self._by_definition(spectrum)
        best = max(traced.values(), default=1)
        traced = {place: score / best for place, score in traced.items()}

        def share(found: Excerpt, suspicion: float) -> None:
            traced[place_of(found)] = max(traced.get(place_of(found), 0), suspicion)

        hottest = sorted(traced.items(), key=lambda item: (-item[1], item[0]))
        for place, score in hottest[:10]:
            if not (suspect := self._code.at(place)):
                continue
            # No test runs a constant's line, so it shares the suspicion of the code that reads it.
            for callee, strength, line in self._call_graph.links(suspect):
                if not callee.body and (own := spectrum.get(Place(place.path, line))):
                    share(callee, 0.7 * strength * min(own / best, score))
            # A test stops at its first failure, so it may never reach a copy of the fault.
            for twin in twins(self._code, suspect, spectrum, self._allowed):
                share(twin, _TWIN * score)
        return traced

    def _by_definition(self, lines: dict[Place, float]) -> dict[Place, float]:
        best: dict[Place, float] = {}
        for line, score in lines.items():
            if self._allowed(line.path) and (found := self._code.at(line)):
                best[place_of(found)] = max(score, best.get(place_of(found), 0))
        return best

    def _with_hot_lines(self, found: Excerpt, spectrum: Spectrum) -> Excerpt:
        lines, source = code_lines(found), found.lines
        best = max((spectrum.get(Place(found.path, number), 0) for number in lines), default=0)

        traced = {n: spectrum.get(Place(found.path, n), 0) / (best or 1) for n in lines}
        # A branch may go the wrong way because of a value that was set earlier.
        hottest = {name for n in lines if traced[n] == 1 for name in identifiers(lines[n])}
        for number, line in lines.items():
            if traced[number] and (set_here := _ASSIGNED.match(line)) and set_here[1] in hottest:
                traced[number] = max(traced[number], 0.9)

        def score(number: int) -> float:
            place = Place(found.path, number)
            return (
                traced[number]
                + 0.4 * self._signals.frames.get(place, 0)
                + 0.08 * min(len(_LOGIC.findall(lines[number])), 3)
                + 0.04 * min(len(words(source[number - found.start]) & self._terms.keys()), 3)
            )

        return found.model_copy(update={"hot_lines": tuple(sorted(lines, key=score, reverse=True))})


def _terms(signals: Signals) -> dict[str, float]:
    """Return the words that describe the failure, each with the weight of its best source."""
    titles = " ".join([*signals.test_ids, *(test.name for test in signals.tests)])
    errors = " ".join(re.findall(r"^(?:E |\w*Error\b).*", signals.failure, re.MULTILINE))
    terms: dict[str, float] = {}
    for text, weight in ((signals.symptom, 1.0), (titles, 0.7), (errors, 0.3)):
        for word in sorted(words(text), key=lambda word: (-len(word), word))[:_MOST_WORDS]:
            terms.setdefault(word, weight)
    return terms


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + total / holders)


def _prior(found: Excerpt, exponent: float) -> float:
    """Return a weight for how much logic it holds. Imports and declarations hold little."""
    lines = list(code_lines(found).values())
    if not found.body:
        weight = 0.8 if found.name and any(map(_VALUE.match, lines)) else 0.3
        return float(weight * 0.05**exponent)
    logic = min(sum(len(_LOGIC.findall(line)) for line in lines), 4) / 4
    return float((0.85 + 0.15 * logic) * (min(len(lines), 40) / 10) ** exponent)
