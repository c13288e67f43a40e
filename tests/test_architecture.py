"""Rules of the layout that import-linter cannot check."""

import re
from pathlib import Path

import mullover

SOURCE = Path(mullover.__file__).parent


def files_with(pattern, folder=""):
    files = (path for path in (SOURCE / folder).rglob("*") if path.suffix in (".py", ".j2"))
    found = (path for path in files if re.search(pattern, path.read_text(encoding="utf-8")))
    return sorted(path.relative_to(SOURCE).as_posix() for path in found)


def test_only_the_adapters_and_the_profile_look_at_a_models_size():
    found = files_with(r"\.small\b")
    assert "models/profile.py" in found
    assert [path for path in found if not path.startswith("models/")] == []


def test_the_search_knows_nothing_of_patches_or_model_size():
    assert files_with(r"(?i)patch|snapshot|small model", "repair")
    assert files_with(r"(?i)patch|snapshot|small model", "search") == []
