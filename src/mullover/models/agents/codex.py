"""Codex."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from mullover.core.budget import ModelUsage
from mullover.core.errors import ConfigError
from mullover.core.model import ModelReply, ModelRequest
from mullover.core.text import headline, storable, without_colour
from mullover.models.agents.agent import DEPTH, AgentModel
from mullover.models.agents.monitor import LONGEST_CALL, SERVER, Monitor
from mullover.models.agents.process import Transcript
from mullover.models.agents.prompt import system_prompt
from mullover.models.agents.providers import CodexProvider, codex_provider

_FLAGS = (
    *("exec", "--json", "--skip-git-repo-check", "--ephemeral", "-s", "read-only"),
    *("--ignore-user-config", "--ignore-rules"),
)
# No single switch turns the tools off. The last of these would retry the network forever.
_FEATURES_OFF = (
    *("plugins", "apps", "view_image", "multi_agent", "goals", "image_generation", "sleep_tool"),
    *("hooks", "unbounded_connection_retries"),
)
_SETTINGS: dict[str, object] = {
    **{f"features.{feature}": False for feature in _FEATURES_OFF},
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    # Its shell must see no provider's key, but must know that mullover launched it.
    "shell_environment_policy.inherit": "core",
    f"shell_environment_policy.set.{DEPTH}": "1",
    "features.shell_snapshot": False,
    "agents.enabled": False,
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "include_environment_context": False,
}
# Its catalogue gives each model tools for patching and scripting, which no setting disables.
_TOOLLESS: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,  # which would hide the tool server's tools behind a search
}
_SERVER_SETTINGS = {
    "required": True,
    "default_tools_approval_mode": "approve",
    "supports_parallel_tool_calls": True,
    "startup_timeout_sec": 60,
    "tool_timeout_sec": LONGEST_CALL,
}
_TELEMETRY = "codex_otel.trace_safe"
_FIELD = re.compile(r'([\w.]+)="?([^\s"]*)')
_REFUSED = re.compile(r"content_filter|invalid prompt|usage polic|\bflagged\b", re.I)


class _Monitor(Monitor):
    """A monitor of the telemetry log, since Codex's events mark no response or its usage."""

    def send_prompt(self, prompt: str) -> None:
        super().send_prompt(prompt)
        self._stdin.close()

    def on_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": text}}:
                self.turn.texts.append(text)
            case {"type": "item.completed", "item": {"type": "reasoning", "text": text}}:
                self.turn.thinking.append(text)

    def on_log(self, line: str) -> bool:
        if _TELEMETRY not in line:
            return False
        match fields := dict(_FIELD.findall(without_colour(line))):
            case {"event.name": "codex.api_request", "endpoint": "/responses"} | {
                "event.name": "codex.websocket_request"
            }:
                self.turn.begun = self.turn.responding = True
            case {"event.name": "codex.tool_call_received", "call_id": key, "tool_name": name}:
                self.turn.calls[key] = name
            case {"event.kind": "response.completed", "input_token_count": _}:
                kinds = ("input", "output", "cached", "reasoning")
                counts = {f"{kind}_tokens": fields.get(f"{kind}_token_count", 0) for kind in kinds}
                self.spent += ModelUsage.model_validate(counts)
                self.turn.responses += 1
                self.turn.responding = False
        return True


class Codex(AgentModel):
    provider, program, log_in = "codex", "codex", "codex login"
    login_status = ("login", "status")
    monitor = _Monitor
    live_environment = {"RUST_LOG": f"error,{_TELEMETRY}=info"}

    @cached_property
    def _provider(self) -> CodexProvider:
        return codex_provider()

    @classmethod
    def _needs_login(cls) -> bool:
        with suppress(ConfigError):  # A run reports that.
            return codex_provider().needs_login
        return True

    def _environment(self) -> dict[str, str]:
        return super()._environment() | self._provider.secrets

    async def open(self, notify: Callable[[str], None]) -> None:
        await super().open(notify)
        if not self.price:
            notify(f"{self.name} reports no cost, so only calls, tokens and time can limit it.")
        listing = await self._launch(["debug", "models", "--bundled"], "", Path.cwd())
        if not (models := next((e["models"] for e in listing.events if "models" in e), None)):
            raise self._failure(listing, "its tools cannot be turned off, as it lists no models")
        self._catalogue = json.dumps({"models": [model | _TOOLLESS for model in models]})

    def _command(self, request: ModelRequest, scratch: Path, server: Sequence[str]) -> list[str]:
        instructions, schema = scratch / "instructions.md", scratch / "schema.json"
        instructions.write_text(system_prompt(request), "utf-8")
        schema.write_text(json.dumps(request.json_schema))
        (catalogue := scratch / "models.json").write_text(self._catalogue)
        settings = {
            **self._provider.settings,
            **_SETTINGS,
            "model_catalog_json": str(catalogue),
            "features.shell_tool": bool(request.folder),
            "model_instructions_file": str(instructions),
        }
        if server:
            command = {"command": server[0], "args": server[1:]}
            settings[f"mcp_servers.{SERVER}"] = _SERVER_SETTINGS | command
        if level := self._reasoning(request):  # None of its models can stop thinking.
            settings["model_reasoning_effort"] = "low" if level == "off" else level
        return [
            *_FLAGS,
            *(f"--config={key}={_toml(value)}" for key, value in settings.items()),
            *(["--output-schema", str(schema)] if request.json_schema else []),
            *([f"--model={self._model}"] if self._model else []),
            "-",
        ]

    def _read(self, transcript: Transcript) -> ModelReply:
        items = [event["item"] for event in transcript.of_type("item.completed")]
        if not (turns := transcript.of_type("turn.completed")):
            errors = [event.get("error", {}) for event in transcript.of_type("turn.failed")]
            last = (errors or transcript.of_type("error") or [{}])[-1]
            if _REFUSED.search(message := str(last.get("message", ""))):
                return ModelReply(text="", refusal=headline(message, 300))
            failure = self._failure(transcript, message)
            failure.billed = any(item.get("type") != "error" for item in items)
            raise failure
        messages = [item["text"] for item in items if item.get("type") == "agent_message"]
        thinking = [item["text"] for item in items if item.get("type") == "reasoning"]
        usage = turns[-1].get("usage", {})
        return ModelReply(
            text=messages[-1] if messages else "",
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            cached_tokens=usage.get("cached_input_tokens", 0),
            thinking=storable("\n\n".join(thinking)),
            reasoning_tokens=usage.get("reasoning_output_tokens", 0),
        )


def _toml(value: object) -> str:
    """Write a value on one line of TOML, which is JSON but for its tables."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(k)}={_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
