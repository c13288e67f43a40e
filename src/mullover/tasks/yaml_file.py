"""A YAML or JSON file that a person wrote, read with the line of everything in it."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from mullover.core.errors import ConfigError
from mullover.workspace.documents import Location, first_fault, plain_key, read_settings

M = TypeVar("M", bound=BaseModel)

_MOST_VALUES = 10_000


class YamlFile:
    def __init__(self, path: Path, verbatim: Collection[str] = ()) -> None:
        """Under the `verbatim` keys stand the author's own words, which are kept as written."""
        self.path, self._verbatim = path, verbatim
        self._lines: dict[Location, int] = {(): 1}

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
        text = read_settings(self.path)
        if text.lstrip().startswith("{"):  # JSON may be indented with tabs, and YAML may not
            text = text.replace("\t", " ")
        try:
            node = yaml.compose(text, yaml.SafeLoader)
            if not isinstance(node, yaml.MappingNode):
                keys = [name for name, field in shape.model_fields.items() if field.is_required()]
                raise self.fault((), f"This should be a mapping with the keys {', '.join(keys)}.")
            return self._value(node, ())
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            self._lines[()] = mark.line + 1 if mark else 1
            raise self.fault((), f"This is not valid YAML or JSON: {error.problem}.") from None
        except yaml.YAMLError as error:
            raise self.fault((), f"This is not valid YAML or JSON: {error}") from None
        except RecursionError:
            raise self.fault((), "It is nested too deeply, or an alias holds itself.") from None

    def _value(self, node: yaml.Node, where: Location) -> Any:
        """Scalars stay strings for pydantic to convert: YAML would read the mix 4:1 as 241."""
        self._lines.setdefault(where, node.start_mark.line + 1)
        if len(self._lines) > _MOST_VALUES:
            raise self.fault((), f"It has over {_MOST_VALUES:,} values. Use fewer aliases.")
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*where, n)) for n, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return _whole(node.value)
        inherited, own = {}, {}
        for key_node, value_node in node.value:
            verbatim = bool(where) and where[-1] in self._verbatim
            key = _whole(str(key_node.value)).strip() if verbatim else plain_key(key_node.value)
            self._lines[(*where, key)] = key_node.start_mark.line + 1
            if key in own:
                raise self.fault((*where, key), f"The key {key!r} is there twice. Remove one.")
            value = self._value(value_node, (*where, key))
            if key == "<<" and isinstance(value, dict):
                inherited = value
            elif not value_node.tag.endswith(":null"):
                own[key] = value
        return inherited | own


def _whole(text: str) -> str:
    """JSON escapes an emoji as two halves, which the YAML reader leaves apart."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
