"""Which task and which technique a run gets, and how much it may spend."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mullover import config
from mullover.api import catalogue
from mullover.api.options import Options
from mullover.api.routing import plain_task, route
from mullover.config import Settings
from mullover.context.requirements import Requirements
from mullover.core.budget import DEFAULT_BUDGET, Budget
from mullover.core.model import Model, Price, Reasoning
from mullover.models.profile import ModelProfile, default_reasoning
from mullover.search.settings import TreeFlags
from mullover.tasks.task import Task, definition_of
from mullover.techniques.auto import by_words, effort
from mullover.techniques.auto.by_words import Features, TechniqueChoice
from mullover.techniques.auto.routes import ROUTES, Route, on_offer
from mullover.techniques.base import Builtin, names_in
from mullover.techniques.tuning import Tuning

_TOKENS_IN, _TOKENS_OUT = 1000, 500  # of a modest call, beside the problem
_PATCHING = {"debug", "refactor"}


@dataclass(frozen=True)
class Method:
    technique: str
    why: str | None
    tuning: Tuning
    versions: dict[str, int]
    warnings: tuple[str, ...] = ()
    routes: dict[str, str] = field(default_factory=dict)
    """What the model may hand the problem over to, each with its technique."""


@dataclass(frozen=True)
class Request:
    """What the task and the technique are chosen by."""

    problem: str
    options: Options
    settings: Settings
    requirements: Requirements
    profiles: Sequence[ModelProfile]
    price: Price | None
    """The first model's."""

    @property
    def is_strong(self) -> bool:
        return not any(profile.is_guided for profile in self.profiles)

    @property
    def model_decides(self) -> bool:
        """Whether the caller leaves it all to `auto`, and the models are fit to be asked."""
        options = self.options
        is_auto = self.settings.technique == "auto" and not callable(options.get("technique"))
        is_open = not (any(map(options.get, ("task", "check", "repo"))) or _tuned(options))
        return is_auto and is_open and self.is_strong


def tasks_for(request: Request, *, near_code: bool) -> list[Task]:
    """Return the task for a caller who has named none."""
    if request.requirements.checks_answer:  # Whatever its words, it is no request for a patch.
        return catalogue.named("custom")
    if request.model_decides:
        task = plain_task(request.problem) or "custom"
        return catalogue.named("custom" if task in _PATCHING and not near_code else task)
    return catalogue.named(route(request.problem, check=bool(request.options.get("check"))))


def reads_code(request: Request, tasks: list[Task]) -> bool:
    """Whether the repository around the user is part of the problem, even without `--repo`."""
    surveys = all(profile.tool_style == "full" for profile in request.profiles)
    designs = surveys and "design" in map(catalogue.builtin_name, tasks)
    return designs or any(definition_of(task).on_code for task in tasks)


def budget_for(settings: Settings) -> Budget:
    factor = effort.BUDGET_FACTOR[settings.effort]
    limits = {name: limit * factor for name, limit in DEFAULT_BUDGET.model_dump().items()}
    return settings.budget.over(Budget.model_validate(limits))


def reasoning_for(model: Model, settings: Settings) -> Reasoning | None:
    """Return `--reasoning`, or else the model's own setting, or else what suits the effort."""
    given = settings.reasoning or model.abilities.reasoning
    return given or default_reasoning(model.abilities, settings.effort)


def method_for(request: Request, tasks: list[Task], *, has_code: bool, near_code: bool) -> Method:
    """Choose the technique. With `near_code`, the model may ask for the repository."""
    options, settings = request.options, request.settings
    can_judge = any(profile.can_judge for profile in request.profiles)
    defaults = [effort.defaults(settings.effort, can_judge=can_judge)]
    name, why, routes = settings.technique, None, {}
    if callable(own := options.get("technique")):
        tuning = settings.tuning(*defaults)
        name = getattr(own, "__name__", type(own).__name__.lower())
        return Method(name, None, tuning, _versions(tuning.techniques()))
    if name == "auto":
        if not (choice := _choice(request, tasks, has_code)):
            routes = _routes(request, tasks, near_code)
            why = "one call answers it unless the model asks for more"
            choice = TechniqueChoice("direct", why if routes else "nothing calls for more")
        name, why = choice.technique, choice.why
        defaults.append(choice.settings)
    tuning = settings.tuning(*defaults)
    techniques = tuning.techniques()
    possible = (inner for outer in (name, *routes.values()) for inner in tuning.chain(outer))
    used = {inner: techniques[inner] for inner in possible}
    idle = sorted(_tuned(options) - used.keys())
    warnings = tuple(f"The settings for {other} do nothing under {name}." for other in idle)
    return Method(name, why, tuning, _versions(used), warnings, routes)


def _tuned(options: Options) -> set[str]:
    """Return the techniques that were given settings in this very call."""
    for_tree = options.get("save_task") or any(map(options.get, TreeFlags.model_fields))
    return config.tables(options.get("options") or {}).keys() | ({"tree"} if for_tree else set())


def _choice(request: Request, tasks: list[Task], has_code: bool) -> TechniqueChoice | None:
    """Return the technique, or None to leave it to the model."""
    options, settings = request.options, request.settings
    tables = config.tables(options.get("options") or {}).values()
    nested = (str(table.get(key)) for table in tables for key in ("of", "expand"))
    inner = {name for value in nested for name in names_in(value)}
    patches = has_code and _wants_patch(options, tasks)
    if patches and options.get("escalate"):
        return TechniqueChoice("repair", "--escalate was given")
    if len(outermost := _tuned(options) - inner) == 1:
        return TechniqueChoice(min(outermost), "its own settings were given")
    in_settings = settings.model_fields_set & {"tree", *TreeFlags.model_fields}
    for_tree = in_settings or options.get("save_task")
    if patches and not for_tree:
        return TechniqueChoice("repair", "the task is to change code")
    features = _features(request, tasks)
    is_advice = not has_code and _PATCHING.issuperset(map(catalogue.builtin_name, tasks))
    if is_advice and request.is_strong and settings.effort != "high" and not for_tree:
        advice = TechniqueChoice("direct", "there is no repository, so the answer is advice")
        return by_words.by_plain_signs(replace(features, stepwise=False)) or advice
    return (by_words.by_plain_signs if request.model_decides else by_words.choose)(features)


def _routes(request: Request, tasks: list[Task], near_code: bool) -> dict[str, str]:
    """Return the routes on offer, each with its technique."""
    features, required = _features(request, tasks), request.requirements
    # A reply that is held to a schema cannot ask for more, and is the surer way to a typed answer.
    if required.strict_schema and not by_words.may_need_tools(features):
        return {}
    features = replace(features, calls=_affordable_calls(request))
    offered = on_offer(features, has_repository=near_code, custom_only=required.checks_answer)
    return {name: _technique_of(ROUTES[name], request) for name in offered}


def _technique_of(offered: Route, request: Request) -> str:
    """Return the route's own technique, or else the one that `--task` would get."""
    if offered.technique:
        return offered.technique
    choice = _choice(request, catalogue.named(offered.task), offered.on_repository)
    return choice.technique if choice else "direct"


def _features(request: Request, tasks: list[Task]) -> Features:
    options, settings = request.options, request.settings
    return Features(
        request.problem,
        settings.effort,
        calls=budget_for(settings).max_calls or 0,
        check=bool(options.get("check")),
        stepwise=bool(options.get("task")) or not definition_of(tasks[0]).planned,
        tools=bool(options.get("tools")),
        repository=bool(options.get("repo")),
        servers=tuple(settings.mcp_servers),
        guided=all(profile.is_guided for profile in request.profiles),
    )


def _affordable_calls(request: Request) -> int:
    """Estimate the calls that the tightest limit allows. The first is always tried."""
    budget = budget_for(request.settings)
    tokens_in = _TOKENS_IN + (len(request.problem) + request.requirements.size) // 4
    limits = [budget.max_calls or 0, (budget.max_tokens or 0) // (tokens_in + _TOKENS_OUT)]
    if request.price and (cost := request.price.of(tokens_in, _TOKENS_OUT)):
        limits.append(int((budget.max_cost or 0) / cost))
    return max(1, min(limits))


def _wants_patch(options: Options, tasks: list[Task]) -> bool:
    """Whether the tasks are all built in, and one of them calls for a patch."""
    names = [catalogue.builtin_name(task) for task in tasks]
    patching = {*_PATCHING, *["custom"] * bool(options.get("check"))}
    return all(names) and not patching.isdisjoint(names)


def _versions(techniques: dict[str, Builtin]) -> dict[str, int]:
    return {name: technique.version for name, technique in techniques.items()}
