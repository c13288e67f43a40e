"""Finding the role of each column of a problem set: question, answer, check and so on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mullover.core.errors import suggest
from mullover.core.text import headline

_SYNONYMS = {
    "question": "problem prompt input query symptom q text problemstatement 질문 문제",
    "answer": (
        "expected target gold reference solution label output a groundtruth correct correctanswer "
        "rightanswer expectedanswer expectedoutput finalanswer goldanswer referenceanswer 정답 답"
    ),
    "repo": "repository project folder",
    "check": "command testcommand checkcommand",
    "setup": "",
    "confirm": "",
    "id": "name taskid problemid questionid instanceid uid",
}


@dataclass(frozen=True)
class Columns:
    named: Mapping[str, str] = field(default_factory=dict)
    """By role, the columns that the user named."""
    checked: bool = False
    """Whether `--check` gives a check for the problems that have none of their own."""

    def header_score(self, names: Sequence[str]) -> int:
        """Score a possible header: 1 for a question or repo column, 1 for an answer or check."""
        has = {role for role in _SYNONYMS if self._candidates(role, names)}
        return bool(has & {"question", "repo"}) + bool(has & {"answer", "check"})

    def find(self, names: Sequence[str]) -> dict[str, int]:
        """Map each role to its column's index. Raise `ValueError` if one is missing or unclear."""
        found = {role: self._candidates(role, names) for role in _SYNONYMS}
        if found["answer"] and not (found["check"] or self.checked):  # "project" is metadata here
            found["repo"] = [n for n in found["repo"] if _plain(names[n]).startswith("repo")]
        if found["answer"] and not found["repo"]:  # and so is "command"
            found["check"] = [n for n in found["check"] if _plain(names[n]) == "check"]
        for role, name in self.named.items():
            if not found[role]:
                raise ValueError(f"there is no column {name!r}. {suggest(name, names)}")
        for role in ("question", "answer"):
            if len(found[role]) > 1:
                ambiguous = " and ".join(repr(names[n]) for n in found[role])
                raise ValueError(f"{ambiguous} could each be the {role}. {_cure(role)}")
        lacks = {
            "question": not (found["question"] or found["repo"]),
            "answer": not (found["answer"] or found["check"] or self.checked),
        }
        for role in filter(lacks.get, lacks):
            there = headline(", ".join(filter(None, names)), 120)
            raise ValueError(f"there is no column {role!r} among: {there}. {_cure(role)}")
        return {role: places[0] for role, places in found.items() if places}

    def _candidates(self, role: str, names: Sequence[str]) -> list[int]:
        """Return the columns with the role's own name or, failing that, with a synonym."""
        taken = {_plain(name) for other, name in self.named.items() if other != role}
        ranks = [{role, f"{role}s"} - taken, set(_SYNONYMS[role].split()) - taken]
        if role in self.named:
            ranks = [{_plain(self.named[role])}]
        places = ([n for n, name in enumerate(names) if _plain(name) in rank] for rank in ranks)
        return next(filter(None, places), [])


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _cure(role: str) -> str:
    return f"Head one column {role!r}, or name it with --{role}-column."
