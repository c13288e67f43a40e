"""Claude Code and Codex as models: the user's own binary, launched for a call or an attempt."""

from mullover.models.agents.agent import AgentModel
from mullover.models.agents.claude import ClaudeCode
from mullover.models.agents.codex import Codex

AGENTS: dict[str, type[AgentModel]] = {agent.provider: agent for agent in (ClaudeCode, Codex)}
