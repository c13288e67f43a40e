"""How a model is best used, as data. This is the only code that looks at a model's size."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from mullover.core.model import Abilities, Reasoning

THINKING_LIMIT = 32_000
"""Tokens of a reply with thinking. OpenAI advises at least 25,000."""
_BRIEF_THINKING = {"low": 256, "medium": 1024, "high": 4096}


@dataclass(frozen=True)
class ModelProfile:
    """The defaults suit a strong model."""

    context: int
    """Tokens of prompt and reply together."""
    max_output: int = 4096
    """Tokens of one reply, without its thinking."""
    max_thinking: int = 0
    """Tokens on top of those, as far as the context allows."""
    evidence_size: int = 40_000
    """Characters of code and check output in a prompt."""
    briefing_size: int = 6000
    """The same, where the model has tools to read more."""
    whole_files: bool = True
    """Files that the user names come on top of that, as far as the context allows."""
    result_size: int = 12_000
    """Characters of one tool result."""
    diff_size: int = 6000
    """Characters of a patch in a prompt."""
    temperatures: tuple[float, float] | None = None
    """Steady and varied. None sends none: some providers refuse one, which costs a call."""
    thinks: bool = False
    """It reasons by itself. A provider may refuse a prompt that asks it to show its reasoning."""
    bounded_replies: bool = False
    """Schemas limit each text and list, for a model that rambles until it is cut off."""
    prompt_style: Literal["instructions", "guided"] = "instructions"
    """`guided` shows an example or starts the reply, and asks for one thing at a time."""
    tool_style: Literal["full", "basic"] = "full"
    """`basic` is one briefly described call at a time, with no look-ups, probes or repeats."""
    repair_strategy: Literal["edit", "infill"] = "edit"
    """`edit` has the model find the fault. With `infill`, it rewrites a suspect that code names."""
    uses_feedback: bool = True
    """A failed attempt is better revised than replaced by a new sample."""
    can_judge: bool = True
    """Its verdicts are better than chance."""

    @property
    def is_guided(self) -> bool:
        return self.prompt_style == "guided"

    def temperature(self, *, varied: bool) -> float | None:
        return self.temperatures[varied] if self.temperatures else None


def default_reasoning(abilities: Abilities, effort: Reasoning) -> Reasoning | None:
    """Return the level for a model whose user has set none."""
    if not abilities.thinks:
        return None
    # A small model mostly runs on a CPU, where thinking takes minutes.
    return "off" if abilities.small and effort != "high" else effort


@cache
def profile_for(abilities: Abilities, reasoning: Reasoning | None = None) -> ModelProfile:
    profile = _small(abilities, reasoning) if abilities.small else _strong(abilities, reasoning)
    if not (limit := abilities.max_output):
        return profile
    answer = min(profile.max_output, limit)
    return replace(profile, max_output=answer, max_thinking=limit - answer)


def _strong(abilities: Abilities, reasoning: Reasoning | None) -> ModelProfile:
    thinks = abilities.thinks or reasoning not in (None, "off")
    thinking = THINKING_LIMIT - ModelProfile.max_output if thinks else 0
    # A briefing is never trimmed, so it takes no more than about a quarter of the context.
    briefing = min(ModelProfile.briefing_size, abilities.context)
    return ModelProfile(
        abilities.context, max_thinking=thinking, briefing_size=briefing, thinks=thinks
    )


def _small(abilities: Abilities, reasoning: Reasoning | None) -> ModelProfile:
    # A small model reads slowly, and is distracted by a long prompt.
    return ModelProfile(
        abilities.context,
        max_output=600,
        max_thinking=_BRIEF_THINKING.get(reasoning or "off", 0),
        evidence_size=5000,
        briefing_size=3500,
        whole_files=False,
        result_size=2000,
        diff_size=1500,
        temperatures=(0.1, 0.7),
        thinks=reasoning not in (None, "off"),
        bounded_replies=True,
        prompt_style="guided",
        tool_style="basic",
        repair_strategy="infill" if abilities.prefill else "edit",
        uses_feedback=False,
        can_judge=False,
    )
