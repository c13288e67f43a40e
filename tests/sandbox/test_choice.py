import sys
from threading import Event

import pytest

from mullover.core.errors import ConfigError, SandboxError
from mullover.sandbox import choice, choose_sandbox, probe_tiers
from mullover.sandbox.base import Unconfined
from mullover.sandbox.bubblewrap import Bubblewrap
from mullover.sandbox.landlock import Landlock
from mullover.sandbox.probe import probe
from tests.support.projects import write
from tests.support.sandboxes import SANDBOXES, TIERS, make_runner, run


def fake_bwrap(folder, monkeypatch, script):
    write(folder, {"bwrap": f"#!/bin/sh\n{script}\n"})
    (folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    return str(folder / "bwrap")


async def test_auto_picks_the_strongest_variant_that_works():
    chosen = await choose_sandbox()
    best = SANDBOXES[TIERS[0]]
    assert (chosen.tier, chosen.can_mount) == (best.tier, best.can_mount)
    assert chosen.can_overlay == best.can_overlay


async def test_probing_says_why_a_tier_is_missing():
    found = await probe_tiers()
    assert {name for name in found if not found[name]} == {s.tier for s in SANDBOXES.values()}
    assert sys.platform == "darwin" or "macOS" in found["sandbox-exec"]


async def test_a_misspelt_tier_gets_the_nearest_name():
    with pytest.raises(ConfigError, match="Did you mean 'bubblewrap'"):
        await choose_sandbox("bublewrap")


async def test_none_is_used_only_by_name_and_says_what_it_means(monkeypatch):
    assert "No sandbox" in (await choose_sandbox("none")).warnings[0]
    monkeypatch.setattr(choice, "probe", lambda *_: "broken")
    with pytest.raises(SandboxError, match=r"broken.*Install bubblewrap.*--sandbox none"):
        await choose_sandbox()


def test_the_probe_notices_each_thing_that_is_not_blocked():
    cause = probe(Unconfined(), Event())
    for leak in ("read a hidden", "write a read-only", "write outside", "reach the network"):
        assert leak in cause


async def test_a_named_tier_that_is_blocked_is_an_error_and_not_a_fallback(tmp_path, monkeypatch):
    fake_bwrap(tmp_path, monkeypatch, "echo 'setting up uid map: Permission denied' >&2; exit 1")
    with pytest.raises(SandboxError, match=r"uid map: Permission denied.*--sandbox auto"):
        await choose_sandbox("bubblewrap")


@pytest.mark.skipif("landlock-no-namespaces" not in TIERS, reason="needs Landlock")
async def test_auto_passes_over_a_bubblewrap_that_does_not_isolate(tmp_path, monkeypatch):
    script = 'until [ "$1" = --chdir ]; do shift; done; cd "$2"; shift 3; exec "$@"'
    fake_bwrap(tmp_path, monkeypatch, script)
    chosen = await choose_sandbox()
    assert chosen.tier == "landlock"
    assert "partial" in chosen.warnings[0]


async def test_a_sandbox_that_breaks_later_is_not_taken_for_a_failing_check(tmp_path, monkeypatch):
    program = fake_bwrap(tmp_path / "bin", monkeypatch, "echo no space left >&2; exit 1")
    broken = Bubblewrap(program=program, can_mount=True)
    with pytest.raises(SandboxError, match="did not start: no space left"):
        await run(make_runner(write(tmp_path / "project", {"a": ""}), broken), "true")


@pytest.mark.parametrize("can_mount", [True, False])
@pytest.mark.parametrize("abi", [1, 2])
def test_landlock_abi_1_warns_that_renames_across_folders_fail(abi, can_mount):
    warnings = Landlock(abi=abi, can_mount=can_mount).warnings
    assert any("rename" in warning for warning in warnings) == (abi == 1)
