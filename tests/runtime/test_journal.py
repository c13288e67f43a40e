import sqlite3
from contextlib import closing

import pytest

from mullover import StoreError
from mullover.runtime.journal import Journal


@pytest.fixture
def path(tmp_path):
    with closing(Journal(tmp_path / "journal.db", write=True)) as journal:
        journal.set_fact("kept", 1)
    return journal.path


def test_there_is_one_writer_and_any_number_of_readers(path):
    with closing(Journal(path, write=True)):
        with pytest.raises(StoreError, match="another process"):
            Journal(path, write=True)
        assert Journal(path, write=False).fact("kept") == 1


def test_a_reader_leaves_the_file_as_it_is(path):
    Journal(path, write=False).set_fact("kept", 2)
    assert Journal(path, write=False).fact("kept") == 1


@pytest.mark.parametrize("write", [True, False])
def test_a_run_from_a_newer_release_is_refused(path, write):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")
    with pytest.raises(StoreError, match="newer release"):
        Journal(path, write=write)


def test_a_full_disk_is_a_clear_error_and_loses_nothing(path):
    with closing(Journal(path, write=True)) as journal:
        journal._db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(StoreError, match=r"full.*free space"):
            journal.set_fact("kept", "x" * 100_000)
    assert Journal(path, write=False).fact("kept") == 1


def test_a_file_that_is_no_journal_is_a_clear_error(tmp_path):
    (tmp_path / "journal.db").write_text("not a database" * 100)
    with pytest.raises(StoreError, match="not a database"):
        Journal(tmp_path / "journal.db", write=False)
