"""Codex."""

import json
from collections.abc import Callable
from pathlib import Path

from mullover.core.model import ModelReply, ModelRequest
from mullover.models.agents.agent import DEPTH, Agent
from mullover.models.agents.process import Transcript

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
}


class Codex(Agent):
    provider, program, log_in = "codex", "codex", "codex login"
    login_status = ("login", "status")

    async def open(self, notify: Callable[[str], None]) -> None:
        if not self.price:
            notify(f"{self.name} reports no cost, so only calls, tokens and time can limit it.")
        listing = await self._launch(["debug", "models", "--bundled"], "", Path.cwd())
        if not (models := next((e["models"] for e in listing.events if "models" in e), None)):
            raise self._failure(listing, "its tools cannot be turned off, as it lists no models")
        self._catalogue = json.dumps({"models": [model | _TOOLLESS for model in models]})

    def _command(self, request: ModelRequest, system: str, scratch: Path) -> list[str]:
        instructions, schema = scratch / "instructions.md", scratch / "schema.json"
        instructions.write_text(system, "utf-8")
        schema.write_text(json.dumps(request.json_schema))
        (catalogue := scratch / "models.json").write_text(self._catalogue)
        settings = _SETTINGS | {
            "model_catalog_json": str(catalogue),
            "features.shell_tool": bool(request.folder),
            "model_instructions_file": str(instructions),
        }
        return [
            *_FLAGS,
            *(f"--config={key}={json.dumps(v, ensure_ascii=False)}" for key, v in settings.items()),
            *(["--output-schema", str(schema)] if request.json_schema else []),
            *([f"--model={self._model}"] if self._model else []),
            "-",
        ]

    def _read(self, transcript: Transcript) -> ModelReply:
        items = [event["item"] for event in transcript.of_type("item.completed")]
        if not (turns := transcript.of_type("turn.completed")):
            errors = [event.get("error", {}) for event in transcript.of_type("turn.failed")]
            last = (errors or transcript.of_type("error") or [{}])[-1]
            failure = self._failure(transcript, str(last.get("message", "")))
            failure.billed = any(item.get("type") != "error" for item in items)
            raise failure
        messages = [item["text"] for item in items if item.get("type") == "agent_message"]
        usage = turns[-1].get("usage", {})
        return ModelReply(
            text=messages[-1] if messages else "",
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            cached_tokens=usage.get("cached_input_tokens", 0),
        )
