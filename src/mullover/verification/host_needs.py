"""Recognizing a test that needs what the sandbox keeps out: a port, a socket or a secret file."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from shlex import quote

from mullover.core.paths import is_secret
from mullover.verification.file_roles import is_code
from mullover.workspace.runner import Runner
from mullover.workspace.source import decode

_DENIED = re.compile(
    r"\[Errno (?:1|13)\] [\w ]+(?![\w ]|: ')|\b(?:listen|connect|bind) (?:EACCES|EPERM)\b"
    r"|\b(?:bind|connect|listen|socket): (?i:permission denied|operation not permitted)"
    r"|kind: PermissionDenied"
)
_SOCKETS = re.compile(r"(?i)socket|\b(?:bind|connect|listen)|urlopen|HTTPConnection|TcpListener")
_REFUSED = re.compile(r"(?i)connection ?refused|ECONNREFUSED|Connect call failed")
_UNREACHABLE = re.compile(r"(?i)no such file|ENOENT|EACCES|EPERM|permission denied|not permitted")
_SIMULATED = re.compile(r"\braise (?:Permission|ConnectionRefused)Error|unittest/mock\.py")
_FRAME = re.compile(r"[\w./-]{1,300}\.\w+(?=:\d|\", line \d)")
_PATH = re.compile(r"(?<![\w.:/-])(?:unix:/{0,2})?(/[\w./-]{1,200})")
_LOADS_SETTINGS = ("dotenv", "load_dotenv", "dotenv_values", "read_env", "env_file", "decouple")
# The ways of saying that a variable has no value. "Missing" alone could be said of any field.
_UNSET = (
    r"KeyError: NAME|key not found: NAME|Set the NAME env"
    r"|NAME:? (?:(?:is |was )?(?:not set|unset)|must be set|unbound variable)"
    r"|NAME: parameter (?:null or )?not set|NAME not found\. Declare it"
    r"|(?:VARIABLE:? NAME|NAME VARIABLE) (?:is |was )?(?:missing|required|undefined|empty"
    r"|not (?:set|defined|found)|must be)"
    r"|(?:missing|undefined|unset) (?:required )?(?:VARIABLE:? NAME|NAME VARIABLE)"
).replace("VARIABLE", r"env(?:ironment)?(?: var(?:iable)?s?)?")
# Source code, and the two sides of a comparison: they quote a message, and do not give it.
_QUOTING = re.compile(r"(?m)^[E> \t]*(?:(?:AssertionError: )?assert|raise|throw|[-+]) .*")
_TIMEOUT = 60


@dataclass(frozen=True)
class HostNeeds:
    runner: Runner
    base: str
    hidden: tuple[str, ...]
    """The secret files that the project's code refers to, and that a check cannot read."""

    @classmethod
    async def of(cls, runner: Runner, base: str) -> "HostNeeds":
        root, files = runner.snapshot.root, runner.store.files(base)
        # On a cluster's node the folder does not exist, which `glob` allows for.
        places = {*root.glob("*"), *(root / runner.snapshot.subfolder).glob("*")}
        secrets = sorted(place.relative_to(root).as_posix() for place in places if place.is_file())
        secrets = [path for path in secrets if is_secret(path) and path not in files]

        def is_used(name: str) -> bool:
            words = [name, *(_LOADS_SETTINGS if name == ".env" else ())]
            return any(is_code(hit.path) for hit in runner.store.grep(base, words))

        if not (used := [path for path in secrets if is_used(Path(path).name)]):
            return cls(runner, base, ())
        # Those that --mount lets in are readable.
        script = 'cd "$MULLOVER_ROOT"; for file in {}; do [ -r "$file" ]; echo $?; done'
        seen = await runner.run(base, script.format(" ".join(map(quote, used))), timeout=_TIMEOUT)
        statuses = zip(used, seen.output.split(), strict=False)
        return cls(runner, base, tuple(path for path, status in statuses if status != "0"))

    def fault(self, failure: str) -> str | None:
        """Return cause and cure, if the failure is plainly for lack of one of these."""
        if _SIMULATED.search(failure):
            return None
        return self._secret_file(failure) or self._socket_file(failure) or self._port(failure)

    def hints(self, failures: list[str]) -> list[str]:
        """Return warnings of what may be lacking, where no failure shows that it is."""
        hints = [
            f"The code refers to {path}, which the sandbox leaves out. "
            f"If the failing tests need it, pass --mount {self._from_here(path)}."
            for path in self.hidden
        ]
        if not self.runner.sandbox.allow_network and any(map(_REFUSED.search, failures)):
            hints.append(
                "A connection was refused. If the failing tests need a service on this machine, "
                "pass --allow-network."
            )
        return hints

    def _secret_file(self, failure: str) -> str | None:
        errors = "\n".join(line for line in failure.split("\n") if _UNREACHABLE.search(line))
        for path in self.hidden:
            # A failure has paths from the root, so a test's own temporary file does not match.
            forms = "|".join(map(re.escape, {path, Path(path).name}))
            is_missed = re.search(rf"(?<![\w./-])(?:\./)?(?:{forms})(?![\w.-])", errors)
            variables = re.findall(r"(?m)^(?:export )?([A-Z]\w+)=", self._read(path))
            if is_missed or any(says_unset(failure, name) for name in variables):
                return f"it leaves out {path}, as a secret. Pass --mount {self._from_here(path)}"
        return None

    def _socket_file(self, failure: str) -> str | None:
        if not (_UNREACHABLE.search(failure) and _SOCKETS.search(failure)):
            return None
        # Python's error does not say which path it was, but the code near it does.
        for path in _PATH.findall(f"{failure}\n{self._sources(failure)}"):
            with suppress(OSError):
                if Path(path).is_socket() and not _DENIED.search(failure):
                    return f"the socket {path} is not visible there. Pass --mount {path}"
        return None

    def _port(self, failure: str) -> str | None:
        sandbox = self.runner.sandbox
        if sandbox.allow_network:
            return None
        if not sandbox.own_loopback and _DENIED.search(failure) and _SOCKETS.search(failure):
            return "it allows no sockets, even on this machine. Pass --allow-network"
        if _REFUSED.search(failure):
            numbers = set(re.findall(r"\b\d{4,5}\b", f"{failure}\n{self._sources(failure)}"))
            if ports := numbers & self._listening:
                return f"port {min(ports)} of this machine is out of reach. Pass --allow-network"
        return None

    @cached_property
    def _listening(self) -> set[str]:
        """The TCP ports on which something listens, outside the sandbox. Only Linux lists them."""
        tables = (table.read_text() for table in Path("/proc/net").glob("tcp*"))
        ports = re.findall(r"(?m)^ *\d+: \w+:(\w+) \S+ 0A ", "".join(tables))
        return {str(int(port, 16)) for port in ports}

    def _sources(self, failure: str) -> str:
        """Return the text of the project's files in the traceback."""
        store = self.runner.store
        paths = store.files(self.base).keys() & _FRAME.findall(failure)
        return "\n".join(map(decode, store.read_many(self.base, paths).values()))

    def _read(self, path: str) -> str:
        with suppress(OSError):
            return decode((self.runner.snapshot.root / path).read_bytes())
        return ""

    def _from_here(self, path: str) -> str:
        here = self.runner.snapshot.subfolder
        if not here or path.startswith(f"{here}/"):
            return quote(path.removeprefix(f"{here}/"))
        return quote(str(self.runner.snapshot.root / path))


def says_unset(failure: str, variable: str) -> bool:
    """Whether the failure says that this variable has no value. A mere mention does not."""
    name = rf"['\"`$]?\b(?-i:{variable})\b['\"`]?"
    said = _QUOTING.sub("", failure)
    return variable in said and bool(re.search(_UNSET.replace("NAME", name), said, re.IGNORECASE))
