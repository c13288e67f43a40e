"""A result, cut to the size that a client accepts. What is left out can be read in pages."""

import json
from typing import Any, Literal

from mullover.core.result import Result
from mullover.core.text import headline

Part = Literal["answer", "patch", "evidence", "checks", "thoughts", "details"]

# A client cuts a result at 40,000 characters. The protocol carries ours twice, once escaped again.
_ANSWER, _PATCH, _PAGE = 4_000, 6_000, 11_000


def digest(result: Result, *, running: bool) -> dict[str, Any]:
    answer, patch = result.answer or "", result.patch or ""
    shown, whole_patch = _truncated(answer, _ANSWER), _truncated(patch, _PATCH) == patch
    usage = result.usage.model_dump(exclude={"by_model", "estimated"})
    if running:
        advice = "Call wait with this run_id, or cancel."
        return {"run_id": result.run_id, "status": "running", "usage": usage, "next": advice}
    advice = " ".join(
        [
            *["The answer is cut short: read the rest."] * (shown != answer),
            *["The patch is too long to show: read it."] * (not whole_patch),
            *["Nothing was changed. Review the patch, and apply it with git apply."] * bool(patch),
            *["To go on, call resume."] * (result.stop_reason != "finished"),
        ]
    )
    return {
        "run_id": result.run_id,
        "status": result.stop_reason,
        "answer": shown or None,
        "final": result.final and _truncated(result.final, 200),
        "patch": result.patch if whole_patch else None,  # half of a patch is worse than none
        "verification": result.verification,
        "error": result.error and _truncated(result.error.message, 1000),
        "warnings": [_truncated(headline(warning, 200), 250) for warning in result.warnings[:4]],
        "usage": usage,
        "next": advice,
    }


def page(result: Result, part: Part, offset: int) -> dict[str, Any]:
    value = json.loads(result.to_json())[part] or ""
    whole = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = _truncated(whole[offset:], _PAGE)
    end = offset + len(text)
    return {"text": text, "next_offset": end if end < len(whole) else None}


def _truncated(text: str, limit: int) -> str:
    """Return the text's start, cut to at most `limit` characters once escaped as JSON."""
    text = text[:limit]
    while (size := len(json.dumps(text)) - 2) > limit:
        text = text[: len(text) * limit // size]
    return text
