"""The workflow on projects that are not in Python."""

import shutil

import pytest

from tests.support.bugs import editing, repair, strong
from tests.support.projects import repository
from tests.support.scripted import calls, prompt

JAVASCRIPT = {
    "prices.js": "function tax(cents) {\n  return cents / 4;\n}\nmodule.exports = { tax };\n",
    "prices.test.js": (
        'const assert = require("node:assert");\n'
        'const { tax } = require("./prices.js");\n'
        'require("node:test")("tax", () => assert.strictEqual(tax(100), 20));\n'
    ),
}
C = {
    "prices.c": "int tax(int cents) {\n    return cents / 4;\n}\n",
    "test_prices.c": (
        "#include <assert.h>\nint tax(int);\nint main(void) { assert(tax(100) == 20); }\n"
    ),
}


@pytest.mark.parametrize(
    ("program", "files", "check"),
    [
        ("node", JAVASCRIPT, "node --test"),
        ("cc", C, "cc -o suite prices.c test_prices.c && ./suite"),
    ],
)
async def test_a_failing_check_leads_to_a_verified_patch(tmp_path, program, files, check):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    path = next(iter(files))
    model = strong(calls(editing("/ 4", "/ 3", path)), calls(editing("/ 3", "/ 5", path)))
    result = await repair(repository(tmp_path, files), model, "tax is too high", check=check)

    assert "return cents / 4;" in prompt(model.requests[0])
    assert "The check failed" in prompt(model.requests[1])
    assert (result.technique, result.verification, result.usage.calls) == ("repair", "verified", 2)
    assert "return cents / 5;" in result.patch
