"""What a check sees, on every tier."""

import asyncio
import os
import shutil
import sys
import venv
from pathlib import Path

import pytest

from mullover.workspace import extras
from tests.support.projects import contents, git, repository, write
from tests.support.sandboxes import SANDBOXES, TIERS, make_runner, run

pytestmark = pytest.mark.parametrize("tier", TIERS)

# What setuptools writes for an editable install, cut down to its shape.
FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {{"hooked": "{root}/other/hooked"}}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


async def test_editable_installs_and_search_paths_lead_to_the_copy(tier, tmp_path, monkeypatch):
    modules = ("src/plain.py", "other/hooked/__init__.py", "lib/pathed.py")
    root = repository(tmp_path / "project", dict.fromkeys(modules, "print('old')"))
    write(root, {"bin/tool": "#!/bin/sh\necho old"})
    venv.create(root / ".venv", symlinks=True)
    write(
        next(root.glob(".venv/lib/*/site-packages")),
        {
            "plain.pth": f"{root}/src\nimport __editable___hooked_finder\n",
            "__editable___hooked_finder.py": FINDER.format(root=root),
            "sitecustomize.py": "print('customized')",
        },
    )
    write(root, {".venv/bin/check": f"#!{root}/.venv/bin/python\nimport plain, hooked, pathed"})
    for program in ("bin/tool", ".venv/bin/check"):
        (root / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/.venv/bin:{root}/bin:/usr/bin:/bin")
    monkeypatch.setenv("PYTHONPATH", f"{root}/lib")
    runner = make_runner(root, tier)
    edits = dict.fromkeys(modules, b"print('new')") | {"bin/tool": b"#!/bin/sh\necho new"}
    tree = runner.store.write(runner.snapshot.tree, edits)
    before = contents(root)

    result = await run(runner, f"check && .venv/bin/check && tool && {root}/bin/tool", tree=tree)
    assert [word for word in result.output.split() if word != "customized"] == ["new"] * 8
    assert contents(root) == before
    # Where even redirection is switched off, the original must fail to load.
    result = await run(runner, ".venv/bin/python -E -c 'import plain'", tree=tree)
    assert "old" not in result.output.split()
    assert result.exit_status == (0 if runner.sandbox.can_mount else 1)


async def test_an_install_that_names_the_repository_by_a_link_leads_to_the_copy(
    tier, tmp_path, monkeypatch
):
    root = write(tmp_path / "project", {"src/m.py": "print('old')"})
    (alias := tmp_path / "alias").symlink_to(root)
    venv.create(root / ".venv", symlinks=True)
    write(next(root.glob(".venv/lib/*/site-packages")), {"m.pth": f"{alias}/src"})
    monkeypatch.setenv("PWD", str(alias))
    runner = make_runner(alias, tier)
    tree = runner.store.write(runner.snapshot.tree, {"src/m.py": b"print('new')"})
    assert (await run(runner, ".venv/bin/python -c 'import m'", tree=tree)).output == "new\n"


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
async def test_workspace_links_lead_to_the_copy(tier, tmp_path):
    root = repository(tmp_path / "project", {"packages/a/index.js": "module.exports = 'old'"})
    (root / "node_modules").mkdir()
    (root / "node_modules/near").symlink_to("../packages/a")
    (root / "node_modules/far").symlink_to(root / "packages/a")
    runner = make_runner(root, tier)
    edit = {"packages/a/index.js": b"module.exports = 'new'"}
    tree = runner.store.write(runner.snapshot.tree, edit)
    result = await run(runner, "node -p \"require('near') + require('far')\"", tree=tree)
    assert result.output == "newnew\n"


async def test_ignored_paths_are_there_and_writable_but_not_caches_or_secrets(tier, tmp_path):
    ignore = "_version.py\nbuild/\nconf/\nnode_modules/\n.env\n__pycache__/\n"
    root = repository(tmp_path / "a, b: 한글", {".gitignore": ignore, "src/pkg/a.py": ""})
    shown = ["src/pkg/_version.py", "build/deep/x.so", "conf/app.ini", "node_modules/p/ca.pem"]
    hidden = [".env", "conf/deep/server.key", "src/pkg/__pycache__/a.pyc", "conf/__pycache__/b.pyc"]
    write(root, {name: f"{name}\n" for name in shown + hidden})
    runner, before = make_runner(root, tier), contents(root)
    look = f"cat {' '.join(shown + hidden)} build/new node_modules/.vite/x 2>/dev/null"
    spoil = f"echo spoilt | tee {' '.join(shown)} build/new; mkdir node_modules/.vite; rm -r conf"

    first = await run(runner, f"{look}; set -e; {spoil}; echo x > node_modules/.vite/x")
    assert (first.exit_status, first.output.split()) == (0, [*shown, "spoilt"])
    assert (await run(runner, look)).output.split() == shown
    assert contents(root) == before
    assert set(runner.store.files(runner.snapshot.tree)) == {".gitignore", "src/pkg/a.py"}


async def test_large_ignored_data_is_mounted_and_not_copied(tier, tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "MAX_COPIED_BYTES", 1000)
    monkeypatch.setattr(extras, "SMALLEST_MOUNTED", 100)
    root = repository(tmp_path / "project", {".gitignore": "*.ckpt\n*.so\n", "models/a": ""})
    sizes = {"models/big.ckpt": 9000, "small.ckpt": 10, "named.ckpt": 9000, "built.so": 9000}
    write(root, {name: "x" * size for name, size in sizes.items()})
    runner = make_runner(root, tier, home=tmp_path / "home", mounts=[root / "named.ckpt"])
    before, mounts = contents(root), runner.sandbox.can_mount
    command = f"for f in {' '.join(sizes)}; do (echo >> $f) 2>&-; wc -c < $f; done"
    for fresh in (False, False, True):
        seen = (await run(runner, command, fresh=fresh)).output.split()
        assert seen == ["9000" if mounts else "9001", "11", "9001", "9001"]
    copies = (tmp_path / "home").rglob("big.ckpt")
    assert {copy.stat().st_size for copy in copies} == {0 if mounts else 9001}
    assert contents(root) == before


async def test_a_secret_in_the_repository_is_shown_only_if_mounted(tier, tmp_path):
    root = write(repository(tmp_path / "project", {"a": ""}), {".env": "one", "b.key": "two"})
    runner = make_runner(root, tier, mounts=[root / ".env"])
    by_stealth = 'cat "$(cat $MULLOVER_IO/root)/b.key"'
    command = f"(cat .env b.key; {by_stealth}) 2>/dev/null"
    assert (await run(runner, command, inputs={"root": bytes(root)})).output == "one"


async def test_home_and_the_temporary_folder_are_fresh_and_private(tier, tmp_path):
    runner = make_runner(write(tmp_path / "project", {"a": ""}), tier)
    places = ["~", "$TMPDIR", *(["/tmp"] if runner.sandbox.can_mount else [])]
    name = f"litter-{tmp_path.name}"
    command = "; ".join(f"test ! -e {place}/{name}" for place in places)
    command += "".join(f"; touch {place}/{name}" for place in places)
    for _ in range(2):
        assert (await run(runner, f"set -e; {command}")).exit_status == 0
    assert not (Path.home() / name).exists()
    assert not Path("/tmp", name).exists()


async def test_the_environment_is_scrubbed_and_given_values_are_never_stored(
    tier, tmp_path, monkeypatch
):
    for name, value in {"TZ": "Asia/Seoul", "LC_TIME": "C", "LANG": "C", "MY_KEY": "k"}.items():
        monkeypatch.setenv(name, value)
    env = {"TOKEN": 'sésame "open"', "GATE": "1"}
    root = write(tmp_path / "project", {"a": ""})
    runner = make_runner(root, tier, home=tmp_path / "home", env=env)
    dump = f"{sys.executable} -S -c 'import json, os; print(json.dumps(os.environ[\"TOKEN\"]))'"
    result = await run(runner, f"env; {dump} > $MULLOVER_IO/json")
    seen = set(result.output.splitlines())
    assert {"TZ=Asia/Seoul", "LC_TIME=C", "LANG=C", "GATE=1", "UV_NO_SYNC=1"} <= seen
    assert {"TOKEN=$TOKEN", "UV_OFFLINE=1", f"MULLOVER_ROOT={root}"} <= seen
    assert "MY_KEY" not in result.output
    assert result.outputs == {"json": b'"$TOKEN"\n'}
    assert not any(b"same" in data and b'"open' in data for data in contents(tmp_path).values())


async def test_git_works_on_a_throw_away_repository(tier, tmp_path):
    root = repository(tmp_path / "project", {"a.txt": "a\n", "한글 b": "b\r\n"})
    git(root, "tag", "-a", "release/1.2", "-m", "Release")
    git(root, "commit", "--allow-empty", "-m", "Private history")
    write(root, {"node_modules/p/index.js": ""})
    runner, before = make_runner(root, tier), contents(root)
    tree = runner.store.write(runner.snapshot.tree, {"a.txt": b"edited\n", "new": b""})
    ask = (
        "git ls-files -z; git status -s; git describe --dirty; git log --format=%s; git show :a.txt"
    )
    tamper = "git rm -q new && git commit -qm Tamper && git tag v9 && echo junk > .git/HEAD"
    for _ in range(2):
        result = await run(runner, f"{ask}; git rev-parse HEAD^{{tree}} && {tamper}", tree=tree)
        assert result.output == f"a.txt\0new\0한글 b\0release/1.2\nSnapshot\nedited\n{tree}\n"
        assert result.exit_status == 0
    assert contents(root) == before


async def test_each_check_has_its_own_loopback_or_they_run_one_at_a_time(
    tier, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    runner = make_runner(write(tmp_path / "project", {"a": ""}), tier)
    if not SANDBOXES[tier].own_loopback:
        both = [run(runner, "date +%s%N; sleep 0.2; date +%s%N") for _ in range(2)]
        first, second = sorted(result.output.split() for result in await asyncio.gather(*both))
        assert first[1] < second[0]
        return
    serve = b"""
import os, socket, time
server = socket.create_server(("127.0.0.1", 8000))
socket.create_connection(("localhost", 8000))
open("listening", "w")
while not os.path.exists("go"): time.sleep(0.02)
"""
    command = f"{sys.executable} -S $MULLOVER_IO/serve"
    both = asyncio.gather(*(run(runner, command, inputs={"serve": serve}) for _ in range(2)))
    while len(marks := list(Path.home().glob("*/scratch/copies/*/top/*/listening"))) < 2:
        assert not (await asyncio.wait([both], timeout=0.05))[0], both.result()
    for mark in marks:
        mark.with_name("go").touch()
    assert [result.exit_status for result in await both] == [0, 0]


async def test_the_shell_has_pipefail_and_python_has_its_semaphores(tier, tmp_path):
    runner = make_runner(write(tmp_path / "project", {"a": ""}), tier)
    lock = f"{sys.executable} -S -c 'import multiprocessing as m; m.Lock()'"
    result = await run(runner, f"{lock} && echo one > /dev/stderr && (echo two; exit 3) | tail")
    assert (result.exit_status, result.output) == (3, "one\ntwo\n")


async def test_mullover_home_may_lie_inside_the_repository(tier, tmp_path):
    root = repository(tmp_path / "project", {".gitignore": "var/\n", "pyproject.toml": ""})
    write(root, {"var/data": "data\n"})
    runner = make_runner(root, tier, home=root / "var/mullover")
    result = await run(
        runner, "ls var; ls ../pyproject.toml ../../../../../../../pyproject.toml 2>&-"
    )
    runner.close()
    assert result.output == "data\n"
