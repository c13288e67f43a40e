"""A run's attempts as conversations: what was read, run and changed, and what the check said."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mullover.core.text import count
from mullover.core.thought import PROBLEM_KINDS, Thought, verdict_of
from mullover.report import plain
from mullover.report.answers import FILLER
from mullover.report.findings import Findings, reason_of

_LOOKS = {"read": "Read", "grep": "Searched", "run": "Ran"}
_ON_CODE = {*_LOOKS, "edit", "move", "reproduce", "give_up"}


class Turn(NamedTuple):
    thought: str
    verb: str
    text: str
    detail: str = ""
    """The output, or the lines that were changed."""
    is_prose: bool = False
    """Whether the text is a model's own words, which may be Markdown."""


class Conversation(NamedTuple):
    title: str
    turns: list[Turn]
    is_chosen: bool


def conversations(findings: Findings) -> list[Conversation]:
    """Return each branch from a problem that worked on the code, oldest first."""
    if findings.is_review:
        return []
    tree = findings.tree
    first_of: dict[str, str] = {}
    branches: dict[str, list[Thought]] = defaultdict(list)
    for thought, _ in tree.rows():
        if thought.kind not in PROBLEM_KINDS:
            first_of[thought.id] = first_of.get(tree.parent_of[thought.id] or "", thought.id)
            branches[first_of[thought.id]].append(thought)
    attempts = [branch for branch in branches.values() if any(map(_is_work_on_code, branch))]
    return [
        Conversation(
            _title(number, branch),
            list(_turns(branch)),
            any(thought.id in tree.path for thought in branch),
        )
        for number, branch in enumerate(attempts, 1)
    ]


def _is_work_on_code(thought: Thought) -> bool:
    return bool(thought.snapshot) and ("verdict" in thought.data or thought.action in _ON_CODE)


def _title(number: int, branch: list[Thought]) -> str:
    verdicts = list(filter(None, map(verdict_of, branch)))
    if passed := [verdict for verdict in verdicts if verdict.verified]:
        doubts = passed[-1].audit.doubts if passed[-1].audit else ()
        ending = f"passed, but with {count(len(doubts), 'doubt')}" if doubts else "passed"
    elif any(thought.data.get("gave_up") for thought in branch):
        ending = "gave up"
    else:
        ending = f"failed {count(len(verdicts), 'check')}" if verdicts else "not checked"
    models = ", ".join(dict.fromkeys(thought.model for thought in branch if thought.model))
    return f"Attempt {number}{f', by {models}' if models else ''}: {ending}"


def _turns(branch: list[Thought]) -> Iterator[Turn]:
    said: set[str] = set()
    has_calls = any(thought.action == "edit" for thought in branch)
    for thought in branch:
        is_call = thought.kind == "action" and "arguments" in thought.data
        words = thought.data.get("why", "") if is_call else thought.text
        is_new = words not in said and not FILLER.fullmatch(words)
        if words and is_new and not thought.data.get("gave_up"):
            said.add(words)
            verb = "Said" if is_call else thought.kind.capitalize()
            yield Turn(thought.id, verb, words, is_prose=True)
        if is_call:
            yield _call(thought)
        if verdict := verdict_of(thought):
            cited = [item.source for item in thought.evidence if item.kind == "citation"]
            if cited and not has_calls:  # the patch came in one reply
                yield Turn(thought.id, "Changed", ", ".join(cited))
            outcome = "Passed" if verdict.verified else "Failed"
            text = f"{outcome}: {reason_of(verdict)}"
            yield Turn(thought.id, "Check", text, verdict.feedback)
            for doubt in verdict.audit.doubts if verdict.audit else ():
                yield Turn(thought.id, "Doubt", doubt.text, doubt.evidence)


def _call(thought: Thought) -> Turn:
    tool, data = thought.action or "", thought.data
    arguments = data["arguments"] if isinstance(data["arguments"], dict) else {}
    subject, detail = plain.subject(thought), str(data.get("observation", ""))
    if data.get("failed"):
        return Turn(thought.id, "Tried", plain.caption(thought), detail)
    match tool:
        case "edit":
            sides = {"-": arguments.get("search", ""), "+": arguments.get("replace", "")}
            lines = (sign + line for sign, text in sides.items() for line in str(text).splitlines())
            return Turn(thought.id, "Changed", subject, "\n".join(lines))
        case "move" if destination := arguments.get("to"):
            return Turn(thought.id, "Moved", f"{subject} to {destination}")
        case "move":
            return Turn(thought.id, "Deleted", subject)
        case "reproduce":
            return Turn(thought.id, "Wrote test", subject, str(arguments.get("content", "")))
        case "think" | "give_up":
            return Turn(thought.id, "Noted" if tool == "think" else "Gave up", subject, "", True)
        case "read" | "grep" | "run":
            return Turn(thought.id, _LOOKS[tool], subject, detail)
    return Turn(thought.id, "Called", plain.caption(thought), detail)
