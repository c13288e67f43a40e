"""The briefing: what a model is told of a failure before its first turn."""

from mullover.core.excerpt import Localization
from mullover.localization.truncation import fit


def briefing(found: Localization, size: int, command: str | None, subfolder: str) -> str:
    """Return about `size` characters: the failure, its test, and the top suspects whole."""
    found = fit(found.model_copy(update={"files": ()}), size)
    where = f" (it runs in {subfolder}/)" if subfolder else ""
    parts = [f"The check `{command}` fails{where}:\n{found.failure}"] if found.failure else []
    parts += [f"{code.path}:\n{code.numbered}" for code in (*found.tests, *found.suspects)]
    return "\n\n".join(parts)
