import shutil
import sys
import venv
from pathlib import Path

import pytest

from mullover.sandbox import toolchains
from tests.support.projects import write
from tests.support.sandboxes import MAIN_TIERS, make_runner, run

pytestmark = pytest.mark.parametrize("tier", MAIN_TIERS)


def programs(root, scripts):
    write(root, scripts)
    for name in scripts:
        (root / name).chmod(0o755)


async def test_toolchains_in_the_home_folder_work_and_the_rest_of_it_is_hidden(
    tier, tmp_path, monkeypatch
):
    home = Path.home()
    private = [
        *("notes", "lib/notes", ".local/share/notes", ".cargo/credentials.toml", "sdk/.env"),
        "sdk/lib/mullover/run",
    ]
    write(home, dict.fromkeys(private, "private\n"))
    write(home, {"sdk/lib/data": "linked\n", ".rustup/data": "rustup\n", ".pyenv/v/data": "shim\n"})
    venv.create(home / "tools/env", symlinks=True)
    programs(
        home,
        {
            "sdk/bin/real": f"#!/bin/sh\ncat {home}/sdk/lib/data",
            "bin/scripted": f"#!{home}/tools/env/bin/python\nprint('shebang')",
            ".cargo/bin/rusty": "#!/bin/sh\ncat $RUSTUP_HOME/data",
            ".pyenv/shims/shimmed": f"#!/bin/sh\ncat {home}/.pyenv/v/data",
        },
    )
    (home / ".local/bin").mkdir()
    (home / ".local/bin/linked").symlink_to("../../sdk/bin/real")
    folders = ("bin", ".local/bin", ".cargo/bin", ".pyenv/shims", "")
    monkeypatch.setenv("PATH", ":".join([*(str(home / name) for name in folders), "/usr/bin:/bin"]))
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    monkeypatch.setenv("MULLOVER_HOME", str(home / "sdk/lib/mullover"))

    runner = make_runner(write(tmp_path / "project", {"a": ""}), tier)
    peek = f"cat {' '.join(str(home / name) for name in private)} 2>/dev/null"
    spoil = f"(echo > {home}/sdk/lib/data) 2>/dev/null"
    result = await run(runner, f"{spoil}; linked; scripted; rusty; shimmed; {peek}")
    assert result.output.split() == ["linked", "shebang", "rustup", "shim"]


async def test_the_machines_own_interpreters_start_with_a_fresh_home(tier, tmp_path):
    commands = [f"{python} -c 'print(6 * 7)'" for python in ("python3", sys.executable)]
    if shutil.which("node"):
        commands.append("node -e 'console.log(6 * 7)'")
    result = await run(
        make_runner(write(tmp_path / "project", {"a": ""}), tier), ";".join(commands)
    )
    assert result.output.split() == ["42"] * len(commands)


@pytest.mark.parametrize("chosen_by", ["xcode-select", "DEVELOPER_DIR"])
async def test_the_xcode_bundle_is_readable_and_other_applications_are_not(
    tier, chosen_by, tmp_path, monkeypatch
):
    files = ["X.app/Contents/Developer/git", "X.app/Contents/SharedFrameworks/dvt", "Mail.app/mail"]
    applications = write(Path.home() / "Applications", {name: f"{name}\n" for name in files})
    developer = applications / "X.app/Contents/Developer"
    if chosen_by == "DEVELOPER_DIR":
        monkeypatch.setenv("DEVELOPER_DIR", str(developer))
        start = "$DEVELOPER_DIR"
    else:
        (start := Path.home() / "xcode_select_link").symlink_to(developer)
        monkeypatch.setattr(toolchains, "_XCODE", (str(start),))

    runner = make_runner(write(tmp_path / "project", {"a": ""}), tier)
    others = " ".join(str(applications / name) for name in files[1:])
    result = await run(runner, f"cat {start}/git {others} 2>/dev/null")
    assert result.output.split() == files[:2]
