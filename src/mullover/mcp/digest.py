"""A result, cut to the size that a client accepts. What is left out can be read in pages."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, Literal

from mullover.core.result import Result
from mullover.core.text import headline
from mullover.report import answers
from mullover.report.findings import Findings
from mullover.report.next_steps import next_steps

Part = Literal["answer", "patch", "doubts", "evidence", "checks", "thoughts", "details"]

# A client cuts a result at 40,000 characters. The protocol carries ours twice, once escaped again.
_RESULT, _PAGE = 39_500, 11_000
_ANSWER_BESIDE_A_PATCH = 4_000
_MOST_DOUBTS, _MOST_TESTS, _MOST_NOTES = 5, 10, 4


def digest(result: Result, *, running: bool) -> dict[str, Any]:
    """Return the result in the order of every report, with as much of the answer as fits."""
    usage = result.usage.model_dump(exclude={"by_model", "estimated"})
    if running:
        advice = "Call wait with this run_id, or cancel."
        return {"run_id": result.run_id, "status": "running", "usage": usage, "next": advice}
    findings, answer = Findings(result), answers.readable(result) or result.answer or ""
    doubts = [
        {
            "kind": _truncated(doubt.kind, 50),
            "text": _truncated(doubt.text, 300),
            "evidence": _truncated(doubt.evidence, 600),
        }
        for doubt in result.doubts[:_MOST_DOUBTS]
    ]
    tests, untested = findings.fixed, findings.untested
    fields = {
        "run_id": result.run_id,
        "status": result.stop_reason,
        "verification": result.verification,
        "verdict": _truncated(findings.verdict, 400),
        "doubts": doubts,
        "answer": None,
        "final": result.final and _truncated(result.final, 200),
        "patch": None,
        "fixed_tests": [_truncated(test, 200) for test in tests[:_MOST_TESTS]],
        "untested": _notes(untested),
        "error": result.error and _truncated(result.error.message, 1000),
        "warnings": _notes(result.warnings),
        "usage": usage,
    }
    cuts = [
        *["The doubts are cut short: read them."] * (doubts != [dict(d) for d in result.doubts]),
        *["Some tests or untested parts are left out: read details."]
        * (len(tests) > _MOST_TESTS or len(untested) > _MOST_NOTES),
    ]
    steps = _next_steps(findings)

    def holding(length: int, patch: str | None) -> dict[str, Any]:
        advice = [
            *["The answer is cut short: read the rest."] * (length < len(answer)),
            *["The patch is too long to show: read it."] * (patch != result.patch),
            *cuts,
            *steps,
        ]
        shown = {"answer": answer[:length] or None, "patch": patch}
        return fields | shown | {"next": " ".join(advice)}

    # Half of a patch is worse than none.
    fits = _size(holding(_ANSWER_BESIDE_A_PATCH, result.patch)) <= _RESULT
    patch = result.patch if fits else None
    if _size(whole := holding(len(answer), patch)) <= _RESULT:
        return whole
    lengths = range(min(len(answer), _RESULT))
    fitting = bisect_right(lengths, _RESULT, key=lambda length: _size(holding(length, patch)))
    return holding(max(fitting - 1, 0), patch)


def _next_steps(findings: Findings) -> list[str]:
    result = findings.result
    if findings.is_review:
        return list(map(str, next_steps(findings)))
    steps = ["Nothing was changed."] * bool(result.patch)
    if result.doubts:
        steps.append("Read the doubts before you apply the patch with git apply.")
    elif result.patch and findings.is_rejected:
        steps.append("The patch is not verified.")
    elif result.patch:
        steps.append("Review the patch, and apply it with git apply.")
    if result.stop_reason != "finished":
        steps.append("To go on, call resume.")
    elif findings.takes_hint and (result.doubts or findings.is_rejected):
        steps.append("To go on, call resume with a hint.")
    return steps


def page(result: Result, part: Part, offset: int) -> dict[str, Any]:
    value = json.loads(result.to_json())[part] or ""
    whole = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = _truncated(whole[offset:], _PAGE)
    end = offset + len(text)
    return {"text": text, "next_offset": end if end < len(whole) else None}


def _size(fields: dict[str, Any]) -> int:
    """Return the characters that a result takes: once as an object, and once as indented text."""
    as_text = json.dumps(fields, indent=2, ensure_ascii=False)
    return len(json.dumps(fields)) + len(json.dumps(as_text))


def _notes(sentences: Sequence[str]) -> list[str]:
    return [_truncated(headline(sentence, 200), 250) for sentence in sentences[:_MOST_NOTES]]


def _truncated(text: str, limit: int) -> str:
    """Return the text's start, cut to at most `limit` characters once escaped as JSON."""
    text = text[:limit]
    while (size := len(json.dumps(text)) - 2) > limit:
        text = text[: len(text) * limit // size]
    return text
