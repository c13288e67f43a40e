"""How much of each thing a prompt may hold. These limits are what bounds a design's cost."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from mullover.context.job import Job

LEAST_CONTEXT = 16_000
FULL_CONTEXT = 32_000
_READING_CONTEXT = 48_000
_BESIDE_PASSAGES = 12_000  # the rest of the document's prompt grows with the context too
_CUT = "\n[The rest is left out.]"


@dataclass(frozen=True)
class Sizes:
    """In characters."""

    files: int = 2500
    """The list of the repository's files."""
    reading: int = 62_000
    """All the tool calls and their results, while the repository is read."""
    passages: int = 62_000
    """The code that was read, in the document's prompt."""
    notes: int = 4000
    code: int = 9000
    """What the prompts between the reading and the document begin with."""
    draft: int = 9000
    """The design by the model that read the repository."""
    more_code: int = 5000
    """What the design turns out to rely on, beside that."""
    step: int = 3000
    """The average over a path's steps, or over the candidates for one."""
    steps: int = 14_000
    rivals: int = 4000
    objections: int = 6000

    @classmethod
    def of(cls, job: Job) -> Self:
        """Return the sizes that fit the context of each model."""
        context = min(model.profile.context for model in job.writers)
        share = min(context / FULL_CONTEXT, 1)
        sizes = {name: int(size * share) for name, size in asdict(cls()).items()}
        sizes["reading"] = int(cls.reading * min(context / _READING_CONTEXT, 1))
        sizes["passages"] = min(cls.passages, context - _BESIDE_PASSAGES)
        return cls(**sizes)


def clip(text: str, size: int) -> str:
    """Keep the start of the text, in whole lines if it has any."""
    if len(text) <= size:
        return text
    start = text[: max(size - len(_CUT), 0)]
    lines = start.rpartition("\n")[0]
    return (lines if 2 * len(lines) > len(start) else start) + _CUT


def clip_all(texts: Sequence[str], size: int) -> list[str]:
    """Fit the texts into one size, at the cost of the longest."""
    lengths = sorted(map(len, texts))
    for shorter, length in enumerate(lengths):
        if length > (share := size // (len(lengths) - shorter)):
            return [clip(text, share) for text in texts]
        size -= length
    return list(texts)
