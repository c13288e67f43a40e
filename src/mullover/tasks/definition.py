"""What a task file holds."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from mullover.core.errors import ConfigError
from mullover.core.frozen import Frozen
from mullover.core.ratio import Ratio
from mullover.tasks import templates
from mullover.workspace.documents import plain_key

Name = Annotated[str, Field(pattern=r"^\w[\w -]*$", max_length=60)]
Keyword = BeforeValidator(plain_key)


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


class Definition(Frozen):
    format: Annotated[int, Field(ge=1, le=1)] = 1
    name: Name
    framing: str = ""
    """Who the model is and what good work looks like. Every technique uses it."""
    steps: Annotated[tuple[Step, ...], Field(min_length=1, max_length=50)]
    views: tuple[str, ...] = ()
    """The first model takes the first, and so on. A lone model takes them in turn."""
    verdicts: Annotated[dict[Name, PositiveFloat], Field(min_length=2)] = {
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
    prompts: dict[str, str] = {}
    """Templates by name. Once loaded, all that a run will use."""

    @model_validator(mode="after")
    def _steps_differ(self) -> Self:
        names = ["problem", *(step.name for step in self.steps)]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"The step name {twice!r} is taken. Give each step its own")
        return self

    def step(self, name: str) -> Step:
        for step in self.steps:
            if step.name == name:
                return step
        raise ConfigError(f"The task {self.name!r} has no step {name!r}. Add it to its file.")

    @property
    def patch_step(self) -> Step | None:
        return next((step for step in self.steps if step.proof == "patch"), None)

    def render(self, prompt: str, /, **values: object) -> str:
        return templates.render(self.prompts[prompt], values, name=prompt)
