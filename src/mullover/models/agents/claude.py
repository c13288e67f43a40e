"""Claude Code."""

import json
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mullover.core.budget import ModelUsage
from mullover.core.model import ModelReply, ModelRequest, SubagentCall
from mullover.core.text import headline, storable
from mullover.models.agents.agent import AgentModel
from mullover.models.agents.monitor import LONGEST_CALL, SERVER, Monitor
from mullover.models.agents.process import Transcript
from mullover.models.agents.prompt import system_prompt
from mullover.models.agents.providers import claude_settings

SUBAGENT_GUIDANCE = (
    "You may hand independent, self-contained parts of the work to subagents, several at once. "
    "Give each all that it needs. Do small or dependent parts yourself."
)
_FLAGS = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--no-session-persistence", "--setting-sources", "", "--strict-mcp-config"),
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


class _Monitor(Monitor):
    """A monitor that asks for each response's cost, which is else reported only at the end."""

    _response = ""

    def on_event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "stream_event", "event": {"type": "message_start", "message": message}}:
                self.turn.begun = self.turn.responding = True
                self._response = f"usage after {message.get('id')}"
            case {"type": "assistant", "message": message}:
                for block in _blocks(message):
                    self._on_block(block)
            case {"type": "stream_event", "event": {"type": "message_stop"}}:
                self._ask_for_usage()
            case {"type": "control_response", "response": answer}:
                self._on_usage(answer)
            case {"type": "result"}:
                self.spent = _usage(event.get("modelUsage"), event) or self.spent
                self._stdin.close()

    def _on_block(self, block: dict[str, Any]) -> None:
        match block:
            case {"type": "tool_use", "id": key, "name": name}:
                self.turn.calls[key] = name.removeprefix(f"mcp__{SERVER}__")
            case {"text": text} if text:
                self.turn.texts.append(text)
            case {"thinking": thinking} if thinking:
                self.turn.thinking.append(thinking)

    def _ask_for_usage(self) -> None:
        request = {"subtype": "get_usage", "skip_behaviors": True}
        line = {"type": "control_request", "request_id": self._response, "request": request}
        if not self._stdin.is_closing():
            self._stdin.write(f"{json.dumps(line)}\n".encode())

    def _on_usage(self, answer: dict[str, Any]) -> None:
        session = (answer.get("response") or {}).get("session", {})
        self.spent = _usage(session.get("model_usage"), session) or self.spent
        self.turn.responses += 1
        self.turn.responding = answer.get("request_id") != self._response


class ClaudeCode(AgentModel):
    provider, program, log_in = "claude-code", "claude", "claude auth login"
    login_status = ("auth", "status")
    monitor = _Monitor
    live_environment = {
        # Safe mode would turn these off, but the tool server too.
        "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        # The first request has the tools, and all the calls of a response wait together.
        "MCP_CONNECTION_NONBLOCKING": "false",
        "ENABLE_TOOL_SEARCH": "false",
        "CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY": "100",
        "MCP_TOOL_TIMEOUT": str(1000 * LONGEST_CALL),
        "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": str(1000 * LONGEST_CALL),
        "DISABLE_AUTO_COMPACT": "1",  # The loop trims the conversation.
    }

    @cached_property
    def _provider_settings(self) -> dict[str, Any]:
        return claude_settings()

    async def open(self, notify: Callable[[str], None]) -> None:
        await super().open(notify)
        if {**os.environ, **self._provider_settings["env"]}.get("ANTHROPIC_API_KEY"):
            notify(f"ANTHROPIC_API_KEY is set, so {self.name} bills that key, and no subscription.")

    def _command(self, request: ModelRequest, scratch: Path, server: Sequence[str]) -> list[str]:
        # An allow-list: a deny-list would leave Bash and Edit on.
        tools = [*(_READING if request.folder else ()), *(["Agent"] if self._subagents else [])]
        file, system = scratch / "system.txt", system_prompt(request)
        file.write_text(f"{system}\n\n{SUBAGENT_GUIDANCE}" if self._subagents else system, "utf-8")
        # In a file, since they may hold a key, and anyone can read a command line.
        (settings := scratch / "settings.json").write_text(json.dumps(self._provider_settings))
        return [
            *_FLAGS,
            *(_server_flags(*server) if server else ["--safe-mode"]),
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
        usage = _usage(result.get("modelUsage"), result)
        return ModelReply(
            text="" if refused else text,
            refusal=headline(text or "No reason was given.", 300) if refused else "",
            thinking=_thinking(transcript),
            reasoning_tokens=usage.reasoning_tokens if usage else 0,
            cut_off=result.get("stop_reason") == "max_tokens",
            input_tokens=usage.input_tokens if usage else None,
            output_tokens=usage.output_tokens if usage else None,
            cached_tokens=usage.cached_tokens if usage else 0,
            cost_usd=result.get("total_cost_usd"),
            errands=_subagent_calls(transcript),
        )


def _server_flags(command: str, *arguments: str) -> list[str]:
    config = {"mcpServers": {SERVER: {"command": command, "args": arguments}}}
    return [
        *("--mcp-config", json.dumps(config), "--allowedTools", f"mcp__{SERVER}"),
        "--include-partial-messages",
    ]


def _usage(by_model: dict[str, Any] | None, report: dict[str, Any]) -> ModelUsage | None:
    """Add up the usage by model, which unlike a report's `usage` includes subagents."""
    if not by_model:
        return None

    def total(*keys: str) -> int:
        return sum(usage.get(key, 0) for usage in by_model.values() for key in keys)

    return ModelUsage(
        input_tokens=total(*_INPUT),
        output_tokens=total("outputTokens"),
        cached_tokens=total("cacheReadInputTokens"),
        reasoning_tokens=total("thinkingTokens"),
        cost_usd=report.get("total_cost_usd"),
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
