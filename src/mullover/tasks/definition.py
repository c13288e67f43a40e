"""What a task file holds."""

from itertools import takewhile
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from mullover.core.errors import ConfigError, suggest
from mullover.core.frozen import Frozen
from mullover.core.ratio import Ratio
from mullover.core.thought import PROBLEM_KINDS
from mullover.tasks import templates
from mullover.workspace.documents import plain_key

Name = Annotated[str, Field(pattern=r"^\w[\w -]*$", max_length=60)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Keyword = BeforeValidator(plain_key)

_PATCH_PROMPT = "Make the change to the code that this calls for."


class Step(Frozen):
    name: Name
    title: str = ""
    prompt: str
    fields: dict[Name, str] = {}
    """What a thought consists of, each part with its description. Without any, it is prose."""
    proof: Annotated[Literal["citation", "probe", "patch"], Keyword] | None = None
    """On a repository, what a thought must come with for code to check."""
    mix: Ratio | None = None
    generate: PositiveInt | None = None
    """Thoughts for each parent, where that is not to be the search's own number."""
    branch: bool = True
    """If false, this step and those after it are written once, for the winner."""

    @property
    def heading(self) -> str:
        return self.title or self.name.replace("_", " ").capitalize()


class Veto(Frozen):
    """A mark under `below` gives this verdict, whatever the judge called it."""

    criterion: Name
    below: Annotated[float, Field(ge=0, le=10)]
    verdict: Name


class Size(Frozen):
    """How widely to search a problem whose complexity, from 0 to 1, is over `above`."""

    above: float = -1
    generate: PositiveInt = 5
    evaluate: PositiveInt = 3
    depth: PositiveInt | None = None
    """The steps to branch over. The others are written once, on the best path."""


class Definition(Frozen):
    format: Annotated[int, Field(ge=1, le=1)] = 1
    name: Name
    framing: str = ""
    """Who the model is and what good work looks like. Every technique uses it."""
    steps: Annotated[tuple[Step, ...], Field(min_length=1, max_length=50)]
    planned: bool = False
    """A model plans the steps that lead up to the last. The file's own stand in if it cannot."""
    baseline: Annotated[Literal["fails", "passes"], Keyword] = "fails"
    """What the check must do on the untouched code."""
    sizes: tuple[Size, ...] = ()
    views: tuple[str, ...] = ()
    """The first model takes the first, and so on. A lone model takes them in turn."""
    verdicts: Annotated[dict[Name, Weight], Field(min_length=2)] = {
        "poor": 0.5,
        "acceptable": 5,
        "good": 10,
        "excellent": 20,
    }
    rubric: dict[Name, PositiveFloat] = {
        "feasibility": 0.3,
        "impact": 0.3,
        "safety": 0.2,
        "simplicity": 0.2,
    }
    scoring: Annotated[Literal["bands", "blend"], Keyword] = "bands"
    vetoes: tuple[Veto, ...] = ()
    prompts: dict[str, str] = {}
    """The `propose`, `value` and `vote` templates. Loading fills in the defaults."""

    @field_validator("steps")
    @classmethod
    def _steps_differ(cls, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        names = [*PROBLEM_KINDS, *(step.name for step in steps)]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"The step name {twice!r} is taken. Give each step its own")
        return steps

    @field_validator("verdicts")
    @classmethod
    def _weights_differ(cls, verdicts: dict[str, float]) -> dict[str, float]:
        if len(set(verdicts.values())) < len(verdicts):
            raise ValueError("Two verdicts have the same weight. Give each its own")
        return verdicts

    @field_validator("vetoes")
    @classmethod
    def _vetoes_apply(cls, vetoes: tuple[Veto, ...], info: ValidationInfo) -> tuple[Veto, ...]:
        def listed(name: str, among: str) -> str:
            known = list(info.data.get(among, [name]))
            spellings = {plain_key(other): other for other in known}
            if plain_key(name) not in spellings:
                raise ValueError(f"{name!r} is not under `{among}`. {suggest(name, known)}")
            return name if name in known else str(spellings[plain_key(name)])

        return tuple(
            Veto(
                criterion=listed(veto.criterion, "rubric"),
                below=veto.below,
                verdict=listed(veto.verdict, "verdicts"),
            )
            for veto in vetoes
        )

    def step(self, name: str) -> Step:
        for step in self.steps:
            if step.name == name:
                return step
        raise ConfigError(f"The task {self.name!r} has no step {name!r}. Add it to its file.")

    @property
    def patch_step(self) -> Step | None:
        return next((step for step in self.steps if step.proof == "patch"), None)

    @property
    def answer_step(self) -> Step:
        """The step that gives the result, which a planned task keeps."""
        return self.patch_step or self.steps[-1]

    @property
    def is_refactoring(self) -> bool:
        return self.baseline == "passes"

    @property
    def on_code(self) -> bool:
        """Whether it works on the repository around the caller, without being given one."""
        return any(step.proof for step in self.steps)

    @property
    def ladder(self) -> list[str]:
        """The verdicts, from worst to best."""
        return sorted(self.verdicts, key=self.verdicts.__getitem__)

    def size(self, complexity: float) -> Size:
        fitting = (size for size in self.sizes if complexity > size.above)
        return max(fitting, key=lambda size: size.above, default=Size())

    def patching(self) -> Self:
        """Return this task with a step that writes a patch, which a run with a check needs."""
        name, taken = "patch", {step.name for step in self.steps}
        while name in taken:
            name += "_"
        patch = Step(name=name, prompt=_PATCH_PROMPT, proof="patch", generate=1)
        before = list(takewhile(lambda step: step.branch, self.steps))
        return self.model_copy(update={"steps": (*before, patch, *self.steps[len(before) :])})

    def render(self, prompt: str, /, **values: object) -> str:
        return templates.render(self.prompts[prompt], values, name=prompt)
