"""What a local model is: read from its files or, before they are downloaded, from its name."""

import re
from dataclasses import dataclass
from pathlib import Path

from mullover.models.local import weights
from mullover.models.local.header import read_header

_SMALL_BELOW = 12e9  # parameters
_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z\d])")
_THINKERS = re.compile(r"smollm3|qwen3(?!.*(instruct|coder))|qwq|r1-distill")
_TOOL_USERS = re.compile(r"smollm3|qwen3-(?!coder)|qwen2\.5|qwq")
_SYSTEM_OVERRIDE = "/system_override"


@dataclass(frozen=True)
class Traits:
    parameters: float = 0
    """Zero if unknown."""
    thinks: bool = False
    """It reasons between `<think>` tags."""
    tools: bool = False
    """It calls tools with JSON between `<tool_call>` tags."""
    context: int | None = None
    """The most that it was trained for."""
    system_override: str = ""
    """Words in a system message that keep SmolLM3's template from adding to it."""

    @property
    def small(self) -> bool:
        return self.parameters < _SMALL_BELOW


def traits_of(source: Path | str) -> Traits:
    """Describe a file, a folder of safetensors or a repository, without using the network."""
    path = weights.cached(source) if isinstance(source, str) else source
    if path.is_dir():
        return _of_folder(path)
    if header := read_header(path):
        metadata = header.metadata
        context = metadata.get(f"{metadata.get('general.architecture')}.context_length")
        return _of_template(metadata.get("tokenizer.chat_template", ""), header.parameters, context)
    return _of_name(Path(source).name.lower())


def _of_folder(folder: Path) -> Traits:
    files = (folder / "chat_template.jinja", folder / "tokenizer_config.json")
    template = next((file.read_text("utf-8", "replace") for file in files if file.is_file()), "")
    size = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    return _of_template(template, size / 2, None)


def _of_template(template: str, parameters: float, context: int | None) -> Traits:
    return Traits(
        parameters,
        # Some that never think still strip the tag from earlier turns, so look only at the end.
        thinks="<think>" in template.rpartition("add_generation_prompt")[2],
        tools="<tool_call>" in template and "<args-json-object>" in template,
        context=context,
        system_override=_SYSTEM_OVERRIDE if _SYSTEM_OVERRIDE in template else "",
    )


def _of_name(name: str) -> Traits:
    parameters = 0.0
    if size := _SIZE.search(name):
        parameters = int(size[1] or 1) * float(size[2]) * (1e9 if size[3] == "b" else 1e6)
    return Traits(parameters, bool(_THINKERS.search(name)), bool(_TOOL_USERS.search(name)))
