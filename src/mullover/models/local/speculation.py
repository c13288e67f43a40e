"""N-gram speculation: the server drafts tokens by copying earlier text, and checks them at once."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Kind = Literal["ngram-simple", "ngram-map-k", "ngram-map-k4v", "ngram-mod"]
_HELP_SECONDS = 30


@dataclass(frozen=True)
class Speculation:
    """It holds for a whole server, since llama.cpp takes none of this in a request."""

    kind: Kind
    match: int
    """A draft follows an earlier occurrence of this many of the latest tokens."""
    draft: int
    """The most tokens in a draft. `ngram-simple` drafts nothing if this is below `match`."""

    @property
    def flags(self) -> dict[str, object]:
        if self.kind == "ngram-mod":
            sizes = {"n-match": self.match, "n-max": self.draft, "n-min": 1}
        else:
            sizes = {"size-n": self.match, "size-m": self.draft}
        named = {f"--spec-{self.kind}-{name}": size for name, size in sizes.items()}
        return {"--spec-type": self.kind, **named}

    def is_known_to(self, binary: Path | None) -> bool:
        """An older `llama-server` does not start if it is given these flags. None is the wheel."""
        if binary is None:
            return True
        try:
            usage = subprocess.run(
                [binary, "--help"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_HELP_SECONDS,
            ).stdout
        except (OSError, subprocess.TimeoutExpired):
            return False
        return all(flag.encode() in usage for flag in self.flags)


DEFAULT: Speculation | None = None
"""What a local model runs with. `benchmarks/speculation.py` compares the choices."""
