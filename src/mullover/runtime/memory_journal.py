"""A journal for a run that is not stored."""

import sqlite3
from pathlib import Path

from mullover.runtime.journal import Journal


class MemoryJournal(Journal):
    """A journal that holds no file open, and is gone once it is closed."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "journal.db", write=False)

    def _connect(self, write: bool) -> sqlite3.Connection:
        return sqlite3.connect(":memory:", isolation_level=None)
