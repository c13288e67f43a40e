"""Each tier against what it claims to block, on files and servers that the test makes."""

import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.projects import contents, repository, write
from tests.support.sandboxes import SANDBOXES, TIERS, make_runner, run

pytestmark = pytest.mark.parametrize("tier", TIERS)


async def succeeding(runner, **attempts):
    """The names of the Python statements that raise no `OSError` in the sandbox."""
    script = "import os, socket\n" + "".join(
        f"try:\n {code}\n print({name!r})\nexcept OSError: pass\n"
        for name, code in attempts.items()
    )
    result = await run(runner, f"{sys.executable} -S $MULLOVER_IO/t", inputs={"t": script.encode()})
    assert result.exit_status == 0, result.output
    return set(result.output.split())


async def test_files_outside_the_copy_can_be_neither_read_nor_written(tier, tmp_path):
    project = repository(tmp_path / "project", {"a.txt": "a"})
    outside = write(tmp_path / "outside", {"file": "private"})
    shown = write(tmp_path / "shown", {"file": "public"})
    write(Path.home(), {"notes": "private"})
    runner = make_runner(project, tier, mounts=[shown])
    before = contents(tmp_path), (shown / "file").stat().st_mode
    allowed = await succeeding(
        runner,
        own="open('a.txt', 'w').write('b')",
        mounted=f"open('{shown}/file')",
        read=f"open('{outside}/file')",
        home=f"open('{Path.home()}/notes')",
        store=f"open('{runner.store.path}/HEAD')",
        write=f"open('{shown}/file', 'a')",
        create=f"open('{outside}/new', 'w')",
        delete=f"os.unlink('{shown}/file')",
        truncate=f"os.truncate('{shown}/file', 0)",
        hard_link=f"os.link('{shown}/file', 'hard')",
        soft_link=f"os.symlink('{outside}/file', 'soft'); open('soft')",
        environment=f"open('/proc/{os.getpid()}/environ').read()",
    )
    assert allowed == {"own", "mounted"}
    assert (contents(tmp_path), (shown / "file").stat().st_mode) == before


async def test_what_gets_through_is_exactly_what_the_warning_admits(tier, tmp_path, monkeypatch):
    shown = write(tmp_path / "shown", {"file": ""})
    runner = make_runner(write(tmp_path / "project", {"a": ""}), tier, mounts=[shown])
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server("s", family=socket.AF_UNIX),
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as neighbour,
    ):
        udp.bind(("127.0.0.1", 0))
        allowed = await succeeding(
            runner,
            TCP=f"socket.create_connection({tcp.getsockname()})",
            UDP=f"s = socket.socket(type=2); s.connect({udp.getsockname()}); "
            "s.send(b'1'); s.send(b'2')",  # the second fails if nobody took the first
            modes=f"os.chmod('{shown}/file', 0o600)",
            signal=f"os.kill({neighbour.pid}, 0)",
            list=f"open('/proc/{neighbour.pid}/cmdline')",
            Unix=f"os.chdir('{tmp_path}'); socket.socket(socket.AF_UNIX).connect('s')",
        )
    admitted = " ".join(runner.sandbox.warnings)
    assert allowed == {w for w in ("UDP", "modes", "signal", "list", "Unix") if w in admitted}


async def test_allow_network_opens_the_network_and_nothing_else(tier, tmp_path):
    sandbox = replace(SANDBOXES[tier], allow_network=True)
    outside = write(tmp_path / "outside", {"file": ""})
    with socket.create_server(("127.0.0.1", 0)) as server:
        allowed = await succeeding(
            make_runner(write(tmp_path / "project", {"a": ""}), sandbox),
            connect=f"socket.create_connection({server.getsockname()})",
            read=f"open('{outside}/file')",
            online="assert 'UV_OFFLINE' not in os.environ",
        )
    assert allowed == {"connect", "online"}
