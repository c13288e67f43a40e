"""Libraries of templates for structured steps, and the order in which they may come."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from mullover.core.errors import ConfigError, suggest
from mullover.core.frozen import Frozen
from mullover.tasks.definition import Name
from mullover.tasks.yaml_file import YamlFile
from mullover.workspace.documents import as_path

_BUILTIN = Path(__file__).parent / "builtin" / "libraries"
_SLOT = re.compile(r"\{(\w+)\}")
# No comma or stop but in a number, so that a small model has to go on with the template's words.
_WORDS = r'([^"\\{}<>.,\n]|[0-9][.,][0-9]){1,70}'
_FILLINGS = {
    "expression": r"[0-9(]([0-9+*/(). -]|,[0-9]{3}){2,60}",
    "result": r"-?[0-9]{1,12}(,[0-9]{3}){0,3}[.]?[0-9]{0,4}",
    "answer": r'[^"\\{}<>\n][^"\\\n]{0,299}',
}
START = "start"

Stage = Annotated[Name, AfterValidator(str.lower)]


class Template(Frozen):
    """Code fills `{result}` with the value of `{expression}`. An `{answer}` ends the reasoning."""

    name: Name
    stage: Stage
    text: str

    @model_validator(mode="after")
    def _can_be_filled(self) -> Self:
        if not self.slots or "template" in self.slots:
            raise ValueError("A template needs a {slot}, with any name but `template`")
        if self.calculates and "expression" not in self.slots:
            raise ValueError("A {result} is computed from an {expression}. Add one")
        return self

    @property
    def gaps(self) -> list[str]:
        """The name in each pair of braces."""
        return _SLOT.findall(self.text)

    @property
    def slots(self) -> list[str]:
        """The gaps that the model fills."""
        return [slot for slot in dict.fromkeys(self.gaps) if slot != "result"]

    @property
    def calculates(self) -> bool:
        return "{result}" in self.text

    @property
    def concludes(self) -> bool:
        return "answer" in self.slots

    @property
    def form(self) -> str:
        """The sentence as a model is to write it: on one line, and fit for a JSON string."""
        return " ".join(re.sub(r'["\\]', "'", self.text).split())

    @property
    def pattern(self) -> str:
        """The form as a regular expression that a grammar can enforce."""
        return "".join(self._parts)

    @property
    def _parts(self) -> list[str]:
        """Patterns for its own words and its gaps, by turns."""
        return [
            _FILLINGS.get(part, _WORDS) if n % 2 else re.sub(r"[.?*+()|$^{}\[\]]", r"\\\g<0>", part)
            for n, part in enumerate(_SLOT.split(self.form))
        ]

    def read(self, sentence: str) -> dict[str, str] | None:
        """Return the text in each gap, if the sentence has this form."""
        named = (f"(?P<_{n}>{part})" if n % 2 else part for n, part in enumerate(self._parts))
        match = re.fullmatch("".join(named), sentence)
        return match and dict(zip(self.gaps, match.groupdict().values(), strict=True))

    def filled(self, values: dict[str, str]) -> str:
        return _SLOT.sub(lambda slot: values[slot[1]], self.text)


class Library(Frozen):
    format: Annotated[int, Field(ge=1, le=1)] = 1
    name: Name
    signs: tuple[str, ...] = ()
    """Beginnings of words, by which a built-in library is chosen for a problem."""
    example: str = ""
    """A problem and its steps, a line each, which a small model is shown."""
    templates: Annotated[tuple[Template, ...], Field(min_length=1, max_length=100)]
    order: dict[Stage, tuple[Stage, ...]]
    """The stages that may follow each stage, and under `start` those that may come first."""

    @field_validator("templates")
    @classmethod
    def _names_differ(cls, templates: tuple[Template, ...]) -> tuple[Template, ...]:
        if len({template.name for template in templates}) < len(templates):
            raise ValueError("Two templates have the same name. Give each its own")
        return templates

    @field_validator("order")
    @classmethod
    def _stages_exist(
        cls, order: dict[str, tuple[str, ...]], info: ValidationInfo
    ) -> dict[str, tuple[str, ...]]:
        stages = {START, *(template.stage for template in info.data.get("templates", ()))}
        for name in (name for stage, after in order.items() for name in (stage, *after)):
            if name not in stages and len(stages) > 1:
                raise ValueError(f"No template has the stage {name!r}. {suggest(name, stages)}")
        return order

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if START not in self._steps_to_end():
            raise ValueError("`order` leads from `start` to no template with an {answer}. Add one")
        return self

    @property
    def shortest(self) -> int:
        return self._steps_to_end()[START]

    @property
    def later(self) -> list[Template]:
        """The templates that may follow another."""
        stages = {s for stage, after in self.order.items() if stage != START for s in after}
        return [template for template in self.templates if template.stage in stages]

    def after(self, previous: str | None, steps_left: int) -> list[Template]:
        """Return the templates that may follow this one, and still end within so many steps."""
        stage = next((t.stage for t in self.templates if t.name == previous), START)
        to_end = self._steps_to_end()
        return [
            template
            for template in self.templates
            if template.stage in self.order.get(stage, ())
            and (template.concludes or to_end.get(template.stage, steps_left) < steps_left)
        ]

    def onward(self, offered: list[Template]) -> list[Template]:
        """Return those that come nearest to the end; or all, if the end is among them."""
        if any(template.concludes for template in offered):
            return offered
        to_end = self._steps_to_end()
        fewest = min((to_end[template.stage] for template in offered), default=0)
        return [template for template in offered if to_end[template.stage] == fewest]

    def _steps_to_end(self) -> dict[str, int]:
        steps: dict[str, int] = {}
        for distance in range(1, len(self.order) + 1):
            near = {t.stage for t in self.templates if t.concludes or t.stage in steps}
            steps = {s: distance for s, after in self.order.items() if near & set(after)} | steps
        return steps


def names() -> list[str]:
    return sorted(file.stem for file in _BUILTIN.glob("*.yaml"))


def load(source: str) -> Library:
    """Load a built-in library by name, or the user's own by path."""
    path = _BUILTIN / f"{source.lower()}.yaml" if source.lower() in names() else as_path(source)
    if not path.suffix and not path.is_file():
        raise ConfigError(f"Unknown library {source!r}. {suggest(source, names())}")
    return YamlFile(path, verbatim=("order",)).read(Library)
