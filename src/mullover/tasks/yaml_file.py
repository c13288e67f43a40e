"""A YAML or JSON file that a person wrote, read with the line of everything in it."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from yaml.reader import ReaderError

from mullover.core.errors import ConfigError
from mullover.workspace.documents import MAX_BYTES, Location, first_fault, plain_key, read_settings

M = TypeVar("M", bound=BaseModel)

_MOST_VALUES = 10_000
_MOST_LEVELS = 32
_TOO_MANY = f"It has over {_MOST_VALUES:,} values, aliases expanded. Use fewer."
_TOO_LONG = f"It is over {MAX_BYTES >> 20} MiB, aliases expanded. Use fewer."
_TOO_DEEP = f"It is nested too deeply, or an alias holds itself. Use at most {_MOST_LEVELS} levels."


class _TooMany(Exception):
    pass


class _Loader(yaml.SafeLoader):
    """A loader that stops at the limit, as parsing all of a large file would take a minute."""

    nodes = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        self.nodes += 1
        if self.nodes > 2 * _MOST_VALUES:  # a key is a node too
            raise _TooMany
        return super().compose_node(parent, index)


class YamlFile:
    def __init__(self, path: Path, verbatim: Collection[str] = ()) -> None:
        """Under the `verbatim` keys stand the author's own words, which are kept as written."""
        self.path, self._verbatim = path, verbatim
        self._lines: dict[Location, int] = {(): 1}
        self._values = self._characters = 0

    def read(self, shape: type[M]) -> M:
        try:
            return shape.model_validate(self._document(shape))
        except ValidationError as error:
            raise self.fault(*first_fault(error, shape)) from None

    def fault(self, where: Location, cause: str) -> ConfigError:
        while where not in self._lines:
            where = where[:-1]
        return ConfigError(f"{self.path}, line {self._lines[where]}: {cause}")

    def _document(self, shape: type[BaseModel]) -> Any:
        text = _as_yaml(read_settings(self.path))
        try:
            node = yaml.compose(text, _Loader)
            if not isinstance(node, yaml.MappingNode):
                keys = [name for name, field in shape.model_fields.items() if field.is_required()]
                raise self.fault((), f"This should be a mapping with the keys {', '.join(keys)}.")
            return self._value(node, ())
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            self._lines[()] = mark.line + 1 if mark else 1
            tab = mark and text.startswith("\t", mark.index)
            cause = "a tab stands among spaces. Use spaces only" if tab else error.problem
            raise self.fault((), f"This is not valid YAML or JSON: {cause}.") from None
        except ReaderError as error:
            self._lines[()] = text.count("\n", 0, error.position) + 1
            cause = f"It has the control character {text[error.position]!r}. Remove it."
            raise self.fault((), cause) from None
        except _TooMany:
            raise self.fault((), _TOO_MANY) from None
        except (ValueError, OverflowError):
            raise self.fault((), "An escape names no character. Write \\ as \\\\.") from None
        except RecursionError:
            raise self.fault((), _TOO_DEEP) from None

    def _value(self, node: yaml.Node, where: Location) -> Any:
        """Leave scalars as strings for pydantic to convert: YAML would read the mix 4:1 as 241."""
        self._lines.setdefault(where, node.start_mark.line + 1)
        self._values += 1
        if self._values > _MOST_VALUES:
            raise self.fault((), _TOO_MANY)
        if not isinstance(node, yaml.CollectionNode):
            return self._text(node)
        if len(where) >= _MOST_LEVELS:
            raise self.fault(where, _TOO_DEEP)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*where, n)) for n, item in enumerate(node.value)]
        return self._mapping(node, where)

    def _mapping(self, node: yaml.Node, where: Location) -> dict[str, Any]:
        inherited, own = {}, {}
        verbatim = bool(where) and where[-1] in self._verbatim
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self.fault(where, "A text that starts with { needs quotes. Add them.")
            key = self._text(key_node).strip() if verbatim else plain_key(self._text(key_node))
            self._lines[(*where, key)] = key_node.start_mark.line + 1
            if key in own:
                raise self.fault((*where, key), f"The key {key!r} is there twice. Remove one.")
            value = self._value(value_node, (*where, key))
            if key == "<<" and isinstance(value, dict):
                inherited = value
            elif not value_node.tag.endswith(":null"):
                own[key] = value
        return inherited | own

    def _text(self, node: yaml.Node) -> str:
        self._characters += len(node.value)
        if self._characters > MAX_BYTES:
            raise self.fault((), _TOO_LONG)
        return _whole(node.value)


def _as_yaml(text: str) -> str:
    """Remove what editors and JSON allow, and YAML does not: tabs, and comments after //."""
    uncommented = re.sub(r"^[ \t]*//.*", "", text, flags=re.M)
    if uncommented.lstrip().startswith("{"):
        return uncommented.replace("\t", " ")
    if re.search(r"^ +\S", text, re.M):  # then nothing says how wide a tab is
        return text
    return re.sub(r"^\t+", lambda tabs: tabs[0].expandtabs(2), text, flags=re.M)


def _whole(text: str) -> str:
    """Join surrogate pairs, which is how JSON escapes an emoji."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
