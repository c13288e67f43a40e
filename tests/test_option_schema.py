"""Every front end takes its options from the schema, which also says who may set them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mullover
from mullover.config import Settings
from mullover.option_schema import CONFIG, MCP, OPTIONS, PROJECT, allowed
from mullover.techniques.tuning import NAMES
from tests.support.projects import write

ENTRIES = """
    warp_speed: Annotated[int | None, Option(int, "N", "How fast.", PROJECT | MCP, "-w")]
    shield: Annotated[str | None, Option(str, "NAME", "Which one.", CONFIG)]
    copilot: Annotated[str | None, Option(str, "SPEC", "A second model.", PROJECT | MCP)]
"""
# Prints the `warp_speed` that reaches the code which would use it, by each way of setting it.
PROBE = """
import asyncio, json, os
from contextlib import suppress
from mcp import Client
import mullover
from mullover.api import configuration, preparation
from mullover.cli import main
from mullover.mcp.server import build

seen = []

def use(options, settings):
    seen.append(settings.warp_speed)
    raise mullover.ConfigError("Seen.")

async def call(**arguments):
    async with Client(build(["local"])) as client:
        return (await client.call_tool("solve", {"problem": "x", **arguments})).content[0].text

preparation.check_spec = use
for flags in (["--warp-speed", "1"], ["-w", "2"], []):
    with suppress(SystemExit):
        main(["solve", "x", "-m", "local", *flags])
with suppress(mullover.ConfigError):
    mullover.solve_sync("x", models="local", warp_speed=4)
asyncio.run(call(warp_speed=5))
os.environ["MULLOVER_WARP_SPEED"] = "6"
asyncio.run(call())
refusals = [asyncio.run(call(shield="x")), asyncio.run(call(copilot="local:x.gguf"))]
print(json.dumps([seen, refusals, configuration.settings_for({})[1]]))
"""


def test_one_new_entry_gives_a_flag_a_keyword_a_key_and_an_mcp_parameter(tmp_path):
    package = shutil.copytree(Path(mullover.__file__).parent, tmp_path / "mullover")
    schema, start = package / "option_schema.py", "\n    repo: Annotated["
    schema.write_text(schema.read_text().replace(start, ENTRIES + start))
    write(Path.cwd(), {"mullover.toml": 'warp_speed = 3\nshield = "x"\ncopilot = "local:x.gguf"'})

    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    process = subprocess.run([sys.executable, "-c", PROBE], env=env, capture_output=True)
    assert process.returncode == 0, process.stderr.decode()
    seen, refusals, warnings = json.loads(process.stdout)

    assert seen == [1, 2, 3, 4, 5, 6]
    assert "Only the user may set 'shield'" in refusals[0]
    assert "only the user may name a model's URL or path" in refusals[1]
    assert "may not set 'shield'" in warnings[0]
    assert "may not set 'copilot'" in warnings[1]


def test_every_configuration_key_but_the_tables_is_in_the_schema():
    keys = {option.key for option in allowed(CONFIG).values()}
    assert Settings.model_fields.keys() - keys == {"format", "models", "mcp_servers", *NAMES}


def test_who_may_set_what():
    sandbox = {"env", "mounts", "sandbox", "allow_network"}
    assert allowed(CONFIG).keys() - allowed(PROJECT) == {*sandbox, "no_audit"}
    local = {"files", "save_task", "claude", "codex", "strict"}
    assert OPTIONS.keys() - allowed(MCP) == sandbox | local
    assert OPTIONS.keys() - allowed(CONFIG) == {
        *("repo", "files", "task", "check", "confirm", "setup", "targets", "allow_test_edits"),
        *("claude", "codex", "options", "save_task", "reproduce", "since"),
    }
