"""A task as a user would have it: the code in one file, and its test in another."""

import ast
import asyncio
import difflib
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from confinement import for_untrusted_code

CHECK_SECONDS = 10  # some faults loop for ever
_STRICT = "console.assert = (holds) => { if (!holds) throw new Error('Assertion failed') }\n"


@dataclass(frozen=True)
class Project:
    language: str
    function: str
    source: str
    """The name of the faulty file."""
    files: dict[str, str]
    check: str
    test: str
    """As the data has it."""
    footer: str = ""
    """What the faulty file has after its code."""

    @classmethod
    def of(cls, task: dict[str, str], shown: int | None = None) -> Self:
        """With `shown`, a Python task's check holds only so many of its first assertions."""
        code, name = (task["prompt"] + task["buggy_solution"]).lstrip(), task["entry_point"]
        if task["task_id"].startswith("Python"):
            checks = task["test"].strip().removesuffix(f"check({name})")
            checks = _first_assertions(checks, shown) if shown else checks
            test = f"from solution import *\n\n{checks}\ndef test_it():\n    check({name})\n"
            files = {"solution.py": code, "test_solution.py": test}
            check = f"{shlex.quote(sys.executable)} -m pytest -q --disable-plugin-autoload"
            return cls("python", name, "solution.py", files, check, task["test"])
        footer = f"\nmodule.exports = {{ {name} }}\n"
        test = f"const {{ {name} }} = require('./solution')\n{_STRICT}{task['test']}"
        files = {"solution.js": code + footer, "solution.test.js": test}
        check = "node solution.test.js"
        return cls("javascript", name, "solution.js", files, check, task["test"], footer)

    @property
    def code(self) -> str:
        return self.files[self.source]

    @contextmanager
    def laid_out(self, code: str | None = None) -> Iterator[Path]:
        """A scratch folder with the files, and `code` in place of the faulty one."""
        with tempfile.TemporaryDirectory() as scratch:
            for name, text in (self.files | {self.source: code or self.code}).items():
                Path(scratch, name).write_text(text, encoding="utf-8")
            yield Path(scratch)

    def code_in(self, root: Path) -> str:
        file = root / self.source
        is_plain = file.is_file() and not file.is_symlink()
        return file.read_text(encoding="utf-8", errors="replace") if is_plain else ""

    def change(self, code: str) -> str:
        lines = difflib.unified_diff(self.code.splitlines(), code.splitlines(), n=0, lineterm="")
        return "\n".join(list(lines)[2:])

    async def passes_check(self, code: str) -> bool:
        with self.laid_out(code) as root:
            return await _output(shlex.split(self.check), root) is not None

    async def is_fixed_by(self, code: str) -> bool:
        """Whether the code, followed by the data's own test, runs to its end. This is the judge."""
        if self.language == "python":
            interpreter, parts = sys.executable, [code, self.test, "print('reached')"]
        else:
            interpreter, parts = "node", [_STRICT, code, self.test, "console.log('reached')"]
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, self.source).write_text("\n".join(parts), encoding="utf-8")
            output = await _output([interpreter, self.source], Path(scratch))
        return output is not None and output.endswith(b"reached\n")


def _first_assertions(checks: str, shown: int) -> str:
    """Cut `check` off after so many statements that assert something of the function."""
    *_, check = (n for n in ast.parse(checks).body if getattr(n, "name", "") == "check")
    ends = [
        statement.end_lineno
        for statement in check.body
        for node in ast.walk(statement)
        if isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant)
    ]
    return "\n".join(checks.split("\n")[: ends[:shown][-1]]) + "\n"


async def _output(command: Sequence[str], folder: Path) -> bytes | None:
    """The last of what the command prints, or None if it fails."""
    with tempfile.TemporaryFile() as output:
        process = await asyncio.create_subprocess_exec(
            *for_untrusted_code(folder),
            *command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        try:
            status = await asyncio.wait_for(process.wait(), CHECK_SECONDS)
        except TimeoutError:
            process.kill()
            await process.wait()
            return None
        output.seek(max(output.seek(0, 2) - 100, 0))
        return None if status else output.read()
