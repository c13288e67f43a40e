"""Turns a caller's options into a `RunSpec`. Invalid ones are refused here, before any spending."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mullover.api import catalogue
from mullover.api.configuration import (
    environment,
    folder_for,
    isolated_settings,
    listed,
    settings_for,
)
from mullover.api.connecting import Connector, connect_all, connector_for, require_prices
from mullover.api.dependencies import RunDependencies, as_tools
from mullover.api.method import (
    Method,
    Request,
    budget_for,
    method_for,
    reads_code,
    reasoning_for,
    tasks_for,
)
from mullover.api.options import Options, validate
from mullover.api.requirements import answer_verifier, requirements_of
from mullover.api.session import Session
from mullover.api.spec import RunSpec, SandboxConfig
from mullover.api.unused import unused
from mullover.config import Settings
from mullover.core.check import CheckSpec
from mullover.core.errors import ConfigError
from mullover.core.excerpt import Excerpt
from mullover.core.frozen import Frozen
from mullover.core.model import Model
from mullover.core.result import Result
from mullover.core.text import count, storable
from mullover.localization.ci_log import without_ci_noise
from mullover.models.spec import as_models, default_specs
from mullover.option_schema import OPTIONS
from mullover.runtime.journal import Journal
from mullover.runtime.pool import ModelRef
from mullover.runtime.runs import RunFolder, home
from mullover.tasks.definition import Definition
from mullover.tasks.task import Task, definition_of
from mullover.techniques.auto.routes import ROUTES
from mullover.techniques.auto.triage import Triage
from mullover.verification.answers import AnswerVerifier
from mullover.workspace.commits import good_commit
from mullover.workspace.documents import as_path, read_text
from mullover.workspace.snapshot import capture, work_tree
from mullover.workspace.store import ObjectStore

MAX_PROBLEM = 500_000
_NEED_A_CHECK = ("confirm", "setup", "targets", "junit", "reproduce", "since")


@dataclass(frozen=True)
class PreparedRun:
    spec: RunSpec
    """The spec without its snapshot, which `create_run` takes."""
    folder: Path | None
    dependencies: RunDependencies
    warnings: tuple[str, ...]
    amend: Callable[[RunSpec, ObjectStore], RunSpec] = lambda spec, _: spec
    """Completes the spec once it has its snapshot."""

    @asynccontextmanager
    async def create_run(
        self, path: Path | None = None
    ) -> AsyncIterator[tuple[RunFolder, Journal, RunSpec]]:
        """Create the run's folder, take its snapshot and write its spec.

        A run that begins with triage takes a snapshot only once the model asks for it. But one
        with a `path` of its own may be executed on another machine, so it is offered none.
        """
        spec, where = self.spec, self.folder
        folder = RunFolder.create(where and (work_tree(where) or where), path)
        if spec.triage and path:
            spec = spec.model_copy(update={"triage": spec.triage.without_repository()})
        with ExitStack() as stack:
            try:
                if where:
                    snapshot = await asyncio.to_thread(capture, where, folder.store(), home=home())
                    spec = spec.model_copy(update={"snapshot": snapshot})
                    spec = await asyncio.to_thread(self.amend, spec, folder.store())
                journal = stack.enter_context(closing(folder.journal(write=True)))
                spec.write(journal)
            except BaseException:  # a run without a spec would be taken for the latest run
                shutil.rmtree(folder.path, ignore_errors=True)
                raise
            yield folder, journal, spec

    async def execute(self) -> Result:
        """Create the run, and execute it here."""
        async with self.create_run() as (folder, journal, spec):
            return await Session(folder, journal, spec, self.dependencies, self.warnings).execute()


def prepare_run(
    problem: str, options: Options, connector: Connector | None = None, *, isolated: bool = False
) -> PreparedRun:
    """Check the options, connect the models, and choose the task and the technique.

    An `isolated` run is for a stranger: it gets none of the user's files, variables or tools.
    """
    validate(options)
    problem = problem_text(problem)
    settings, warnings = isolated_settings(options) if isolated else settings_for(options)
    verifier = answer_verifier(options.get("output_type"), options.get("verifier"))
    requirements = requirements_of(options, verifier, settings.effort)
    check = check_spec(options, settings)
    if options.get("strict") and settings.no_audit:
        raise ConfigError("--strict goes by the audit, which --no-audit turns off. Drop one.")
    named = catalogue.named(task) if (task := options.get("task")) else []

    wanted, workers, escalations = _models_wanted(options, settings)
    ratio = _ratio(options, settings, workers)
    models = connect_all(wanted, connector or connector_for(settings, settings.subagents))
    dependencies = _dependencies(options, settings, models, named, verifier)
    require_prices(models, settings.budget)
    profiles = [model.profile for model in _references(models[:workers], settings)]
    request = Request(problem, options, settings, requirements, profiles, models[0].price)

    around = None if isolated else folder_for(None, code=request.model_decides, check=False)
    tasks = named or tasks_for(request, near_code=bool(around))
    definitions = list(map(definition_of, tasks))
    on_code = any(definition.on_code for definition in definitions)
    problem = without_ci_noise(problem) if on_code or check else problem
    code = reads_code(request, tasks)
    folder = None if isolated else folder_for(options.get("repo"), code=code, check=bool(check))
    if requirements.checks_answer and (check or (folder and definitions[-1].patch_step)):
        raise ConfigError(
            "`verifier` and `output_type` are for an answer in words, and this run makes a patch. "
            "Drop them, and test the patch with `check`."
        )
    nearby = folder or around
    method = method_for(request, tasks, has_code=bool(folder), near_code=bool(nearby))
    if check and not any(definition.patch_step for definition in definitions):
        definitions[-1] = definitions[-1].patching()

    spec = RunSpec(
        problem=problem,
        files=tuple(_file(Path(path), nearby) for path in listed(options.get("files"))),
        requirements=requirements,
        check=check,
        suite=_suite_spec(options, settings, check, definitions, method.technique),
        since=_since(options, folder, definitions, method.technique),
        audit=not settings.no_audit,
        challenge=settings.effort == "high",
        strict=settings.strict,
        tasks=tuple(definitions),
        save_task=_new_file(options.get("save_task")),
        technique=method.technique,
        versions=method.versions,
        why=method.why,
        triage=_triage(problem, method, nearby, settings),
        tuning=method.tuning,
        own=own_objects(options, wanted, dependencies, method.technique),
        workers=workers,
        escalations=escalations,
        subagents=settings.subagents,
        ratio=ratio,
        concurrency=settings.concurrency,
        **common_fields(models, settings),
    )
    warnings += (*method.warnings, *unused(spec, dependencies, tasks))
    return PreparedRun(spec, folder, dependencies, warnings)


def _models_wanted(options: Options, settings: Settings) -> tuple[list[str | Model], int, int]:
    """Return the models in a `RunSpec`'s order, and how many are workers and escalations."""
    workers = listed(options.get("models")) or settings.model or default_specs()
    judge = listed(options.get("judge") or settings.judge)
    escalation = listed(options.get("escalate")) or settings.escalate
    wanted = as_models([*workers, *judge, *escalation], settings.models)
    return wanted, len(workers), len(escalation)


def _ratio(options: Options, settings: Settings, workers: int) -> tuple[int, ...] | None:
    """Return the ratio. One that does not fit is refused if given, and ignored if configured."""
    if not settings.ratio or len(settings.ratio) == workers:
        return settings.ratio
    if options.get("ratio"):
        raise ConfigError(f"--ratio needs {count(workers, 'part')}, one for each model.")
    return None


def _dependencies(
    options: Options,
    settings: Settings,
    models: Sequence[Model],
    tasks: Sequence[Task],
    verifier: AnswerVerifier,
) -> RunDependencies:
    technique = options.get("technique")
    return RunDependencies(
        models=models,
        task=next(filter(catalogue.is_own, tasks), None),
        technique=technique if callable(technique) else None,
        answer_verifier=verifier,
        tools=as_tools(listed(options.get("tools")), options.get("on_question")),
        servers=settings.mcp_servers,
        env=environment(settings.env),
        on_event=options.get("on_event"),
    )


def own_objects(
    options: Options, wanted: Sequence[str | Model], dependencies: RunDependencies, technique: str
) -> dict[str, str]:
    """Describe, by keyword, the caller's objects that a resumed run must be given again."""
    functions = listed(options.get("tools"))
    own = {
        "task": dependencies.task and f"the Task subclass {type(dependencies.task).__name__}",
        "technique": dependencies.technique and f"the technique {technique} from Python",
        "models": any(isinstance(model, Model) for model in wanted) and "Model objects of your own",
        "verifier": options.get("verifier") is not None and "a verifier",
        "output_type": options.get("output_type") and "an output type",
        "tools": functions and f"the tools {', '.join(f.__name__ for f in functions)}",
    }
    return {keyword: what for keyword, what in own.items() if isinstance(what, str)}


def common_fields(models: Sequence[Model], settings: Settings) -> dict[str, Any]:
    """Return the fields of a `RunSpec` that `solve` and `verify` fill in alike."""
    return {
        "sandbox": sandbox_config(settings),
        "seed": settings.seed,
        "models": _references(models, settings),
        "specs": tuple(model.name for model in models),
        "request_timeout": settings.request_timeout,
        "budget": budget_for(settings),
        "cost_capped": settings.max_cost is not None,
    }


def _triage(problem: str, method: Method, folder: Path | None, settings: Settings) -> Triage | None:
    if not method.routes:
        return None
    is_offered = any(ROUTES[name].on_repository for name in method.routes)
    return Triage(
        problem=problem,
        routes=method.routes,
        folder=folder if is_offered else None,
        servers=tuple(settings.mcp_servers),
    )


def check_spec(options: Options, settings: Settings) -> CheckSpec | None:
    command = options.get("check")
    if command is None:
        for name in filter(options.get, _NEED_A_CHECK):
            raise ConfigError(f"--{name.removesuffix('s')} needs --check. Add it.")
        return None
    if not command.strip():
        raise ConfigError('--check is empty. Give a command, such as --check "pytest -q".')
    return CheckSpec(
        command=command,
        targets=tuple(listed(options.get("targets"))),
        timeout=settings.check_timeout,
        **_same_named(CheckSpec, options, settings, but={"targets"}),
    )


def _suite_spec(
    options: Options,
    settings: Settings,
    check: CheckSpec | None,
    tasks: Sequence[Definition],
    technique: str,
) -> CheckSpec | None:
    """Return how to run the existing tests, if no failing check is given."""
    if not check:
        rules = _same_named(CheckSpec, options, settings, but={"targets", "junit", "repeat"})
        return CheckSpec(command="", repeat=1, timeout=settings.check_timeout, **rules)
    if not options.get("reproduce"):
        return None
    if technique not in ("repair", "tree") or all(task.is_refactoring for task in tasks):
        raise ConfigError(
            "--reproduce is for fixing a bug by the technique repair or tree. Drop it."
        )
    return check


def _since(
    options: Options, folder: Path | None, tasks: Sequence[Definition], technique: str
) -> str | None:
    """Return the id of the good commit, since a name may move while the run is stopped."""
    if (rev := options.get("since")) is None:
        return None
    if not options.get("check") or options.get("reproduce"):
        raise ConfigError("--since needs a --check that fails. Give one, without --reproduce.")
    if technique != "repair" or all(task.is_refactoring for task in tasks):
        raise ConfigError("--since is for fixing a bug by the technique repair. Drop it.")
    return good_commit(folder and work_tree(folder), rev)


def _same_named(
    spec: type[Frozen], options: Options, settings: Settings, but: Collection[str] = ()
) -> dict[str, Any]:
    """Return the options that a stored spec has a field for, so that a new one needs no wiring."""
    given = {**options, **dict(settings)}
    names = spec.model_fields.keys() & OPTIONS.keys() - set(but)
    return {name: given[name] for name in names if given.get(name) is not None}


def sandbox_config(settings: Settings) -> SandboxConfig:
    return SandboxConfig(
        env=tuple(entry.partition("=")[0] for entry in settings.env),
        mounts=tuple(as_path(path).absolute() for path in settings.mount),
        **_same_named(SandboxConfig, {}, settings, but={"env", "mounts"}),
    )


def _references(models: Sequence[Model], settings: Settings) -> tuple[ModelRef, ...]:
    return tuple(
        ModelRef(number=n, name=m.name, abilities=m.abilities, reasoning=reasoning_for(m, settings))
        for n, m in enumerate(models)
    )


def problem_text(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ConfigError("The problem is empty. Describe it in a sentence.")
    if len(text) > MAX_PROBLEM:
        raise ConfigError(f"The problem is over {MAX_PROBLEM:,} characters. Shorten it.")
    return storable(text.strip())


def _file(path: Path, folder: Path | None) -> Excerpt:
    text, whole = read_text(as_path(path)), as_path(path).resolve()
    top = folder and (work_tree(folder) or folder)
    name = whole.relative_to(top) if top and whole.is_relative_to(top) else path
    return Excerpt(path=storable(name.as_posix()), start=1, text=text)


def _new_file(name: str | Path | None) -> Path | None:
    path = as_path(name).absolute() if name else None
    if path and (path.exists() or not path.parent.is_dir()):
        raise ConfigError(f"--save-task {name}: name a new file, in a folder that exists.")
    return path
