"""Which task and which technique a run gets, and how much it may spend."""

from dataclasses import dataclass

from mullover import config
from mullover.api import catalogue
from mullover.api.options import Options
from mullover.api.routing import route
from mullover.config import Settings
from mullover.core.budget import DEFAULT_BUDGET, Budget
from mullover.core.model import Model, Reasoning
from mullover.models.profile import ModelProfile, default_reasoning
from mullover.search.settings import TreeFlags
from mullover.tasks.task import Task, definition_of
from mullover.techniques.auto import by_words, effort
from mullover.techniques.auto.by_words import Features, TechniqueChoice
from mullover.techniques.base import Builtin, names_in
from mullover.techniques.tuning import Tuning


@dataclass(frozen=True)
class Method:
    technique: str
    why: str | None
    tuning: Tuning
    versions: dict[str, int]
    warnings: tuple[str, ...] = ()


def tasks_for(problem: str, options: Options) -> list[Task]:
    return catalogue.named(options.get("task") or route(problem, check=bool(options.get("check"))))


def budget_for(settings: Settings) -> Budget:
    factor = effort.BUDGET_FACTOR[settings.effort]
    limits = {name: limit * factor for name, limit in DEFAULT_BUDGET.model_dump().items()}
    return settings.budget.over(Budget.model_validate(limits))


def reasoning_for(model: Model, settings: Settings) -> Reasoning | None:
    """Return `--reasoning`, or else the model's own setting, or else what suits the effort."""
    given = settings.reasoning or model.abilities.reasoning
    return given or default_reasoning(model.abilities, settings.effort)


def method_for(
    problem: str,
    options: Options,
    settings: Settings,
    tasks: list[Task],
    profiles: list[ModelProfile],
    *,
    has_code: bool,
) -> Method:
    defaults = [effort.defaults(settings.effort, can_judge=any(p.can_judge for p in profiles))]
    name, why = settings.technique, None
    if callable(own := options.get("technique")):
        tuning = settings.tuning(*defaults)
        name = getattr(own, "__name__", type(own).__name__.lower())
        return Method(name, None, tuning, _versions(tuning.techniques()))
    if name == "auto":
        choice = _choice(problem, options, settings, tasks, profiles, has_code)
        name, why = choice.technique, choice.why
        defaults.append(choice.settings)
    tuning = settings.tuning(*defaults)
    techniques = tuning.techniques()
    used = {inner: techniques[inner] for inner in tuning.chain(name)}
    idle = sorted(_tuned(options) - used.keys())
    warnings = tuple(f"The settings for {other} do nothing under {name}." for other in idle)
    return Method(name, why, tuning, _versions(used), warnings)


def _tuned(options: Options) -> set[str]:
    """Return the techniques that were given settings in this very call."""
    for_tree = options.get("save_task") or any(map(options.get, TreeFlags.model_fields))
    return config.tables(options.get("options") or {}).keys() | ({"tree"} if for_tree else set())


def _choice(
    problem: str,
    options: Options,
    settings: Settings,
    tasks: list[Task],
    profiles: list[ModelProfile],
    has_code: bool,
) -> TechniqueChoice:
    tables = config.tables(options.get("options") or {}).values()
    nested = (str(table.get(key)) for table in tables for key in ("of", "expand"))
    inner = {name for value in nested for name in names_in(value)}
    patches = has_code and _wants_patch(options, tasks)
    if patches and options.get("escalate"):
        return TechniqueChoice("repair", "--escalate was given")
    if len(outermost := _tuned(options) - inner) == 1:
        return TechniqueChoice(min(outermost), "its own settings were given")
    for_tree = settings.model_fields_set & {"tree", *TreeFlags.model_fields}
    if patches and not (for_tree or options.get("save_task")):
        return TechniqueChoice("repair", "the task is to change code")
    features = Features(
        problem,
        settings.effort,
        calls=budget_for(settings).max_calls or 0,
        check=bool(options.get("check")),
        stepwise=bool(options.get("task")) or not definition_of(tasks[0]).planned,
        tools=bool(options.get("tools")),
        repository=bool(options.get("repo")),
        servers=tuple(settings.mcp_servers),
        guided=all(profile.prompt_style == "guided" for profile in profiles),
    )
    return by_words.choose(features)


def _wants_patch(options: Options, tasks: list[Task]) -> bool:
    """Whether the tasks are all built in, and one of them calls for a patch."""
    names = [catalogue.builtin_name(task) for task in tasks]
    patching = {"debug", "refactor", *["custom"] * bool(options.get("check"))}
    return all(names) and not patching.isdisjoint(names)


def _versions(techniques: dict[str, Builtin]) -> dict[str, int]:
    return {name: technique.version for name, technique in techniques.items()}
