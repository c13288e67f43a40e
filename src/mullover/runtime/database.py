"""A SQLite file with one locked writer, and a format that only moves forward."""

import fcntl
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from mullover.core.errors import StoreError


class Database:
    """A database. Opened to read, it is a copy in memory, so writes leave the file untouched."""

    def __init__(self, path: Path, title: str, migrations: Sequence[str], *, write: bool) -> None:
        """Open and migrate it. `migrations` only grow: version n has had the first n applied."""
        self.path, self._title = path, title
        with ExitStack() as stack, self._guarded():
            if write:
                self._lock(stack)
            self._db = stack.enter_context(closing(self._connect(write)))
            self._migrate(migrations)
            self.close = stack.pop_all().close

    def _lock(self, stack: ExitStack) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = stack.enter_context(self.path.with_suffix(".lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(
                f"{self._title} is running in another process. "
                "Wait for it to end, or stop it first."
            ) from None
        # Closing is not enough: a child that has just been forked shares the lock.
        stack.callback(fcntl.flock, lock, fcntl.LOCK_UN)

    def _connect(self, write: bool) -> sqlite3.Connection:
        if write:
            db = sqlite3.connect(self.path, isolation_level=None)
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            return db
        db = sqlite3.connect(":memory:", isolation_level=None)
        try:
            self._copy(db, "mode=ro")
        except sqlite3.OperationalError:
            # A full disk has no space for the log's index, so have that built in memory.
            self._copy(db, "mode=ro&readonly_shm=1")
        return db

    def _copy(self, target: sqlite3.Connection, options: str) -> None:
        with closing(sqlite3.connect(f"{self.path.as_uri()}?{options}", uri=True)) as stored:
            stored.backup(target)

    def _migrate(self, migrations: Sequence[str]) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            raise StoreError(f"{self._title} was stored by a newer release. Upgrade mullover.")
        for number, script in enumerate(migrations[version:], version + 1):
            self._db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> StoreError:
        return StoreError(
            f"Cannot use {self.path}: {error}. "
            "Check the disk's free space, or point MULLOVER_HOME elsewhere."
        )

    def _sql(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._guarded(), self._db:
            self._db.execute("BEGIN")
            yield
