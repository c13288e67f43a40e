"""The sandboxes that this machine offers, and runners on them."""

import tempfile
from pathlib import Path
from threading import Event

import pytest

from mullover.core.errors import SandboxError
from mullover.sandbox.bubblewrap import Bubblewrap
from mullover.sandbox.landlock import Landlock
from mullover.sandbox.probe import probe
from mullover.sandbox.seatbelt import Seatbelt
from mullover.workspace.runner import Runner
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore


def _name(sandbox):
    if sandbox.can_overlay or sandbox.tier == "sandbox-exec":
        return sandbox.tier
    return sandbox.tier + ("-no-overlay" if sandbox.can_mount else "-no-namespaces")


def _working():
    for tier in (Bubblewrap, Seatbelt, Landlock):
        try:
            variants = list(tier.variants(allow_network=False))
        except SandboxError:
            continue
        yield from (sandbox for sandbox in variants if not probe(sandbox, Event()))


SANDBOXES = {_name(sandbox): sandbox for sandbox in _working()}
TIERS = list(SANDBOXES)
"""Every variant of every tier that works here, the strongest first."""
AUTO_WARNINGS = SANDBOXES[TIERS[0]].warnings if TIERS else ()
"""What a run that uses the default sandbox warns of. With bubblewrap, nothing."""
MAIN_TIERS = [name for name in TIERS if not any(name == f"{t}-no-overlay" for t in TIERS)]
"""Those that differ in more than how they show ignored folders."""


@pytest.fixture(params=TIERS)
def tier(request):
    return request.param


def make_runner(folder, tier=None, *, home=None, **options):
    """A runner on a snapshot of `folder`. `tier` is one of TIERS, or a sandbox."""
    home = home or Path(tempfile.mkdtemp(prefix="mullover-", dir=Path.home()))
    sandbox = SANDBOXES.get(tier or TIERS[0], tier)
    store = ObjectStore(home / "objects")
    return Runner(store, capture(folder, store, home=home), sandbox, home / "scratch", **options)


async def run(runner, command, *, tree=None, timeout=60, **options):
    return await runner.run(tree or runner.snapshot.tree, command, timeout=timeout, **options)
