"""The option schema: the source of flags, `solve` keywords, configuration keys and MCP parameters.

To add an option, add an entry to `Options`. `--help` loads this module, so keep its imports light.
"""

import re
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Flag
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

if TYPE_CHECKING:
    from pydantic import BaseModel
    from pydantic_ai.models import Model as PydanticAIModel

    from mullover.context import Technique
    from mullover.core.budget import Budget
    from mullover.core.event import Event
    from mullover.core.model import Message, Model
    from mullover.tasks.task import Task

    AnyModel = str | Model | PydanticAIModel


class Source(Flag):
    """Who may set an option. The user always may, by flag or keyword. Others must be listed."""

    USER = 0
    CONFIG = 1
    """The user's `mullover.toml` and `MULLOVER_*` variables."""
    PROJECT = 2 | CONFIG
    """Both of those, and a project's `mullover.toml`, which may come from a stranger."""
    MCP = 4
    SERVE = 8
    """A client of `serve`, who may be anyone with its key. A limit can only be lowered."""


CONFIG, PROJECT, MCP, SERVE = Source.CONFIG, Source.PROJECT, Source.MCP, Source.SERVE
TIME = float | str
LIST = list[str]
_TECHNIQUES = (
    "auto, repair, direct, cot, vote, tree, react, refine, pal, debate, think or delegate."
)


@dataclass(frozen=True)
class Option:
    type: Any
    """Its value outside Python: `str`, `int`, `float`, `bool`, `TIME` or `LIST`."""
    metavar: str
    """Its placeholder in help. `SPEC` marks a model, whose URL or path only the user may give."""
    help: str
    sources: Source = Source.USER
    short: str = ""
    name: str = ""
    """By default the keyword that it annotates."""
    singular: str = ""
    """The name of its flag and configuration key, where `name` is a plural."""

    @property
    def key(self) -> str:
        return self.singular or self.name

    def names_location(self, value: object) -> bool:
        """Return whether the value gives a model's URL or path."""
        return self.metavar == "SPEC" and bool(re.search(r"@|local:", str(value)))


# fmt: off
class Options(TypedDict, total=False):
    """The keywords of `solve`. None, like leaving one out, means the configured value."""

    repo: Annotated[str | Path | None, Option(
        str, "DIR", "The project. By default the work tree around here.", MCP)]
    files: Annotated[Sequence[str | Path] | None, Option(
        LIST, "PATH", "A file for the models to read. Repeatable.", singular="file")]
    task: Annotated["str | Path | Task | None", Option(
        str, "NAME|FILE", "debug, refactor, design, custom, game24 or a file; a,b chains.", MCP)]

    check: Annotated[str | None, Option(
        str, "CMD", "The command that a patch must make pass.", MCP)]
    confirm: Annotated[str | None, Option(
        str, "CMD", "A second check, whose output no model sees.", MCP)]
    setup: Annotated[str | None, Option(
        str, "CMD", "Runs before each check, such as a build.", MCP)]
    targets: Annotated[Sequence[str] | None, Option(
        LIST, "TEST", "A failing test to fix. Repeatable.", MCP, singular="target")]
    junit: Annotated[str | None, Option(
        str, "PATH", "Where the check writes a JUnit report.", PROJECT | MCP)]
    repeat: Annotated[int | None, Option(
        int, "N", "Runs that must agree, for base and winner. Default 2.", PROJECT | MCP)]
    check_timeout: Annotated[float | str | None, Option(
        TIME, "TIME", "The limit for one run of the check.", PROJECT | MCP)]
    env: Annotated[Sequence[str] | Mapping[str, str] | None, Option(
        LIST, "NAME[=VALUE]", "A variable for the check. Repeatable.", CONFIG)]
    mounts: Annotated[Sequence[str | Path] | None, Option(
        LIST, "PATH", "A path for the check to read. Repeatable.", CONFIG, singular="mount")]
    protect: Annotated[Sequence[str] | None, Option(
        LIST, "GLOB", "Paths that a patch may not change. Repeatable.", PROJECT | MCP)]
    allow_test_edits: Annotated[bool | None, Option(
        bool, "", "Let a patch change tests.", MCP)]
    reproduce: Annotated[bool | None, Option(
        bool, "", "The check passes, so have a model write a failing test.", MCP)]
    since: Annotated[str | None, Option(
        str, "REV", "A good commit. Bisect from it to find the one at fault.", MCP)]
    strict: Annotated[bool | None, Option(
        bool, "", "Exit with 1 if the audit doubts the patch.", PROJECT)]
    no_audit: Annotated[bool | None, Option(
        bool, "", "Do not audit a patch that passes.", CONFIG | MCP)]

    models: Annotated[
        "AnyModel | Sequence[AnyModel] | None",
        Option(LIST, "SPEC", "local, an agent or PROVIDER:NAME. Repeatable.", PROJECT | MCP, "-m",
               singular="model"),
        Option(bool, "", "Short for -m claude-code.", short="-c", name="claude"),
        Option(bool, "", "Short for -m codex.", short="-x", name="codex")]
    subagents: Annotated[bool | None, Option(
        bool, "", "Let claude-code use subagents.", PROJECT | MCP)]
    ratio: Annotated[str | Sequence[int] | None, Option(
        str, "A:B", "Each model's share of the thoughts.", PROJECT | MCP, "-r")]
    judge: Annotated["AnyModel | None", Option(
        str, "SPEC", "The model that judges. By default they judge each other.", PROJECT | MCP)]
    escalate: Annotated["AnyModel | Sequence[AnyModel] | None", Option(
        LIST, "SPEC", "A stronger model, for when an attempt fails. Repeatable.", PROJECT | MCP)]

    technique: Annotated["str | Technique | None", Option(
        str, "NAME", _TECHNIQUES, PROJECT | MCP | SERVE)]
    effort: Annotated[str | None, Option(
        str, "LEVEL", "low, medium or high. Default medium.", PROJECT | MCP | SERVE)]
    reasoning: Annotated[str | None, Option(
        str, "LEVEL", "off, low, medium or high. By default as --effort.", PROJECT | MCP | SERVE)]
    seed: Annotated[int | None, Option(
        int, "N", "Seeds every random choice. Default 0.", PROJECT | MCP | SERVE)]
    options: Annotated[Mapping[str, object] | Sequence[str] | None, Option(
        LIST, "KEY=VALUE", "A technique's setting; see below.", MCP, "-o", singular="option")]
    save_task: Annotated[str | Path | None, Option(
        str, "FILE", "Save the plan that custom makes, as a task file.")]
    algorithm: Annotated[str | None, Option(
        str, "NAME", "beam, dfs, best-first or mcts.", PROJECT | MCP, "-a")]
    n_generate: Annotated[int | None, Option(
        int, "N", "Thoughts per parent. Usually 5.", PROJECT | MCP, "-n")]
    n_evaluate: Annotated[int | None, Option(
        int, "N", "Most judge samples. Default 3.", PROJECT | MCP, "-e")]
    n_select: Annotated[int | None, Option(
        int, "N", "Thoughts kept per level. Default 3.", PROJECT | MCP, "-s")]
    max_depth: Annotated[int | None, Option(
        int, "N", "The deepest level of the tree.", PROJECT | MCP)]
    method_generate: Annotated[str | None, Option(
        str, "NAME", "propose, sample, templates or actions.", PROJECT | MCP)]
    method_evaluate: Annotated[str | None, Option(
        str, "NAME", "value (each alone) or vote (against each other).", PROJECT | MCP)]
    method_select: Annotated[str | None, Option(
        str, "NAME", "greedy, or sample in proportion to score.", PROJECT | MCP)]

    budget: Annotated[
        "Budget | None",
        Option(float, "USD", "For the whole run. Default 2.", PROJECT | MCP | SERVE,
               name="max_cost"),
        Option(int, "N", "For the whole run. Default 1,000,000.", PROJECT | MCP | SERVE,
               name="max_tokens"),
        Option(int, "N", "For the whole run. Default 200.", PROJECT | MCP | SERVE,
               name="max_calls"),
        Option(TIME, "TIME", "For the whole run, as seconds or 5m. Default 30m.",
               PROJECT | MCP | SERVE, name="max_time")]
    concurrency: Annotated[int | None, Option(
        int, "N", "Requests in flight to each model.", PROJECT | MCP)]
    request_timeout: Annotated[float | str | None, Option(
        TIME, "TIME", "The longest silence from a model.", PROJECT | MCP)]
    sandbox: Annotated[str | None, Option(
        str, "TIER", "auto, bubblewrap, sandbox-exec, landlock, monty or none.", CONFIG)]
    allow_network: Annotated[bool | None, Option(
        bool, "", "Let checks use the network.", CONFIG)]

    verifier: Callable[[Any], bool | Awaitable[bool]] | None
    output_type: "type[BaseModel] | None"
    system: str | None
    history: "Sequence[Message | Mapping[str, Any]] | None"
    tools: Sequence[Callable[..., Any]] | None
    on_event: "Callable[[Event], object] | None"
    on_question: Callable[[str], str | Awaitable[str]] | None
# fmt: on


OPTIONS: dict[str, Option] = {
    option.name or keyword: replace(option, name=option.name or keyword)
    for keyword, annotation in Options.__annotations__.items()
    for option in getattr(annotation, "__metadata__", ())
}
LIMITS = [option.name for option in Options.__annotations__["budget"].__metadata__]
FOR_VERIFY = (
    *("repo", "check", "confirm", "setup", "targets", "junit", "repeat", "check_timeout", "env"),
    *("mounts", "protect", "allow_test_edits", "sandbox", "allow_network"),
    *("models", "reasoning", "request_timeout"),
)


def allowed(source: Source) -> dict[str, Option]:
    """Return the options that this source may set, by name."""
    return {name: option for name, option in OPTIONS.items() if source in option.sources}


def with_options(annotate: Callable[[Option], Any], names: Container[str]) -> Callable[..., Any]:
    """Return a decorator that spells out a function's `**` parameter, for Typer or MCP to read.

    The options come before its keyword-only parameters. One that it declares itself is kept.
    """

    def decorate(function: Any) -> Any:
        declared = signature(function)
        own = {n: p for n, p in declared.parameters.items() if p.kind is not p.VAR_KEYWORD}
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotate(option))
            for name, option in OPTIONS.items()
            if name in names and name not in own
        ]
        parameters = sorted([*added, *own.values()], key=lambda parameter: parameter.kind)
        function.__signature__ = declared.replace(parameters=parameters)
        return function

    return decorate
