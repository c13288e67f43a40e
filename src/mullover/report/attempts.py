"""A run's attempts as conversations: what was read, run and changed, and what the check said."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mullover.core.text import count
from mullover.core.thought import PROBLEM_KINDS, Thought, verdict_of
from mullover.report import plain
from mullover.report.answers import FILLER
from mullover.report.findings import with_broken
from mullover.report.thought_tree import ThoughtTree

_VERBS = {
    "read": "Read",
    "grep": "Searched",
    "run": "Ran",
    "edit": "Changed",
    "move": "Moved",
    "reproduce": "Wrote test",
    "think": "Noted",
    "give_up": "Gave up",
}


class Turn(NamedTuple):
    thought: str
    verb: str
    text: str
    detail: str = ""
    """The output, or the lines that were changed."""


class Conversation(NamedTuple):
    title: str
    turns: list[Turn]
    is_chosen: bool


def conversations(tree: ThoughtTree) -> list[Conversation]:
    """Return each branch from a problem in which code was changed or checked, oldest first."""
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
    is_patch = "verdict" in thought.data or thought.action in _VERBS.keys() - {"think"}
    return bool(thought.snapshot) and is_patch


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
    for thought in branch:
        is_call = thought.kind == "action" and "arguments" in thought.data
        words = thought.data.get("why", "") if is_call else thought.text
        is_new = words not in said and not FILLER.fullmatch(words)
        if words and is_new and not thought.data.get("gave_up"):
            said.add(words)
            yield Turn(thought.id, "Said" if is_call else thought.kind.capitalize(), words)
        if is_call:
            yield _call(thought)
        if verdict := verdict_of(thought):
            outcome = "Passed" if verdict.verified else "Failed"
            text = f"{outcome}: {with_broken(verdict.reason, verdict)}"
            yield Turn(thought.id, "Check", text, verdict.feedback)
            for doubt in verdict.audit.doubts if verdict.audit else ():
                yield Turn(thought.id, "Doubt", doubt.text, doubt.evidence)


def _call(thought: Thought) -> Turn:
    tool, data = thought.action or "", thought.data
    arguments = data["arguments"] if isinstance(data["arguments"], dict) else {}
    subject, detail = plain.subject(thought), str(data.get("observation", ""))
    if data.get("failed") or tool not in _VERBS:
        return Turn(
            thought.id, "Tried" if data.get("failed") else "Called", plain.caption(thought), detail
        )
    if tool == "edit":
        sides = (("-", arguments.get("search", "")), ("+", arguments.get("replace", "")))
        detail = "\n".join(sign + line for sign, text in sides for line in str(text).splitlines())
    elif tool == "move":
        destination = arguments.get("to")
        verb, text = (
            ("Moved", f"{subject} to {destination}") if destination else ("Deleted", subject)
        )
        return Turn(thought.id, verb, text)
    elif tool == "reproduce":
        detail = str(arguments.get("content", ""))
    return Turn(thought.id, _VERBS[tool], subject, "" if tool in ("think", "give_up") else detail)
