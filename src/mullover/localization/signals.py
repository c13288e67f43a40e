"""Collecting the signals of a fault: the failing tests, the traceback and the symptom."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from mullover.core.check import Baseline, CheckSpec
from mullover.core.excerpt import Excerpt
from mullover.localization import failure
from mullover.localization.codebase import Codebase, Place, is_searchable
from mullover.localization.lexical import PYTHON

_MOST_FAILURES = 8
_MOST_FRAMES = 30
_SHORT_SCRIPT = 1_500
_LONGEST_TEXT = 200_000
_CHAINED = re.compile("was the direct cause of the following|During handling of the above")


@dataclass
class Signals:
    symptom: str
    failure: str = ""
    test_ids: list[str] = field(default_factory=list)
    tests: list[Excerpt] = field(default_factory=list)
    """The failing tests. Each one's hot line is where it failed, if that is known."""
    frames: dict[Place, float] = field(default_factory=dict)
    """Lines of tracebacks outside the tests: 1 for the innermost, less further out."""
    files: list[str] = field(default_factory=list)
    """Other files that the symptom or the check names."""


def collect(
    code: Codebase,
    symptom: str,
    spec: CheckSpec | None,
    baseline: Baseline | None,
    is_test: Callable[[str], bool],
) -> Signals:
    signals = Signals(symptom[:_LONGEST_TEXT])
    reports = failure.reports(baseline) if baseline else {}
    signals.failure = failure.explain(reports)
    test_files = list(baseline.test_files) if baseline else []
    for test_id, report in [*list(reports.items())[:_MOST_FAILURES], ("", signals.symptom)]:
        places = list(dict.fromkeys(code.places(f"{test_id}\n{report[-_LONGEST_TEXT:]}")))
        in_tests = [place for place in places if is_test(place.path) and is_searchable(place.path)]
        if named := _test_named(code, test_id, [place.path for place in in_tests] or test_files):
            signals.tests.append(_failing_at(named, in_tests))
        else:
            signals.tests += _tests_at(code, in_tests)[: 1 if test_id else _MOST_FAILURES]
        signals.test_ids.append(test_id)
        # Where one exception led to another, the place of each is as telling.
        for traceback in _CHAINED.split(report[-_LONGEST_TEXT:])[:_MOST_FAILURES]:
            frames = dict.fromkeys(code.places(traceback))
            _add_frames(signals, [at for at in frames if at.line and not is_test(at.path)])
    named_files = [
        p.path for p in code.places(f"{signals.symptom}\n{spec.command if spec else ''}")
    ]
    scripts = [
        path for path in [*named_files, *test_files] if is_test(path) and is_searchable(path)
    ]
    signals.tests = _distinct(signals.tests or list(filter(None, map(code.whole, scripts[:2]))))
    signals.files = [path for path in dict.fromkeys(named_files) if not is_test(path)][
        :_MOST_FRAMES
    ]
    return signals


def _add_frames(signals: Signals, frames: list[Place]) -> None:
    if frames and frames[0].path.endswith(PYTHON):  # which alone prints the innermost last
        frames.reverse()
    for depth, frame in enumerate(frames[:_MOST_FRAMES]):
        signals.frames[frame] = max(1 / (1 + depth / 2), signals.frames.get(frame, 0))


def _test_named(code: Codebase, test_id: str, paths: list[str]) -> Excerpt | None:
    """Find a test's definition by the end of its id, where every runner puts the title."""
    wanted = {_plain(test_id), _plain(test_id.partition("[")[0]), _plain(test_id.partition("/")[0])}
    best, longest = None, 0
    for path in list(dict.fromkeys(paths))[:50] if test_id else ():
        for found in code.outline(path):
            for name in {_plain(found.name), _plain(found.name.rpartition(".")[2])}:
                if len(name) > longest and any(f" {w}".endswith(f" {name}") for w in wanted):
                    best, longest = found, len(name)
    return best


def _plain(name: str) -> str:
    return " ".join(re.findall(r"\w+", name))


def _tests_at(code: Codebase, places: list[Place]) -> list[Excerpt]:
    found = []
    for place in places:
        if place.line and (file := code.whole(place.path)) and file.holds(*place):
            holder = code.at(place)
            if not (holder and holder.body):  # a plain script, where the lines before matter
                short = len(file.text) <= _SHORT_SCRIPT
                holder = file if short else file.part(place.line - 15, place.line + 3)
            found.append(_failing_at(holder, [place]))
    return found


def _failing_at(test: Excerpt, places: list[Place]) -> Excerpt:
    lines = [place.line for place in places if test.holds(*place)]
    return test.model_copy(update={"hot_lines": tuple(lines[:1])})


def _distinct(tests: list[Excerpt]) -> list[Excerpt]:
    kept: list[Excerpt] = []
    for test in tests:
        line = test.hot_lines[0] if test.hot_lines else test.start
        if not any(other.holds(test.path, line) for other in kept):
            kept.append(test)
    return kept
