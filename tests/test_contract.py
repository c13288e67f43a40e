"""All that is public, as recorded in contract.txt. A release may add names, and never drop one."""

import inspect
import json
from pathlib import Path

from typer.main import get_command

import mullover
from mullover import experimental
from mullover.api.options import Options
from mullover.cli.commands import app
from mullover.config import Settings
from mullover.techniques.tuning import options


def public():
    for name, command in get_command(app).commands.items():
        for parameter in command.params:
            yield from (f"command {name} {flag}" for flag in parameter.opts)
    yield from (f"setting {key}" for key in options())
    yield from (f"configuration {key}" for key in Settings.model_fields)
    yield from (f"keyword solve {key}" for key in Options.__annotations__)
    yield from (f"experimental {name}" for name in experimental.__all__)
    for name in mullover.__all__:
        value = getattr(mullover, name)
        yield f"export {name}"
        if inspect.isfunction(value):
            yield from (f"keyword {name} {key}" for key in inspect.signature(value).parameters)
        else:
            methods = [key for key, member in vars(value).items() if inspect.isfunction(member)]
            members = [*getattr(value, "model_fields", ()), *methods]
            yield from (f"member {name} {key}" for key in members if not key.startswith("_"))
    thought = mullover.Thought(id="0", kind="problem", text="")
    printed = json.loads(mullover.Result(stop_reason="error", thoughts=(thought,)).to_json())
    yield from (f"json {key}" for key in printed)
    yield from (f"json usage {key}" for key in printed["usage"])
    yield from (f"json thoughts {key}" for key in printed["thoughts"][0])


def grouped():
    groups = {}
    for line in sorted(set(public())):
        group, _, name = line.rpartition(" ")
        groups.setdefault(group, []).append(name)
    return [f"{group}: {' '.join(names)}" for group, names in groups.items()]


def test_the_public_contract_is_as_recorded():
    assert grouped() == Path(__file__).with_name("contract.txt").read_text().splitlines()
