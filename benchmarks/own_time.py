"""mullover's own processor time on Django, beside the time of its checks.

python benchmarks/own_time.py [--repeat 3] [--work FOLDER]

One line of Django is broken, and one of its test files is the check. `mullover debug` runs as a
user would run it, audit included, against a server on loopback that gives the right patch at once.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from bugs.building import git
from bugs.cache import Cache
from platformdirs import user_cache_path
from timing import with_interval

import mullover

_VERSION = "5.2.20"
_NEEDS = ("asgiref==3.14.0", "sqlparse==0.6.1")
_FILE = "django/utils/text.py"
_RIGHT = 'return re.sub(r"[-\\s]+", "-", value).strip("-_")'
_FAULTY = _RIGHT.replace('"-_"', '"-"')
_SYMPTOM = "A slug keeps the underscores at its ends."
_CHECK = "PYTHONPATH=. python tests/runtests.py --parallel 1 utils_tests.test_text"
_METERED = Path(__file__).resolve().with_name("metered.py")


class RightPatch(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        edit = {"path": _FILE, "search": _FAULTY, "replace": _RIGHT, "cause": "It strips dashes."}
        function = {"name": "edit", "arguments": json.dumps(edit)}
        call = {"index": 0, "id": "call", "type": "function", "function": function}
        choice = {"index": 0, "finish_reason": "tool_calls", "delta": {"tool_calls": [call]}}
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        events = (json.dumps(chunk | {"choices": [choice]}), "[DONE]")
        self.wfile.write("".join(f"data: {event}\n\n" for event in events).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def scripted_model() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), RightPatch) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"compat:scripted@http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def faulty_django(cache: Cache) -> Path:
    """Made on first use, with an environment for its tests."""
    if not (root := cache.folder / "django").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", cache.environment], check=True)
        pip = (cache.environment / "bin/pip", "--quiet", "--disable-pip-version-check")
        subprocess.run([*pip, "install", *_NEEDS], check=True)
        with tempfile.TemporaryDirectory(dir=cache.folder) as scratch:
            draft = shutil.copytree(cache.release("django", _VERSION), Path(scratch, "django"))
            (draft / _FILE).write_text((draft / _FILE).read_text().replace(_RIGHT, _FAULTY))
            git(draft, "init", "--quiet")
            git(draft, "add", "--all")
            author = ("-c", "user.name=benchmark", "-c", "user.email=")
            git(draft, *author, "-c", "gc.auto=0", "commit", "-qm", "Import")
            git(draft, "gc", "--quiet")  # as a clone has it
            draft.rename(root)
    return root


def measure(root: Path, spec: str, cache: Cache) -> dict[str, float]:
    """Run the mullover that is imported here, without the user's keys and configuration."""
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": cache.search_path, "HOME": home, "LANG": "C.UTF-8"}
        env["PYTHONPATH"] = os.fspath(Path(mullover.__file__).parent.parent)
        words = [sys.executable, "-P", _METERED, file := Path(home, "times.json")]
        words += ["debug", _SYMPTOM, "--check", _CHECK, "-m", spec, "--json"]
        began = time.monotonic()
        done = subprocess.run(words, cwd=root, env=env, capture_output=True, text=True)
        wall = time.monotonic() - began
        if done.returncode or "audit" not in json.loads(done.stdout)["details"]:
            sys.exit(f"The run did not end with a verified and audited patch:\n{done.stderr}")
        times = json.loads(file.read_text())
    own, checks = times["python"] + times["children"], sum(times["checks"])
    return {
        "mullover's Python, s of CPU": times["python"],
        "Its git and other helpers, s of CPU": times["children"],
        "Its own time, s of CPU": own,
        "Commands in the sandbox": len(times["checks"]),
        "Their time, s": checks,
        "Own time, to theirs": own / checks,
        "The whole command, s": wall,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--work", type=Path, default=user_cache_path("mullover") / "own-time")
    arguments = parser.parse_args()

    root = faulty_django(cache := Cache(arguments.work.resolve()))
    with scripted_model() as spec:
        runs = [measure(root, spec, cache) for _ in range(arguments.repeat)]
    print(f"| Figure | Mean of {len(runs)} (95%) |\n|---|---|")
    for name in runs[0]:
        print(f"| {name} | {with_interval([run[name] for run in runs])} |")


if __name__ == "__main__":
    main()
