"""The arm that gives a bug to mini-swe-agent, in the seal, and has the tree's diff judged."""

import shutil
import sys
import tempfile
from pathlib import Path

from arms.rows import ArmResult
from arms.running import Arm
from confinement import for_untrusted_code
from peers.gateway import Gateway, peers_server
from serving import Server

from bugs.building import built, git
from bugs.cache import Cache
from bugs.catalogue import Bug, Setting
from bugs.fixing import judged
from mullover import Budget
from mullover.core.budget import DEFAULT_BUDGET

_COMMAND_SECONDS = 600  # The stock 30 is too short for a large package's suite.
_REPLY_TOKENS = 600  # what mullover allows a small model
_LITTER = ("__pycache__", ".pytest_cache", ".hypothesis")


def by_agent(setting: Setting, budget: Budget, cache: Cache, *, small: bool) -> Arm[Bug]:
    """A `small` model gets the text-based configuration, and any other native tool calls."""
    limits = budget.over(DEFAULT_BUDGET)

    async def attempt(server: Server, bug: Bug) -> ArmResult:
        gateway, environment = Gateway(server, limits.max_tokens), cache.environment
        with built(bug, setting, cache) as root, tempfile.TemporaryDirectory() as scratch:
            history = shutil.copytree(root / ".git", Path(scratch, "git"))
            settings = {
                "task": task(bug, setting),
                "folder": str(root),
                "confinement": _confinement(root, environment),
                "command_seconds": _COMMAND_SECONDS,
                "native_tools": not small,
                "reply_tokens": _REPLY_TOKENS,
                "limits": {
                    "step_limit": limits.max_calls,
                    "wall_time_limit_seconds": round(limits.max_time),
                },
            }
            submitted = await gateway.run("swe_agent.py", settings, root.parent, [environment])
            patch = changes(root, history)
        # A fix counts even if a limit was reached before the agent could hand it in.
        result = ArmResult(
            right=False,
            claimed=submitted,
            final=patch or None,
            note=None if patch else "no patch",
            by_model={server.name: gateway.input_tokens + gateway.output_tokens},
            **gateway.spent,
        )
        return await judged(result, bug, setting, cache)

    return Arm(f"mini-swe-agent, {limits}", peers_server, attempt)


def task(bug: Bug, setting: Setting) -> str:
    check = f"\n\nThe fix must make `{bug.check}` pass." if setting == "test" else ""
    return bug.problem(setting) + check


def changes(root: Path, history: Path) -> str:
    """The tree's diff. The agent may have committed, so `history` is an earlier copy of `.git`."""
    place = ("--git-dir", str(history), "--work-tree", str(root))
    (history / "info").mkdir(exist_ok=True)
    (history / "info/exclude").write_text("\n".join(_LITTER))
    git(root, *place, "add", "--all")
    return git(root, *place, "diff", "--cached", "--binary")


def _confinement(root: Path, environment: Path) -> list[str]:
    """For the agent's commands, which run inside the seal."""
    words = for_untrusted_code(root.parent)
    # These two are the seal's own. So a script in /tmp outlasts the command that wrote it.
    words += ["--bind", "/tmp", "/tmp", "--ro-bind", "/proc", "/proc"]
    words += ["--tmpfs", sys.prefix]  # mullover's environment has fixed releases of some packages
    words += ["--ro-bind", str(environment), str(environment)]
    return [*words, "--setenv", "PATH", f"{environment / 'bin'}:/usr/bin:/bin"]
