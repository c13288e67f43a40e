"""Code and output gathered for a model to read."""

from mullover.core.frozen import Frozen


class Excerpt(Frozen):
    """Whole lines of one file, usually a definition, exactly as they stand, but with LF ends."""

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

    @property
    def lines(self) -> list[str]:
        # Not splitlines(), which also breaks at form feeds and would shift the numbers.
        return self.text.removesuffix("\n").split("\n")

    @property
    def end(self) -> int:
        return self.start + len(self.lines) - 1


class Findings(Frozen):
    """All that code could gather about a failure, most telling first."""

    failure: str = ""
    """The check's output, cut down to what explains the failure."""
    tests: tuple[Excerpt, ...] = ()
    suspects: tuple[Excerpt, ...] = ()
    """Definitions that a patch may change, likeliest first."""
    files: tuple[Excerpt, ...] = ()
    """Files that the user named."""
