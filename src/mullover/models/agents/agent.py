"""The base class of the two agent adapters."""

import asyncio
import os
import re
import shutil
import subprocess
import tempfile
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import ClassVar

from mullover.core.errors import (
    ConfigError,
    PromptTooLong,
    ProviderError,
    RateLimited,
    ToolsUnsupported,
)
from mullover.core.model import Abilities, Model, ModelReply, ModelRequest, Reasoning
from mullover.core.text import headline
from mullover.models.agents.keep_alive import take_turn
from mullover.models.agents.live import LiveLaunch
from mullover.models.agents.monitor import Monitor
from mullover.models.agents.process import Transcript, launch, running
from mullover.models.agents.prompt import user_prompt
from mullover.models.settings import ModelSettings

DEPTH = "MULLOVER_AGENT_DEPTH"
"""Set for an agent that mullover launches, and so for any mullover that the agent runs."""

_LOGGED_OUT = r"log(?:ged)? ?in|authenticat|unauthorized|api key|\b40[13]\b"
_THROTTLED = r"not your usage limit|temporarily limiting|at capacity|capacity is unavailable"
_OUT_OF_QUOTA = r"usage limit|hit your|quota|credit|billing"
_TOO_LONG = r"prompt is too long|context (?:window|length)"
_TRANSIENT = r"overloaded|high demand|timed? ?out|disconnect|connect|\b5\d\d\b"


class AgentModel(Model):
    provider: ClassVar[str]
    program: ClassVar[str]
    log_in: ClassVar[str]
    """The command for the user to type."""
    login_status: ClassVar[tuple[str, ...]]
    monitor: ClassVar[type[Monitor]]
    live_environment: ClassVar[dict[str, str]]
    """Further variables for a launch with tools."""
    concurrency = 4
    request_timeout = 600

    def __init__(self, spec: str, settings: ModelSettings, *, subagents: bool = False) -> None:
        if os.environ.get(DEPTH):
            raise ConfigError(
                f"This mullover was started by an agent that mullover launched, so {spec} could "
                "recurse without end. Name a model that is not an agent."
            )
        if not (binary := self.binary()):
            raise ConfigError(self.missing())
        self._binary, self._model, self._subagents = binary, spec.partition(":")[2], subagents
        self.name, self.price = spec, settings.price
        self._notify: Callable[[str], None] = lambda text: None
        self.abilities = Abilities(
            context=settings.context or 200_000,
            json_schema=True,
            explores=True,
            tools=settings.tools and not subagents,  # Subagents' calls would belong to no turn.
            thinks=True,
            reasoning=settings.reasoning,
        )

    @abstractmethod
    def _command(self, request: ModelRequest, scratch: Path, server: Sequence[str]) -> list[str]:
        """Return the arguments. `server` is the command of the tool server, if there is one."""

    @abstractmethod
    def _read(self, transcript: Transcript) -> ModelReply:
        """Extract the reply, or raise the error from `_failure` if there is none."""

    def _input(self, prompt: str) -> str:
        return prompt

    def _reasoning(self, request: ModelRequest) -> Reasoning | None:
        return request.reasoning or self.abilities.reasoning

    def _environment(self) -> dict[str, str]:
        return {**os.environ, DEPTH: "1"}

    @classmethod
    def binary(cls) -> str | None:
        named = os.path.expanduser(os.environ.get(cls._variable(), ""))  # noqa: PTH111
        found = shutil.which(named or cls.program)
        return found and str(Path(found).absolute())

    @classmethod
    def missing(cls) -> str:
        if named := os.environ.get(cls._variable()):
            return f"{cls._variable()} names {named}, which is no program. Correct it."
        return f"`{cls.program}` is not on PATH. Install it, or set {cls._variable()}."

    @classmethod
    def obstacle(cls) -> str | None:
        """Return the reason why it cannot be used, or None if it is installed and logged in."""
        if not (binary := cls.binary()):
            return cls.missing()
        try:
            command = [binary, *cls.login_status]
            asked = subprocess.run(command, input=b"", capture_output=True, timeout=20)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"{binary} does not run: {headline(str(error))}. Reinstall it."
        if asked.returncode and cls._needs_login():
            return f"It is installed, but logged out. Run: {cls.log_in}"
        return None

    @classmethod
    def _needs_login(cls) -> bool:
        return True

    @classmethod
    def _variable(cls) -> str:
        return f"MULLOVER_{cls.program.upper()}_BIN"

    async def open(self, notify: Callable[[str], None]) -> None:
        self._notify = notify

    async def complete(self, request: ModelRequest) -> ModelReply:
        if request.tools:
            return await self._turn(request)
        with _scratch() as (scratch, empty):
            arguments = self._command(request, scratch, server=())
            prompt = self._input(user_prompt(request))
            return self._read(await self._launch(arguments, prompt, Path(request.folder or empty)))

    async def _launch(self, arguments: list[str], prompt: str, cwd: Path) -> Transcript:
        return await launch([self._binary, *arguments], prompt, cwd, self._environment())

    async def _turn(self, request: ModelRequest) -> ModelReply:
        try:
            reply = await take_turn(self, request, self._live_launch)
        except ToolsUnsupported as why:
            self._notify(f"{self.name} is launched anew for each turn, which costs more. {why}")
            raise
        if reply.tool_calls and reply.input_tokens is None:
            self._notify(
                f"{self.name} did not report a turn's usage, so its tokens are estimated and its "
                f"cost may be unknown. See whether `{self.program}` is up to date."
            )
        return reply

    @asynccontextmanager
    async def _live_launch(self, request: ModelRequest) -> AsyncIterator[LiveLaunch]:
        from mullover.models.agents.tool_server import ToolServer  # `mcp` is slow to import

        with _scratch() as (scratch, empty), closing(ToolServer(request.tools, scratch)) as server:
            argv = [self._binary, *self._command(request, scratch, server.command)]
            environment = self._environment() | self.live_environment
            # The agent is killed first, as it would go on by itself once its calls failed.
            async with _background() as start, running(argv, empty, environment) as process:
                assert process.stdin
                monitor = self.monitor(process.stdin)
                live = LiveLaunch(process, server, monitor, self._read)
                start(server.serve(process.pid))
                start(live.follow())
                monitor.send_prompt(self._input(user_prompt(request)))
                yield live

    def _failure(self, transcript: Transcript, message: str = "") -> ProviderError:
        message = headline(message, 300) or transcript.stderr or f"exit status {transcript.status}"
        cause = f"{self.name} failed: {message.rstrip('.')}."

        def matches(pattern: str) -> bool:
            return bool(re.search(pattern, message, re.I))

        if matches(_TOO_LONG):
            return PromptTooLong(cause)
        if matches(_THROTTLED):
            return RateLimited(cause)
        if matches(_OUT_OF_QUOTA):
            return ProviderError(f"{cause} Wait for the limit to reset, or name another model.")
        if matches(_LOGGED_OUT):
            return ProviderError(f"{cause} It seems to be logged out. Run: {self.log_in}")
        if matches(r"rate.?limit|too many requests|\b429\b"):
            return RateLimited(cause)
        if matches(_TRANSIENT):
            return ProviderError(cause, retryable=True)
        return ProviderError(
            f"{cause} See whether `{self.program}` works alone, and is up to date."
        )


@contextmanager
def _scratch() -> Iterator[tuple[Path, Path]]:
    """Yield a private folder for a launch's files, and an empty one for it to work in."""
    with tempfile.TemporaryDirectory(prefix="mullover-agent-") as scratch:
        (empty := Path(scratch, "empty")).mkdir()
        yield Path(scratch), empty


@asynccontextmanager
async def _background() -> AsyncIterator[Callable[[Coroutine[None, None, None]], None]]:
    """Yield a function that starts a task, which is cancelled when the block ends."""
    tasks: list[asyncio.Task[None]] = []
    try:
        yield lambda work: tasks.append(asyncio.create_task(work))
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
