import pytest

from tests.support.bugs import FILES
from tests.support.projects import repository


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "project", FILES)
