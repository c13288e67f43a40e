import pytest

from mullover.core.check import Baseline, CheckRun
from mullover.verification.audit.subject import PassedCheck, Subject


@pytest.fixture
def subject(project):
    """A patch that is taken to pass, so that no run is spent on showing that."""

    def make(old, new, test, *, path="cart.py", failure="E   AssertionError", tier=None, **facts):
        test_path = "tests/test_cart.py" if path.endswith(".py") else f"tests/test_{path}"
        command = facts.pop("command", None)
        spec = {"command": command} if command else {}
        made = project({path: old, test_path: test, **facts.pop("files", {})}, tier=tier, **spec)
        failing = (f"{test_path}::test_total",) if failure else ()
        run = CheckRun(command="", exit_status=len(failing), seconds=8, sandbox="", log="")
        baseline = Baseline(
            run=run,
            failing_tests=failing,
            failures=dict.fromkeys(failing, failure),
            test_files=(test_path,),
            timeout=60,
        )
        checks = [PassedCheck(made.checker, made.spec, baseline)]
        tree = made.tree(new if isinstance(new, dict) else {path: new})
        return Subject(made.runner, checks, made.base, tree, **facts)

    return make
