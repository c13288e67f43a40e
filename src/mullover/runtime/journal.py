"""One SQLite file per run. What is committed here survives `kill -9`."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mullover.core.budget import Charge
from mullover.core.thought import Assessment, Thought, combine, id_order
from mullover.runtime.database import Database

_MIGRATIONS = (
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE effects (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, digest TEXT NOT NULL,
        kind TEXT NOT NULL, request TEXT NOT NULL, failure TEXT, outcome TEXT NOT NULL,
        UNIQUE (key, digest)
    );
    CREATE TABLE attempts (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL, started REAL NOT NULL, ended REAL,
        model TEXT NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
        cost_usd REAL, estimated INTEGER NOT NULL
    );
    CREATE TABLE thoughts (id TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE assessments (key TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (key, body));
    CREATE TABLE details (thought TEXT, name TEXT, value TEXT NOT NULL, UNIQUE (thought, name));
    CREATE TABLE sources (thought TEXT, key TEXT, role TEXT, UNIQUE (thought, key, role));
    CREATE TABLE warnings (text TEXT UNIQUE NOT NULL, after INTEGER);
    """,
    # From here on a request's `messages` is the digest of its last one, which names its parent.
    """
    CREATE TABLE messages (digest TEXT PRIMARY KEY, parent TEXT NOT NULL, body TEXT NOT NULL);
    ALTER TABLE attempts ADD cached_tokens INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE attempts ADD reasoning_tokens INTEGER NOT NULL DEFAULT 0;
    """,
)

_CHARGE = [field.name for field in fields(Charge)]
_CHARGE_COLUMNS, _CHARGE_MARKS = ", ".join(_CHARGE), ", ".join("?" * len(_CHARGE))
_values = attrgetter(*_CHARGE)

EffectKind = Literal["model", "tool", "decision"]
Role = Literal["wrote", "judged"]


class Record(NamedTuple):
    failure: str | None
    """The name of what was raised, or None if the effect returned."""
    outcome: str
    """The value as JSON, or the failure's message."""


class RecordedAttempt(NamedTuple):
    key: str
    started: float
    ended: float | None
    """On the run's clock. None if it is in flight, or was at a kill."""
    charge: Charge


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Journal(Database):
    def __init__(self, path: Path, *, write: bool) -> None:
        super().__init__(path, f"Run {path.parent.name}", _MIGRATIONS, write=write)

    def fact(self, name: str) -> Any:
        rows = self._sql("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def set_fact(self, name: str, value: object) -> None:
        self._sql("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value, default=str))

    def has_effects(self) -> bool:
        return bool(self._sql("SELECT 1 FROM effects LIMIT 1"))

    def recall(self, key: str, digest: str) -> Record | None:
        rows = self._sql(
            "SELECT failure, outcome FROM effects WHERE key = ? AND digest = ?", key, digest
        )
        return Record(*rows[0]) if rows else None

    def record(self, key: str, digest: str, kind: EffectKind, request: Any, record: Record) -> None:
        if kind == "model":
            request = request | {"messages": self._add_messages(request["messages"])}
        self._sql(
            "INSERT INTO effects VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            *(key, digest, kind, json.dumps(request, sort_keys=True), *record),
        )

    def _add_messages(self, messages: Iterable[object]) -> str:
        """Store a conversation, sharing its start with earlier ones. Return its last digest."""
        digest = ""
        for message in messages:
            parent, body = digest, json.dumps(message, sort_keys=True)
            digest = digest_of(parent + body)
            self._sql("INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", digest, parent, body)
        return digest

    def forget(self, failures: list[str]) -> None:
        """Drop these failures, and each decision and warning since the first, to try afresh."""
        chosen, names = "failure IN (SELECT value FROM json_each(?1))", json.dumps(failures)
        [(first,)] = self._sql(f"SELECT min(seq) FROM effects WHERE {chosen}", names)
        self._sql("DELETE FROM warnings WHERE after >= ?", first)
        self._sql(
            f"DELETE FROM effects WHERE {chosen} OR kind = 'decision' AND seq > ?2", names, first
        )

    def add_hint(self, text: str) -> None:
        """Store what the user adds on resuming, with the point that the run has reached."""
        [(after,)] = self._sql("SELECT ifnull(max(seq), 0) FROM effects")
        self.set_fact("hints", [*(self.fact("hints") or ()), (text, after)])

    def hints(self, scope: str) -> list[str]:
        """Return the hints that were given before this scope first asked a model."""
        if not (hints := self.fact("hints")):
            return []
        [(first,)] = self._sql(
            "SELECT min(seq) FROM effects WHERE kind = 'model' AND key GLOB ?", f"{scope}[.#]*"
        )
        return [text for text, after in hints if first is None or after < first]

    def begin_attempt(self, key: str, now: float, bound: Charge) -> int:
        """Charge an attempt's upper bound. That charge remains unless the attempt is updated."""
        rows = self._sql(
            f"INSERT INTO attempts (key, started, {_CHARGE_COLUMNS})"
            f" VALUES (?, ?, {_CHARGE_MARKS}) RETURNING id",
            *(key, now, *_values(bound)),
        )
        return int(rows[0][0])

    def update_attempt(self, attempt: int, charge: Charge, *, ended: float | None = None) -> None:
        self._sql(
            f"UPDATE attempts SET (ended, {_CHARGE_COLUMNS}) = (?, {_CHARGE_MARKS}) WHERE id = ?",
            *(ended, *_values(charge), attempt),
        )

    def charges(self, scope: str = "") -> list[Charge]:
        """Return every attempt made in this scope or below it."""
        rows = self._sql(
            f"SELECT {_CHARGE_COLUMNS} FROM attempts WHERE key GLOB ? ORDER BY id",
            f"{scope}[.#]*" if scope else "*",
        )
        return [Charge(*row) for row in rows]

    def attempts(self) -> list[RecordedAttempt]:
        rows = self._sql(f"SELECT key, started, ended, {_CHARGE_COLUMNS} FROM attempts ORDER BY id")
        return [
            RecordedAttempt(key, started, ended, Charge(*rest))
            for key, started, ended, *rest in rows
        ]

    def exchanges(self) -> dict[str, tuple[dict[str, Any], Record]]:
        """Return, by key, the latest request to a model and its outcome."""
        conversations: dict[str, list[Any]] = {"": []}
        for digest, parent, body in self._sql("SELECT * FROM messages ORDER BY rowid"):
            conversations[digest] = [*conversations[parent], json.loads(body)]
        exchanges = {}
        for key, stored, failure, outcome in self._sql(
            "SELECT key, request, failure, outcome FROM effects WHERE kind = 'model' ORDER BY seq"
        ):
            request = json.loads(stored)
            if isinstance(request["messages"], str):  # Format 1 has the messages themselves.
                request["messages"] = conversations[request["messages"]]
            exchanges[key] = request, Record(failure, outcome)
        return exchanges

    def add_sources(self, thought: str, keys: Iterable[str], role: Role) -> None:
        """Note which calls wrote or judged a thought. Only views read this."""
        for key in keys:
            self._sql("INSERT OR IGNORE INTO sources VALUES (?, ?, ?)", thought, key, role)

    def sources(self) -> list[tuple[str, str, Role]]:
        return self._sql("SELECT thought, key, role FROM sources ORDER BY rowid")

    def add_thought(self, thought: Thought) -> None:
        body = thought.model_dump_json()
        earlier = self._sql("SELECT body FROM thoughts WHERE id = ?", thought.id)
        if earlier == [(body,)]:
            return
        if earlier:  # written when the budget ran out, and now replaced by a resumed run
            self._sql(
                "DELETE FROM assessments WHERE json_extract(body, '$.thought') = ?", thought.id
            )
            self._sql("DELETE FROM details WHERE thought = ?", thought.id)
            self._sql("DELETE FROM sources WHERE thought = ?", thought.id)
        self._sql("REPLACE INTO thoughts VALUES (?, ?)", thought.id, body)

    def add_assessment(self, key: str, assessment: Assessment) -> None:
        body = assessment.model_dump_json()
        self._sql("INSERT OR IGNORE INTO assessments VALUES (?, ?)", key, body)

    def assessments(self) -> list[Assessment]:
        rows = self._sql("SELECT body FROM assessments ORDER BY rowid")
        return [Assessment.model_validate_json(body) for (body,) in rows]

    def thoughts(self) -> list[Thought]:
        """Return all thoughts in order of id, each with its score."""
        assessed: dict[str, list[Assessment]] = {}
        for assessment in self.assessments():
            assessed.setdefault(assessment.thought, []).append(assessment)
        rows = sorted(self._sql("SELECT id, body FROM thoughts"), key=lambda row: id_order(row[0]))
        return [
            Thought.model_validate(json.loads(body) | {"score": combine(assessed.get(key, []))})
            for key, body in rows
        ]

    def set_detail(self, thought: str, name: str, value: object) -> None:
        self._sql("REPLACE INTO details VALUES (?, ?, ?)", thought, name, json.dumps(value))

    def details(self, thought: str) -> dict[str, Any]:
        rows = self._sql("SELECT name, value FROM details WHERE thought = ? ORDER BY name", thought)
        return {name: json.loads(value) for name, value in rows}

    def add_warning(self, text: str) -> None:
        self._sql("INSERT OR IGNORE INTO warnings SELECT ?, max(seq) FROM effects", text)

    def warnings(self) -> list[str]:
        return [text for (text,) in self._sql("SELECT text FROM warnings ORDER BY rowid")]
