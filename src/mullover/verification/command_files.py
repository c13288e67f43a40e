"""Finding the files that a command names, and which of those are part of the check."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mullover.core.check import CheckSpec
from mullover.verification.file_roles import is_code, is_named, is_prose
from mullover.workspace.source import decode
from mullover.workspace.store import ObjectStore

_WORD = re.compile(r"[\w./+@-]+")
_QUOTED = re.compile(r"""(?<=")[^"\n]+(?=")|(?<=')[^'\n]+(?=')""")
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
}
_HARNESS_FILES = (
    *(name for names in _RECIPES.values() for name in names),
    *("*.mk", "gradlew", "mvnw", "check", "check.*", "checks.*", "verify.*", "ci.*", ".ci/*"),
    *("run[_-]test*", "runtest*", "run[_-]check*", "repro.*", "repro[_-]*", "reproduce*"),
    *("lint.*", "manage.py"),
)
_EXPECTED_OUTPUTS = ("expected*", "*[._-]expected*", "golden*", "expected/*", "golden/*")
_STARTS_TESTS = re.compile(r"""pytest\.main|["']pytest["']|\.discover\(|_from_command_line""")
_COMPARES = re.compile(r"\b(diff|cmp|doctest)\b")
_SHELL_STARTS_TESTS = re.compile(
    r"\b(pytest|unittest|tox|vitest|jest|mocha|ctest|rspec|diff|cmp|--test"
    r"|(npm|pnpm|yarn|cargo|go|make|mvn|dotnet) (run )?(test|check))\b"
)


@dataclass
class CommandFiles:
    harness: set[str] = field(default_factory=set)
    """Recipes, scripts that start the tests, and the command's own data. None may change."""
    programs: set[str] = field(default_factory=set)
    """Other code. It may be the faulty program, so only the tests inside it are protected."""
    inputs: set[str] = field(default_factory=set)
    """Data that may be what the command checks, or only what it checks other code with."""


def command_files(store: ObjectStore, base: str, subfolder: str, spec: CheckSpec) -> CommandFiles:
    files, named = store.files(base), CommandFiles()

    def read(path: str) -> str:
        return decode(store.read(base, path) or b"")

    def mentioned(text: str, folder: str) -> Iterator[str]:
        words = {*_WORD.findall(text), *_QUOTED.findall(text)}
        directories = re.findall(r"(?:\bcd|-C|--directory|--prefix)[ =]+([\w./-]+)", text)
        folders = {
            subfolder,
            folder,
            *(posixpath.join(folder, directory) for directory in directories),
        }
        modules = re.findall(r"-m +([\w.]+)", text)
        words.update(f"{module.replace('.', '/')}.py" for module in modules)
        words.update(name for tool in words & _RECIPES.keys() for name in _RECIPES[tool])
        if not words.isdisjoint({"npm", "pnpm", "yarn", "bun"}):
            words.add("package.json")
        for word in words:
            # The second form is for "$ROOT/scripts/x.sh" and "$(dirname "$0")/x.sh".
            for form in (word, word.partition("/")[2]):
                yield from (posixpath.normpath(posixpath.join(f, form)) for f in folders)

    def is_harness(path: str, text: str) -> bool:
        if is_named(path, _HARNESS_FILES):
            return True
        if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text):
            others = (p for p in mentioned(text, posixpath.dirname(path)) if p != path)
            launches = any(p in files and not p.endswith(".sh") and is_code(p) for p in others)
            return launches or bool(_SHELL_STARTS_TESTS.search(text))
        return bool(_STARTS_TESTS.search(text))

    seen: set[str] = set()

    def follow(text: str, folder: str) -> None:
        for path in sorted(files.keys() & mentioned(text, folder)):
            if path in seen:
                continue
            seen.add(path)
            content = read(path)
            if posixpath.basename(path) == "package.json":
                scripts = re.search(r'"scripts"\s*:\s*\{(?:"(?:\\.|[^"\\])*"|[^"}])*', content)
                follow(scripts[0] if scripts else "", posixpath.dirname(path))
            elif is_harness(path, content):
                named.harness.add(path)
                if not is_code(path) or path.endswith((".sh", ".bash")):
                    follow(content, posixpath.dirname(path))
            elif is_code(path) or content.startswith("#!"):
                named.programs.add(path)
            elif is_named(path, _EXPECTED_OUTPUTS):
                named.harness.add(path)

    follow("\n".join(filter(None, [spec.command, spec.confirm, spec.setup])), subfolder)
    # Only data that the command itself names: in a recipe it may be source.
    commands = f"{spec.command}\n{spec.confirm or ''}"
    for path in (files.keys() & mentioned(commands, subfolder)) - named.harness:
        if is_code(path) or path.endswith("package.json") or read(path).startswith("#!"):
            continue
        name = re.escape(posixpath.basename(path))
        is_fed = re.search(rf"(<|\s(-[cf]|--[\w-]+)[ =])\s*\S*{name}", commands)
        if is_fed or _COMPARES.search(commands) or (named.programs and not is_prose(path)):
            named.harness.add(path)
        elif named.programs or not is_prose(path):
            named.inputs.add(path)
    return named
