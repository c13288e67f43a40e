"""Claude Code."""

import json
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from mullover.core.model import ModelReply, ModelRequest, SubagentCall
from mullover.core.text import headline, storable
from mullover.models.agents.agent import Agent
from mullover.models.agents.process import Transcript
from mullover.models.agents.providers import claude_settings

SUBAGENT_GUIDANCE = (
    "You may hand independent, self-contained parts of the work to subagents, several at once. "
    "Give each all that it needs. Do small or dependent parts yourself."
)
_FLAGS = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--no-session-persistence", "--safe-mode", "--setting-sources", "", "--strict-mcp-config"),
    *("--disable-slash-commands", "--permission-mode", "dontAsk"),
)
# Some models cannot stop thinking, so `off` asks for the least effort too.
_REASONING: dict[str | None, tuple[str, ...]] = {
    None: (),
    "off": ("--thinking", "disabled", "--effort", "low"),
    **{level: ("--effort", level) for level in ("low", "medium", "high")},
}
_READING = ("Read", "Grep", "Glob")
_SUBAGENT_TOOLS = ("Agent", "Task")
_INPUT = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class ClaudeCode(Agent):
    provider, program, log_in = "claude-code", "claude", "claude auth login"
    login_status = ("auth", "status")

    @cached_property
    def _provider_settings(self) -> dict[str, Any]:
        return claude_settings()

    async def open(self, notify: Callable[[str], None]) -> None:
        if {**os.environ, **self._provider_settings["env"]}.get("ANTHROPIC_API_KEY"):
            notify(f"ANTHROPIC_API_KEY is set, so {self.name} bills that key, and no subscription.")

    def _command(self, request: ModelRequest, system: str, scratch: Path) -> list[str]:
        # An allow-list: a deny-list would leave Bash and Edit on.
        tools = [*(_READING if request.folder else ()), *(["Agent"] if self._subagents else [])]
        file = scratch / "system.txt"
        file.write_text(f"{system}\n\n{SUBAGENT_GUIDANCE}" if self._subagents else system, "utf-8")
        # In a file, since they may hold a key, and anyone can read a command line.
        (settings := scratch / "settings.json").write_text(json.dumps(self._provider_settings))
        return [
            *_FLAGS,
            *("--settings", str(settings), *_REASONING[self._reasoning(request)]),
            *("--system-prompt-file", str(file), "--tools", ",".join(tools)),
            *(["--json-schema", json.dumps(request.json_schema)] if request.json_schema else []),
            *([f"--model={self._model}"] if self._model else []),
        ]

    def _input(self, prompt: str) -> str:
        # Without the last field, "@/a/path" would inline that file, and "/word" run as a command.
        message = {"role": "user", "content": prompt}
        return json.dumps({"type": "user", "message": message, "client_composed": True}) + "\n"

    def _environment(self) -> dict[str, str]:
        env = super()._environment()
        for nested in ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"):  # when Claude Code is our caller
            env.pop(nested, None)
        # Background subagents would add a second result. mullover makes and counts the retries.
        return env | {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}

    def _read(self, transcript: Transcript) -> ModelReply:
        result = (transcript.of_type("result") or [{}])[-1]
        text = str(result.get("result") or "")
        refused = result.get("stop_reason") == "refusal"
        # A failure is still labelled a success, in `subtype`.
        if not result or (result.get("is_error") and not refused):
            errors = "; ".join(map(str, result.get("errors", ())))
            failure = self._failure(transcript, text or errors)
            failure.billed = bool(result.get("modelUsage"))  # it may have failed after many turns
            raise failure
        if (structured := result.get("structured_output")) is not None:
            text = json.dumps(structured, ensure_ascii=False)
        by_model = list(result.get("modelUsage", {}).values())  # unlike `usage`, with subagents

        def total(*keys: str) -> int:
            return sum(usage.get(key, 0) for usage in by_model for key in keys)

        return ModelReply(
            text="" if refused else text,
            refusal=headline(text or "No reason was given.", 300) if refused else "",
            thinking=_thinking(transcript),
            reasoning_tokens=total("thinkingTokens"),
            cut_off=result.get("stop_reason") == "max_tokens",
            input_tokens=total(*_INPUT) if by_model else None,
            output_tokens=total("outputTokens") if by_model else None,
            cached_tokens=total("cacheReadInputTokens"),
            cost_usd=result.get("total_cost_usd"),
            errands=_subagent_calls(transcript),
        )


def _thinking(transcript: Transcript) -> str:
    own = (e for e in transcript.of_type("assistant") if not e.get("parent_tool_use_id"))
    parts = (block.get("thinking") for event in own for block in _blocks(event["message"]))
    return storable("\n\n".join(filter(None, parts)))


def _subagent_calls(transcript: Transcript) -> tuple[SubagentCall, ...]:
    # `tool_use_result` has the subagent's reply, without the notice around it.
    results = {
        block.get("tool_use_id"): _text(event.get("tool_use_result")) or _text(block)
        for event in transcript.of_type("user")
        for block in _blocks(event["message"])
    }
    return tuple(
        SubagentCall(
            task=storable(str(call["input"].get("prompt"))), result=results.get(call["id"], "")
        )
        for event in transcript.of_type("assistant")
        for call in _blocks(event["message"])
        if call.get("type") == "tool_use" and call["name"] in _SUBAGENT_TOOLS
    )


def _blocks(holder: object) -> list[dict[str, Any]]:
    content = holder.get("content") if isinstance(holder, dict) else None
    return [{"text": content}] if isinstance(content, str) else content or []


def _text(holder: object) -> str:
    return storable("\n".join(block.get("text", "") for block in _blocks(holder)))
