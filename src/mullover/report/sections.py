"""The report on a run: its sections, in the one order that every view follows.

After the verdict come the doubts, the cause, the patch, the evidence, what was not tested, the
cost and the next step. A view only decides how each kind of block looks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mullover.core.check import CheckRun, Doubt
from mullover.core.result import Result
from mullover.core.thought import Evidence
from mullover.report import answers, plain
from mullover.report.findings import Findings
from mullover.report.next_steps import NextStep, next_steps

_MOST_TESTS = 10


@dataclass(frozen=True)
class Sentence:
    text: str


@dataclass(frozen=True)
class Prose:
    """A model's text, which may be Markdown."""

    text: str


@dataclass(frozen=True)
class Items:
    lead: str
    items: Sequence[str]
    are_names: bool = False
    left_out: int = 0


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Patch:
    text: str


@dataclass(frozen=True)
class Check:
    label: str
    run: CheckRun
    note: str

    @property
    def text(self) -> str:
        return f"{self.label}: {plain.check_run(self.run)}{f'. {self.note}' * bool(self.note)}"


Block = Sentence | Prose | Items | Code | Patch | Check | Doubt | NextStep


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


def sections(findings: Findings) -> list[Section]:
    """Return the sections that follow the verdict. None is empty."""
    result = findings.result
    lead, *notes = _explanation(findings)
    culprit = [Sentence(text)] if (text := plain.culprit(result)) else []
    every = [
        Section("doubts", "Doubts", result.doubts),
        Section(lead.name, lead.title, [*lead.blocks, *culprit]),
        Section("patch", _patch_title(findings), [Patch(result.patch)] if result.patch else []),
        Section("evidence", "Evidence", [*_tests(findings), *_evidence(result)]),
        Section("untested", "Not tested", _listed("", findings.untested)),
        *notes,
        Section("warnings", "Warnings", _listed("", result.warnings)),
        Section("cost", "Cost", [Sentence(plain.cost(result.usage))]),
        Section("next", "Next step", next_steps(findings)),
    ]
    return [section for section in every if section.blocks]


def _explanation(findings: Findings) -> list[Section]:
    """Return the answer. Only its first part may stand before a patch; the rest are notes."""
    result = findings.result
    text = "" if findings.is_review else answers.readable(result)
    if not (text and result.patch):
        return [Section("answer", "", [Prose(text)] if text else [])]
    return [
        Section("notes" if number else "cause", title, [Prose(body)])
        for number, (title, body) in enumerate(answers.parts(text))
    ]


def _patch_title(findings: Findings) -> str:
    is_unfinished = findings.result.stop_reason != "finished" and not findings.passes
    return "Patch (not verified)" if findings.is_rejected or is_unfinished else "Patch"


def _tests(findings: Findings) -> Iterator[Block]:
    result = findings.result
    if own := result.details.get("reproduction"):
        yield Sentence(f"A model wrote the test {own['path']}.")
    for lead, tests in (
        ("Failing before the patch, and passing with it:", findings.fixed),
        ("Still failing:", findings.unfixed),
        ("Broken by the patch:", findings.broken),
    ):
        if tests:
            yield Items(lead, tests[:_MOST_TESTS], True, len(tests[_MOST_TESTS:]))
    if findings.is_review and findings.passes and not findings.fixed:
        yield Sentence("No test was seen to fail without the patch, so none shows what it changes.")
    if findings.is_about_code:
        yield from (Check(*run) for run in findings.runs)
    yield from _listed("The audit:", findings.tried)


def _evidence(result: Result) -> Iterator[Block]:
    shown = [item for item in result.evidence if not _is_in_patch(item, result.patch or "")]
    yield from (Code(plain.evidence(item)) for item in shown if item.kind != "citation")
    if cited := [plain.evidence(item) for item in shown if item.kind == "citation"]:
        yield Items("In the code as it was:" if result.patch else "", cited, are_names=True)


def _is_in_patch(item: Evidence, patch: str) -> bool:
    return item.kind == "test" and item.source in plain.changed_files(patch)


def _listed(lead: str, items: Sequence[str]) -> list[Block]:
    return [Items(lead, items)] if items else []
