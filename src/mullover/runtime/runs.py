"""Where runs are stored, and finding one again."""

import fcntl
import os
import re
import secrets
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_data_path

from mullover.core.errors import StoreError, suggest
from mullover.runtime.journal import Journal
from mullover.workspace.store import ObjectStore

_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]+")


def home() -> Path:
    return Path(os.environ.get("MULLOVER_HOME") or user_data_path("mullover")).absolute()


def evaluations() -> Path:
    """Return the folder of evaluations. Each keeps its own runs, apart from the user's."""
    return home() / "evaluations"


def new_id() -> str:
    now = datetime.now(UTC)  # so that ids sort by age
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(3)}"


@dataclass(frozen=True)
class RunFolder:
    """The files of one run: its journal and, if it had a repository, its snapshots."""

    path: Path

    @classmethod
    def create(cls, repository: Path | None, path: Path | None = None) -> "RunFolder":
        folder = cls(path or home() / "runs" / new_id())
        try:
            folder.path.mkdir(mode=0o700, parents=True)
            folder.set_repository(repository)
            # Until there is a journal, this lock tells a run that is starting from a killed one.
            lock = os.open(folder.path / "repository", os.O_WRONLY)
            weakref.finalize(folder, os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:
            raise StoreError(
                f"Cannot store a run under {home()}: {error.strerror}. "
                "Point MULLOVER_HOME at a folder with free space that you can write to."
            ) from None
        return folder

    @classmethod
    def find(cls, run_id: str) -> "RunFolder":
        if re.fullmatch(r"[^/\0]{1,60}", run_id):
            for parent in (home() / "runs", *evaluations().glob("*/runs")):
                if (folder := cls(parent / run_id))._has_journal:
                    return folder
        recent = [folder.id for folder in cls.all()][:5]
        cure = suggest(run_id, recent) if recent else "There are no runs yet."
        raise StoreError(f"There is no run {run_id!r} under {home()}. {cure}")

    @classmethod
    def latest(cls, here: Path, work_tree: Path | None) -> "RunFolder":
        """Return the last run on the repository around `here` or, outside any, the last of all."""
        folders = list(cls.all())
        around = [work_tree] if work_tree else [here, *here.parents]
        own = (folder for folder in folders if folder.repository in around)
        if folder := next(own, None) or (None if work_tree else next(iter(folders), None)):
            return folder
        where = f"for {work_tree}" if work_tree else f"under {home()}"
        raise StoreError(f"There is no run {where} yet. Start one, or give a run's id.")

    @classmethod
    def all(cls) -> Iterator["RunFolder"]:
        """Return every run, newest first."""
        journals = sorted((home() / "runs").glob("*/journal.db"), reverse=True)
        return (cls(journal.parent) for journal in journals)

    @classmethod
    def without_journal(cls) -> Iterator["RunFolder"]:
        """Return the runs that are taking their snapshot, or were killed before they had it."""
        folders = (cls(path) for path in sorted((home() / "runs").glob("*/"), reverse=True))
        return (f for f in folders if _ID.fullmatch(f.id) and not f._has_journal)

    @property
    def _has_journal(self) -> bool:
        return (self.path / "journal.db").exists()

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def repository(self) -> Path | None:
        marker = self.path / "repository"
        name = marker.read_bytes() if marker.exists() else b""
        return Path(os.fsdecode(name)) if name else None

    def set_repository(self, repository: Path | str | None) -> None:
        """Record the repository that the run is on, by which `latest` finds it."""
        (self.path / "repository").write_bytes(os.fsencode(repository or ""))

    @property
    def started(self) -> datetime:
        try:
            return datetime.strptime(self.id[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)
        except ValueError:  # somebody renamed it
            return datetime.fromtimestamp(int(self.path.stat().st_mtime), UTC)

    @property
    def is_running(self) -> bool:
        """Whether some process holds the run's lock."""
        name = "journal.lock" if self._has_journal else "repository"
        try:
            with (self.path / name).open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def journal(self, *, write: bool) -> Journal:
        return Journal(self.path / "journal.db", write=write)

    def store(self) -> ObjectStore:
        return ObjectStore(self.path / "snapshots")
