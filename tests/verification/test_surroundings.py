"""Failures that come from around the code: the sandbox, the disk, a copy, the rest of a command."""

import shutil
import socket
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from mullover.core.errors import ConfigError, SandboxError
from mullover.verification.host_needs import says_unset
from mullover.verification.later_steps import not_run
from tests.support.projects import PYTEST
from tests.support.sandboxes import SANDBOXES, TIERS

PYTHON = f"{sys.executable} -S"
QUICK = f"{PYTHON} -c 'import cart; assert cart.total([1, 2]) == 3'"
OLD = {"tests/test_other.py": "def test_old():\n    assert False\n"}
WITHOUT_LOOPBACK = [tier for tier in TIERS if not SANDBOXES[tier].own_loopback]


def script(project, text, files=(), **options):
    return project({"check.py": text, **dict(files)}, command=f"{PYTHON} check.py", **options)


@pytest.mark.parametrize("tier", WITHOUT_LOOPBACK)
async def test_a_port_that_cannot_be_opened_names_allow_network(project, tier):
    text = "import socket\nsocket.socket().bind(('127.0.0.1', 0))\n"
    with pytest.raises(ConfigError, match=r"because of the sandbox.*--allow-network"):
        await script(project, text, tier=tier).start()


@pytest.mark.parametrize("tier", sorted({TIERS[0], *WITHOUT_LOOPBACK}))
async def test_a_service_on_this_machine_names_allow_network(project, tier):
    with socket.create_server(("127.0.0.1", 0)) as service:
        text = f"import socket\nAT = {service.getsockname()}\nsocket.create_connection(AT)\n"
        with pytest.raises(ConfigError, match=r"because of the sandbox.*--allow-network"):
            await script(project, text, tier=tier).start()


@pytest.mark.skipif(not SANDBOXES[TIERS[0]].own_loopback, reason="needs a loopback of its own")
async def test_a_refused_connection_to_no_service_may_be_the_bug(project):
    text = "import socket\ns = socket.socket()\ns.bind(('127.0.0.1', 0))\n"
    baseline = await script(project, f"{text}socket.create_connection(s.getsockname())\n").start()
    assert "--allow-network" in baseline.warnings[-1]


@pytest.mark.skipif(not SANDBOXES[TIERS[0]].can_mount, reason="needs a file system of its own")
async def test_a_unix_socket_names_the_mount_that_cures_it(project):
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        socket.socket(socket.AF_UNIX) as service,
    ):
        service.bind(path := f"{folder}/db.sock")
        service.listen()
        text = f"import socket\nAT = {path!r}\nsocket.socket(socket.AF_UNIX).connect(AT)\n"
        with pytest.raises(ConfigError, match=f"because of the sandbox.*--mount {path}"):
            await script(project, text).start()
        with pytest.raises(ConfigError, match="passes already"):
            await script(project, text, mounts=[Path(path)]).start()


SETTINGS = {".gitignore": ".env\n", ".env": "DB_URL=postgres://hunter22\n"}
LOADS = "import os\nlines = open('.env') if os.path.exists('.env') else []\n"


@pytest.mark.parametrize(
    "text", ["open('.env')\n", f"{LOADS}dict(line.split('=') for line in lines)['DB_URL']\n"]
)
async def test_an_ignored_env_file_names_the_mount_that_cures_it(project, tmp_path, text):
    with pytest.raises(ConfigError, match=r"because of the sandbox.*--mount \.env\.$"):
        await script(project, text, SETTINGS).start()
    mounted = script(project, f"{text}1 / 0\n", SETTINGS, mounts=[tmp_path / "project/.env"])
    assert ".env" not in "".join((await mounted.start()).warnings)


async def test_an_env_file_that_no_failure_points_to_is_only_a_warning(project):
    baseline = await script(project, f"{LOADS}assert lines\n", SETTINGS).start()
    assert "--mount .env" in baseline.warnings[-1]


async def test_a_failure_that_only_mentions_a_variable_must_still_be_fixed(project):
    text = f"{LOADS}assert {{'DB_URL': 1}} == {{'DB_URL': 2}}\n"
    assert "--mount .env" in (await script(project, text, SETTINGS).start()).warnings[-1]


@pytest.mark.parametrize(
    ("failure", "is_evidence"),
    [
        ("E   KeyError: 'CURRENCY'", True),
        ("RuntimeError: CURRENCY is not set", True),
        ("ImproperlyConfigured: Set the CURRENCY environment variable", True),
        ("UndefinedValueError: CURRENCY not found. Declare it as envvar", True),
        ('Error: Missing required environment variable: "CURRENCY"', True),
        ("Error: env var `CURRENCY` is required", True),
        ("run.sh: line 2: CURRENCY: unbound variable", True),
        ("E   assert {'CURRENCY': 'USD'} == {'CURRENCY': 'EUR'}", False),
        ("E   AssertionError: assert [] == ['CURRENCY is not set']", False),
        ("ValueError: 'CURRENCY' is required", False),
        ("KeyError: 'currency', in 'CURRENCY'", False),
        ("OLD_CURRENCY is not set", False),
    ],
)
def test_what_shows_that_a_variable_is_unset(failure, is_evidence):
    assert says_unset(failure, "CURRENCY") == is_evidence


async def test_a_verdict_says_that_the_rest_of_the_command_did_not_run(project):
    files = OLD | {"lint.py": "assert 'TODO' not in open('cart.py').read()\n"}
    faulty = project(files, command=f"{PYTEST} && python lint.py", targets=["test_total"])
    said = "the rest of the command did not run: `python lint.py`"
    assert said in (await faulty.start()).warnings[-1]
    verdict = await faulty.assess({"cart.py": faulty.fixed + "# TODO\n"})
    assert (verdict.verified, verdict.reason.endswith(said)) == (True, True)


async def test_an_old_failure_does_not_excuse_a_later_step_that_ran(project):
    faulty = project(OLD, command=f"{PYTEST}; ! grep TODO cart.py", targets=["test_total"])
    await faulty.start()
    verdict = await faulty.assess({"cart.py": faulty.fixed + "# TODO\n"})
    assert verdict.reason == "the check exits with status 1"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("cd app && pytest -q", None),
        ("pytest; ruff check", None),
        ("set -e; pytest; ruff check", "did not run: `ruff check`"),
        ("cd app && npm test && npm run lint", "did not run: `npm run lint`"),
        ("make check", "any step of `make check` after the tests did not run"),
    ],
)
def test_what_a_failing_test_keeps_from_running(command, said):
    assert not_run(command).endswith(said) if said else not_run(command) is None


@pytest.mark.parametrize(
    ("path", "faulty", "fixed", "command"),
    [
        ("cli.py", "print(2 + '3')", "print(2 + 3)", f'[ "$({PYTHON} cli.py 2>&-)" = 5 ]'),
        ("query.sql", "select 4;", "select 5;", "grep -q 5 query.sql"),
        ("guide.md", "Takes 4.", "Takes 5.", "grep -q 5 guide.md"),
    ],
)
async def test_a_failure_that_merely_stays_the_same_is_a_warning(
    project, path, faulty, fixed, command
):
    broken = project({path: faulty}, command=f"{command} || {{ echo wrong; false; }}")
    baseline = await broken.start()
    assert "may not run" in await broken.checker.require_live(baseline, [path])
    assert (await broken.assess({path: fixed})).verified


async def test_a_build_that_nothing_renews_is_refused(project):
    files = {".gitignore": "sum\n", "sum.c": "int x;\n", "sum": "echo 4; false\n"}
    stale = project(files, command="sh sum")
    with pytest.raises(ConfigError, match=r"does not run this code.*rebuilds sum.*--setup"):
        await stale.checker.require_live(await stale.start(), ["sum.c"])


async def test_a_check_that_prints_too_much_names_the_limit(project):
    loud = project(command=f"{QUICK} || {{ yes {'x' * 99} | head -c 50000000; false; }}")
    baseline = await loud.start()
    assert "output limit of 32 MiB" in baseline.warnings[-1]
    assert await loud.checker.require_live(baseline, ["cart.py"]) is None
    assert "output limit of 32 MiB" in (await loud.assess({"cart.py": "total = len\n"})).reason
    assert (await loud.fix()).verified


FILLS = "import cart, os\nif os.getenv('FULL'):\n    raise OSError(28, os.strerror(28))\n"


@pytest.mark.parametrize("note", ["", "# Other tests simulate ENOSPC.\n"])
async def test_a_full_disk_is_an_error_and_no_verdict(project, note):
    faulty = script(project, f"{note}{FILLS}assert cart.total([1]) == 1\n")
    await faulty.start()
    faulty.before_run = lambda command: f"export FULL=1\n{command}"
    with pytest.raises(SandboxError, match=r"disk filled up.*resume"):
        await faulty.fix()
    faulty.before_run = lambda command: command
    assert (await faulty.fix()).verified


async def test_a_full_disk_is_noticed_though_the_check_does_not_say_so(project, monkeypatch):
    faulty = project(command=QUICK)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    with pytest.raises(SandboxError, match="disk filled up"):
        await faulty.start()


async def test_a_full_disk_that_a_test_simulates_is_a_bug(project):
    text = "import cart\nif cart.total([]):\n    raise OSError('No space left on device')\n"
    faulty = script(project, text)
    await faulty.start()
    assert not (await faulty.assess({"cart.py": faulty.faulty + "# no fix\n"})).verified


async def test_a_full_disk_that_a_patch_simulates_is_its_failure(project):
    faulty = project(command=QUICK)
    await faulty.start()
    verdict = await faulty.assess({"cart.py": "raise OSError('No space left on device')\n"})
    assert verdict.reason == "the check exits with status 1"


def confirming(project, assertion):
    confirm = f"{PYTHON} -c 'import cart; assert {assertion}'"
    return project(command=QUICK, confirm=confirm)


async def test_patches_that_fail_confirm_each_in_its_own_way_do_not_end_the_run(project):
    faulty = confirming(project, "cart.total([7]) == 7, cart.total([7])")
    await faulty.start()
    for wrong in range(4):
        fitted = f"def total(prices):\n    return 3 if prices == [1, 2] else {wrong}\n"
        assert "only --confirm fails" in (await faulty.assess({"cart.py": fitted})).reason
    assert (await faulty.fix()).verified


async def test_patches_that_fail_confirm_alike_but_unlike_the_base_do_not_end_the_run(project):
    faulty = confirming(project, "cart.total([7]) == 7, cart.total([7])")
    await faulty.start()
    for _ in range(4):
        verdict = await faulty.assess({"cart.py": "total = lambda prices: 3\n"})
        assert "only --confirm fails" in verdict.reason


async def test_patches_that_break_what_confirm_passed_do_not_end_the_run(project):
    faulty = confirming(project, "cart.size([7]) == 1")
    await faulty.start()
    for _ in range(4):
        assert not (await faulty.assess({"cart.py": "total = size = sum\n"})).verified
