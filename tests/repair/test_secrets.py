"""A secret that a check can read reaches no request, journal or result."""

import pytest

from mullover.runtime.runs import RunFolder
from tests.support.bugs import FILES, FIX, repair, strong
from tests.support.projects import PYTEST, contents, repository, write
from tests.support.scripted import calls, prompt

PASSWORD, TOKEN, KEY = "sunshine", "zq81Jw4kPm0aT7xv93bdEuLc55hyRr27nnWo6Gs", "Vb7" + "x0Qe" * 9
TEST = """\
import os
from pathlib import Path

import local_settings
from prices import total


def test_total():
    token = Path(".env").read_text().split("=")[1].strip()
    print(token)
    assert total(100, local_settings.DB_PASSWORD) == 120, token


def test_shortened():
    assert total(100, "") == 120 or os.environ["KEY"] == Path(".env").read_text()
"""


@pytest.mark.parametrize("junit", [None, "report.xml"])
async def test_a_secret_that_is_printed_is_stored_and_sent_nowhere(tmp_path, junit):
    code = FILES["prices.py"].replace("total(cents)", "total(cents, password)")
    files = {"prices.py": code, "test_prices.py": TEST, ".gitignore": ".env\nlocal_settings.py\n"}
    root = repository(tmp_path / "project", files)
    write(root, {".env": f"DB_TOKEN={TOKEN}\n", "local_settings.py": f"DB_PASSWORD = {PASSWORD!r}"})
    look = calls(("run", {"command": "grep -rn DB_ .; cut -d= -f2 .env"}))
    result = await repair(
        root,
        model := strong(look, FIX),
        check=f"{PYTEST} --junitxml={junit}" if junit else PYTEST,
        junit=junit,
        mounts=[root / ".env"],
        env={"KEY": KEY},
    )

    assert result.verification == "verified"
    assert "125 == 120" in prompt(model.requests[0])
    assert "local_settings.py:1:[masked: local_settings.py]" in prompt(model.requests[1])
    stored = b"".join(contents(RunFolder.find(result.run_id).path).values()).decode("latin-1")
    assert "[masked: .env]" in stored
    for text in (stored, result.model_dump_json(), *map(prompt, model.requests)):
        assert not [part for part in (PASSWORD, TOKEN[-8:], KEY[:8], KEY[-8:]) if part in text]
