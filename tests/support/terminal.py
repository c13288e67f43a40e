"""The command line, run in this process or as a process of its own."""

import json
import os
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import cache, partial
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

import pytest
from typer.main import get_command

from mullover import Message, ModelReply, ModelRequest, ToolSpec
from mullover.cli import main
from tests.support.stub_server import Reply

# Typer would build the parser of every command on each call, which takes longer than most commands.
_get_command_once = cache(get_command)


class CliResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*words):
    with (
        patch("typer.main.get_command", _get_command_once),
        redirect_stdout(StringIO()) as out,
        redirect_stderr(StringIO()) as err,
        pytest.raises(SystemExit) as ending,
    ):
        main(list(map(str, words)))
    return CliResult(ending.value.code or 0, out.getvalue(), err.getvalue())


def start(*words, **env):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "mullover", *map(str, words)]
    # A suite that was started in the background ignores Ctrl-C, and its children would too.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, env=os.environ | env, preexec_fn=heed, **pipes)


def served(script):
    """A script for `Scripted`, as the `reply` of a `ChatStub`."""

    def reply(body):
        request = ModelRequest(
            messages=[
                Message(role=m["role"], content=m["content"] or "") for m in body["messages"]
            ],
            max_tokens=1,
            seed=body.get("seed"),
            json_schema=body.get("response_format", {}).get("json_schema", {}).get("schema"),
            tools=[_tool(tool["function"]) for tool in body.get("tools", ())],
        )
        answer = script(request)
        if isinstance(answer, ModelReply):
            return Reply(answer.text, tool_calls=[(c.name, c.arguments) for c in answer.tool_calls])
        return json.dumps(answer) if isinstance(answer, dict) else answer

    return reply


def _tool(function):
    return ToolSpec(**{key: function[key] for key in ToolSpec.model_fields})
