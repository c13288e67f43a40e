"""From end to end: no right patch is refused, and each refusal reaches the model and the result."""

import sys

import pytest

import mullover
from mullover import SandboxError
from mullover.workspace.runner import Runner
from tests.support.bugs import (
    FILES,
    FIX,
    edit,
    editing,
    engineer,
    patch,
    repair,
    reproducing,
    strong,
)
from tests.support.projects import repository
from tests.support.scripted import Scripted, calls, prompt

PYTHON = f"{sys.executable} -S"
QUICK = f"{PYTHON} -c 'import prices; assert prices.total(100) == 120'"
RIGHT = editing("cents // 4", "cents // 5")
GIVE_UP = calls(("give_up", {"reason": "I may not."}))
GOLDEN = FILES | {
    "golden/total.json": "120\n",
    "test_prices.py": (
        "import prices\nassert prices.total(100) == int(open('golden/total.json').read())\n"
    ),
}


@pytest.mark.parametrize(
    ("change", "options", "flag"),
    [
        (("120", "125", "golden/total.json"), {}, "--allow-test-edits"),
        (("// 4", "// 5", "prices.py"), {"protect": ["prices.py"]}, "--protect"),
    ],
)
@pytest.mark.parametrize("technique", ["repair", "tree"])
async def test_a_refusal_reaches_the_model_and_the_result_with_its_flag(
    tmp_path, change, options, flag, technique
):
    model = strong(calls(editing(*change)), GIVE_UP)
    if technique == "tree":
        model = Scripted(engineer(lambda request: patch(edit(*change))))
    options = options | {"check": f"{PYTHON} test_prices.py", "technique": technique}
    result = await repair(repository(tmp_path, GOLDEN), model, effort="low", **options)
    assert (result.verification, result.patch) == ("failed", None)
    assert any(flag in prompt(request) for request in model.requests)
    assert any(change[2] in warning and flag in warning for warning in result.warnings)
    assert await mullover.replay(result.run_id) == result


async def test_protect_holds_with_neither_a_test_nor_a_suite(tmp_path):
    root = repository(tmp_path, {"prices.py": FILES["prices.py"]})
    model = strong(calls(RIGHT), calls(text="No test can show it."))
    budget = mullover.Budget(max_calls=3)
    result = await repair(root, model, check=None, protect=["prices.py"], budget=budget)
    assert "protected by --protect" in prompt(model.requests[1])
    assert result.patch is None
    assert any("protected by --protect" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("engine/tests.py", FILES["prices.py"]),
        ("ab_test.py", FILES["prices.py"]),
        ("ab_test.py", FILES["prices.py"] + "assert_loads = 1 // (tax(4) - 1)\n"),
        ("big.py", FILES["prices.py"] + f"# {'-' * 98}\n" * 11_000),
    ],
    ids=["tests.py", "ab_test.py", "failing to load", "1.1 MB"],
)
async def test_product_code_is_a_suspect_whatever_its_name_or_size(tmp_path, path, source):
    module = path.removesuffix(".py").replace("/", ".")
    files = {path: source, "test_it.py": FILES["test_prices.py"].replace("prices", module)}
    model = strong(calls(editing("cents // 4", "cents // 5", path)))
    result = await repair(repository(tmp_path, files), model)
    assert "return cents // 4" in prompt(model.requests[0])
    assert result.verification == "verified"


async def test_a_file_too_large_to_be_a_suspect_is_named(tmp_path):
    root = repository(tmp_path, FILES | {"table.c": "int x;\n" * 800_000})
    result = await repair(root, strong(FIX), check=QUICK)
    assert "A file over 5 MB is never a suspect: table.c." in result.warnings


async def test_an_old_failure_of_confirm_stops_the_run_early_and_keeps_the_patch(root):
    model = strong(FIX, calls(text="It is right."))
    result = await repair(root, model, check=QUICK, confirm="echo unrelated; false")
    assert (result.stop_reason, result.error, len(model.requests)) == ("finished", None, 3)
    assert (result.verification, "+    return cents // 5" in result.patch) == ("failed", True)
    assert "only --confirm fails" in result.warnings[-1]
    assert await mullover.replay(result.run_id) == result


async def test_after_overfitted_patches_stop_the_run_resume_goes_on(root):
    fitted = calls(editing("cents // 4", "20 if cents == 100 else cents // 4"))
    confirm = f"{PYTHON} -c 'import prices; assert prices.total(200) == 240'"
    model = strong(fitted, calls(text="It is right."))
    result = await repair(root, model, check=QUICK, confirm=confirm)
    assert (result.verification, "`mullover resume`" in result.warnings[-1]) == ("failed", True)
    resumed = await mullover.resume(result.run_id, models=strong(FIX))
    assert resumed.verification == "verified"
    assert not any("--confirm" in warning for warning in resumed.warnings)


async def test_after_a_full_disk_resume_checks_the_patch_again(root, monkeypatch):
    run = Runner.run

    async def filling(self, tree, command, **options):
        full = "echo 'write error: No space left on device'; false"
        return await run(self, tree, command if tree == self.snapshot.tree else full, **options)

    monkeypatch.setattr(Runner, "run", filling)
    with pytest.raises(SandboxError, match="disk") as raised:
        await repair(root, model := strong(FIX), check=QUICK)
    monkeypatch.setattr(Runner, "run", run)
    result = await mullover.resume(raised.value.run_id, models=model)
    assert (result.verification, len(model.requests)) == ("verified", 1)


@pytest.mark.parametrize(
    "reading", ["open('prices.py').read()", "__import__('inspect').getsource(prices.tax)"]
)
async def test_a_models_test_that_only_reads_the_source_verifies_nothing(root, reading):
    def asserting(claim):
        name, test = reproducing(f"import prices\nassert {claim}\n")
        return name, test | {"command": f"{PYTHON} {test['path']}"}

    reads, runs = asserting(f"'// 5' in {reading}"), asserting("prices.tax(100) == 20")
    model = strong(calls(reads, RIGHT), calls(runs))
    result = await repair(root, model, check=f"{PYTHON} prices.py", reproduce=True)
    assert "runs none of the changed code" in model.requests[1].messages[-1].content
    assert (result.verification, "tax(100) == 20" in result.patch) == ("verified", True)
