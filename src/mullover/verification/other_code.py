"""Finding positive evidence that a check runs a copy or an old build in the project's place."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath
from shlex import quote

from mullover.core.check import Baseline, CheckSpec
from mullover.core.paths import folders_above, is_dependency
from mullover.verification.file_roles import is_named
from mullover.workspace.runner import Runner
from mullover.workspace.source import is_binary

# Python names each file that it loads. `-s` keeps pytest from capturing that.
_LIST_IMPORTS = """\
export PYTHONVERBOSE=1 PYTEST_ADDOPTS="$PYTEST_ADDOPTS -s"
{{ {setup}
eval {command}
}} 2>&1 | grep -aE {wanted}"""
_COMPILED = ("*.c", "*.h", "*.cc", "*.[ch]pp", "*.cxx", "*.pyx", "*.rs", "*.go", "*.java", "*.ts")
_BUILT = ("", ".so", ".dylib", ".o", ".a", ".class", ".js")
_MOST_FILES = 20_000


async def evidence(
    runner: Runner, spec: CheckSpec, baseline: Baseline, tree: str, paths: Sequence[str]
) -> str | None:
    """Return the cause and the cure, given that breaking these files changed nothing."""
    copy = _copy_in_output(baseline, paths) or await _imported_copy(
        runner, spec, baseline, tree, paths
    )
    if copy:
        return f"it runs {copy} instead. Install the project as editable, or rebuild with --setup"
    compiled = [path for path in paths if is_named(path, _COMPILED)]
    if compiled and not spec.setup and (built := _old_build(runner, spec, tree, compiled)):
        return f"nothing rebuilds {built}. Pass the build command as --setup"
    return None


def _copy_in_output(baseline: Baseline, paths: Sequence[str]) -> str | None:
    output = "\n".join([*baseline.failures.values(), baseline.run.log])
    installed = re.findall(r"[^\s\"'(]{0,300}(?:site-packages|node_modules)/[\w./@-]+", output)
    endings = tuple(f"/{path.removeprefix('src/')}" for path in paths if "/" in path)
    return next((file for file in installed if file.endswith(endings)), None)


async def _imported_copy(
    runner: Runner, spec: CheckSpec, baseline: Baseline, tree: str, paths: Sequence[str]
) -> str | None:
    files = runner.store.files(tree)
    modules = {}  # by name, the end of the file's path
    for path in (path for path in paths if path.endswith(".py")):
        top = next(f for f in folders_above(path) if not f or f"{f}/__init__.py" not in files)
        ending = f"/{path}".removeprefix(f"/{top}" if top else "")
        name = ending[1:-3].removesuffix("/__init__").replace("/", ".")
        if name.partition(".")[0] not in sys.stdlib_module_names:
            modules[name] = ending
    if not modules:
        return None
    wanted = "|".join(f"{re.escape(end)}$|^import '{name}'" for name, end in modules.items())
    setup = f"eval {quote(spec.setup)}" if spec.setup else ":"
    script = _LIST_IMPORTS.format(setup=setup, command=quote(spec.command), wanted=quote(wanted))
    output = (await runner.run(tree, script, timeout=baseline.timeout)).output
    loaded = re.findall(r"(?m)# (?:code object from|\S+ matches) (/.*)$", output)
    if {str(runner.snapshot.root / path) for path in paths}.intersection(loaded):
        return None
    endings = tuple(end for name, end in modules.items() if f"import '{name}'" in output)
    return next((file for file in loaded if file.endswith(endings)), None)


def _old_build(runner: Runner, spec: CheckSpec, tree: str, sources: Sequence[str]) -> str | None:
    """Return a program that the command names, or an ignored file built from one of the sources."""
    snapshot = runner.snapshot
    words = re.findall(r"[\w./+-]+", spec.command)
    named = {os.path.normpath(PurePosixPath(snapshot.subfolder, word)) for word in words}
    for path, content in sorted(
        runner.store.read_many(tree, named & runner.store.files(tree).keys()).items()
    ):
        if is_binary(content):
            return path
    stems = {PurePosixPath(source).stem for source in sources}
    for file in islice(_ignored_files(snapshot.root, snapshot.extras), _MOST_FILES):
        path = file.relative_to(snapshot.root).as_posix()
        if file.suffix in _BUILT and (path in named or file.name.partition(".")[0] in stems):
            return path
    return None


def _ignored_files(root: Path, extras: Sequence[str]) -> Iterator[Path]:
    for place in (root / extra for extra in extras):
        if place.is_file():
            yield place
        elif not is_dependency(place):
            yield from (Path(folder, name) for folder, _, names in os.walk(place) for name in names)
