"""One file's change, as lines and as syntax."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import TYPE_CHECKING

from mullover.verification.audit.syntax import Source, surplus

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class SourceChange:
    """A text file before and after. It is empty where it does not exist."""

    path: str
    old: Source
    new: Source

    @cached_property
    def spans(self) -> list[tuple[slice, slice]]:
        """Each run of changed lines, in the old file and in the new."""
        old, new = self.old.lines, self.new.lines
        # The matcher takes quadratic time, so it gets only the part between the equal ends.
        head = _equal_start(old, new)
        tail = _equal_start(old[head:][::-1], new[head:][::-1])
        matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
        return [
            (slice(head + was, head + was_end), slice(head + now, head + now_end))
            for tag, was, was_end, now, now_end in matcher.get_opcodes()
            if tag != "equal"
        ]

    @cached_property
    def added(self) -> "list[Node]":
        """The nodes that are new, and not just moved or indented."""
        return surplus(self._touched[1], self._touched[0])

    @cached_property
    def removed(self) -> "list[Node]":
        return surplus(*self._touched)

    @cached_property
    def added_lines(self) -> list[str]:
        return [line for _, span in self.spans for line in self.new.lines[span]]

    @cached_property
    def edited_functions(self) -> "list[tuple[str, Node, Node]]":
        """Each function that is on both sides and differs: its name, and both forms."""
        old, new = self.old.functions, self.new.functions
        shared = (name for name in old if name in new)
        return [(name, old[name], new[name]) for name in shared if old[name].text != new[name].text]

    @cached_property
    def _touched(self) -> "tuple[list[Node], list[Node]]":
        before, after = [old for old, _ in self.spans], [new for _, new in self.spans]
        return self.old.on_lines(before), self.new.on_lines(after)


def _equal_start(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (was, now) in pairs if was != now), min(len(old), len(new)))
