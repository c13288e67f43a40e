"""Code and output gathered for a model to read."""

import re

from mullover.core.frozen import Frozen

_MARGIN = re.compile(r"\s*(?:(?://+|#+|--|\*) ?)?")


class Excerpt(Frozen):
    """Whole lines of one file, usually a definition, verbatim but for LF line ends."""

    path: str
    start: int
    """The first line's number, from 1."""
    text: str
    name: str = ""
    """The definition's dotted name, such as 'Cart.total'."""
    body: int = 0
    """For a function, the number of its first line after the signature and docstring; else 0."""
    docstring: tuple[int, int] | None = None
    """The first and last line of a docstring inside it."""
    hot_lines: tuple[int, ...] = ()
    """The lines of code most likely to be at fault, likeliest first."""
    elided: bool = False
    """Whether a prompt shows only the opening of the docstring. `text` is still complete."""

    @property
    def lines(self) -> list[str]:
        # Not splitlines(), which also breaks at form feeds and would shift the numbers.
        return self.text.removesuffix("\n").split("\n")

    @property
    def end(self) -> int:
        return self.start + self.text.removesuffix("\n").count("\n")

    @property
    def shown(self) -> str:
        """The text as a prompt shows it."""
        if not (self.elided and self.docstring):
            return self.text
        lines = self.text.split("\n")
        first, last = (number - self.start for number in self.docstring)
        # The summary and the closing line stay, so that what is shown still parses.
        cut = first + (1 if re.search(r"\w\w", lines[first]) else 2)
        if cut >= last:
            return self.text
        margin = _MARGIN.match(lines[last - 1] or lines[last])
        return "\n".join([*lines[:cut], f"{margin[0] if margin else ''}[...]", *lines[last:]])

    @property
    def numbered(self) -> str:
        """The whole text, each line after its number."""
        return "\n".join(f"{number}|{line}" for number, line in enumerate(self.lines, self.start))

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.start <= line <= self.end

    def part(self, first: int, last: int) -> "Excerpt":
        """Return its lines between these numbers, as an excerpt with no `body`."""
        first, last = max(first, self.start), min(last, self.end)
        lines = self.lines[first - self.start : last - self.start + 1]
        return Excerpt(
            path=self.path,
            start=first,
            text="".join(f"{line}\n" for line in lines),
            name=self.name,
            hot_lines=tuple(line for line in self.hot_lines if first <= line <= last),
        )


class Observed(Frozen):
    """What a function took and returned in a failing test."""

    path: str
    line: int
    """The function's first line."""
    text: str


class Localization(Frozen):
    """The output, tests and code that bear on a failure, most relevant first."""

    failure: str = ""
    """The check's output, cut down to what explains the failure."""
    tests: tuple[Excerpt, ...] = ()
    suspects: tuple[Excerpt, ...] = ()
    """Definitions that a patch may change, likeliest first."""
    files: tuple[Excerpt, ...] = ()
    """Files that the user named."""
    observed: tuple[Observed, ...] = ()
    """Calls of the suspects, where the failing tests were traced."""
    pattern: tuple[Excerpt, ...] = ()
    """Where no test fails: the parts of one test file that make a short, nearby test run."""
