"""Picking the strongest tier whose probe passes."""

from functools import partial

from mullover.core.errors import ConfigError, SandboxError, suggest
from mullover.sandbox.base import Sandbox, Unconfined
from mullover.sandbox.bubblewrap import Bubblewrap
from mullover.sandbox.landlock import Landlock
from mullover.sandbox.probe import probe
from mullover.sandbox.process import stoppable
from mullover.sandbox.seatbelt import Seatbelt

_TIERS = {
    Bubblewrap.tier: Bubblewrap.variants,
    Seatbelt.tier: Seatbelt.variants,
    Landlock.tier: Landlock.variants,
}


async def choose_sandbox(wanted: str = "auto", *, allow_network: bool = False) -> Sandbox:
    """Return the named tier or, for `auto`, the strongest that works, which is never `none`."""
    if wanted == Unconfined.tier:
        return Unconfined(allow_network=True)
    if wanted == "monty":
        raise ConfigError(
            "--sandbox monty runs only Python snippets. Use another for a repository."
        )
    if wanted != "auto" and wanted not in _TIERS:
        cure = suggest(wanted, ["auto", *_TIERS, "monty", Unconfined.tier])
        raise ConfigError(f"There is no sandbox called {wanted!r}. {cure}")
    causes = []
    for tier in _TIERS if wanted == "auto" else [wanted]:
        try:
            return await _first_working(tier, allow_network=allow_network)
        except SandboxError as error:
            causes.append(f"{tier}: {error}")
    cure = "Install bubblewrap" if wanted == "auto" else "Try --sandbox auto"
    raise SandboxError(
        f"No sandbox could be started ({'; '.join(causes)}). "
        f"{cure}, or pass --sandbox none to run code unconfined."
    )


async def probe_tiers() -> dict[str, str | None]:
    """Map each tier to the reason why it does not work here, or to None if it does."""
    found: dict[str, str | None] = dict.fromkeys(_TIERS)
    for tier in _TIERS:
        try:
            await _first_working(tier, allow_network=False)
        except SandboxError as error:
            found[tier] = str(error)
    return found


async def _first_working(tier: str, *, allow_network: bool) -> Sandbox:
    for sandbox in _TIERS[tier](allow_network=allow_network):
        if not (cause := await stoppable(partial(probe, sandbox))):
            return sandbox
    raise SandboxError(cause)
