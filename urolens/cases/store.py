"""The case store: one SQLite file, and a folder of files for each item.

A row is the truth. Files are in place before their row is written and go after it is removed, so
a crash can leave only folders without rows, which `sweep` clears away.
"""

import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from urolens.cases.records import Case, Item, Meeting, Record, Stage
from urolens.pipeline.errors import UroLensError

FORMAT_VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS cases (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS meetings (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS items (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL,
    case_id TEXT AS (json_extract(record, '$.case_id')) STORED REFERENCES cases ON DELETE CASCADE,
    stage TEXT AS (json_extract(record, '$.stage')) STORED
);
CREATE INDEX IF NOT EXISTS items_by_case ON items (case_id);
CREATE INDEX IF NOT EXISTS items_by_stage ON items (stage);
CREATE TABLE IF NOT EXISTS blobs (
    item_id TEXT NOT NULL REFERENCES items ON DELETE CASCADE,
    name TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (item_id, name)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
TABLES: dict[type[Record], str] = {Case: "cases", Item: "items", Meeting: "meetings"}

AnyRecord = TypeVar("AnyRecord", bound=Record)


class NotFoundError(UroLensError):
    """The record was deleted, perhaps in another window."""


class StorageError(UroLensError):
    """The data folder cannot be written. Nothing of the failed step was kept."""


class Store:
    """Safe across threads and processes. Every method is atomic; `transaction` joins several."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.incoming = self.folder / "incoming"
        """Uploads on their way in."""
        self.lock_file = self.folder / "server.lock"
        """Held by the one server that runs this folder's jobs."""
        self._database = self.folder / "cases.sqlite"
        self._items = self.folder / "items"
        self._open: ContextVar[sqlite3.Connection | None] = ContextVar("open", default=None)
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        for subfolder in (self.incoming, self._items):
            subfolder.mkdir(exist_ok=True, mode=0o700)
        # Opening and closing the file beside SQLite would drop this process's locks on it.
        with suppress(FileExistsError):
            self._database.touch(mode=0o600, exist_ok=False)
        with self._connection() as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise StorageError("This data folder was written by a later release of UroLens.")
            if version == 0:
                connection.executescript(SCHEMA)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is done inside is kept, or none of it."""
        with self._connection() as connection:
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield

    def get(self, kind: type[AnyRecord], identifier: str) -> AnyRecord:
        found = self._select(kind, "WHERE id = ?", identifier)
        if not found:
            raise NotFoundError(f"This {kind.__name__.lower()} no longer exists.")
        return found[0]

    def newest(self, kind: type[AnyRecord], *, limit: int = -1, skip: int = 0) -> list[AnyRecord]:
        return self._select(kind, "ORDER BY rowid DESC LIMIT ? OFFSET ?", limit, skip)

    def count(self, kind: type[Record]) -> int:
        return int(self._execute(f"SELECT count(*) FROM {TABLES[kind]}")[0][0])

    def items(self, case_id: str) -> list[Item]:
        return self._select(Item, "WHERE case_id = ? ORDER BY rowid", case_id)

    def items_at(self, stage: Stage, *, limit: int = -1) -> list[Item]:
        return self._select(Item, "WHERE stage = ? ORDER BY rowid LIMIT ?", stage, limit)

    def add(self, record: AnyRecord) -> AnyRecord:
        table = TABLES[type(record)]
        self._execute(f"INSERT INTO {table} VALUES (?, ?)", record.id, record.model_dump_json())
        return record

    @contextmanager
    def editing(self, kind: type[AnyRecord], identifier: str) -> Iterator[AnyRecord]:
        """The record as it is now; what is changed on it is saved."""
        with self.transaction():
            record = self.get(kind, identifier)
            yield record
            statement = f"UPDATE {TABLES[kind]} SET record = ? WHERE id = ?"
            self._execute(statement, record.model_dump_json(), identifier)

    def delete(self, kind: type[Record], identifier: str) -> None:
        """Remove a record with all that belongs to it, and every mention of it."""
        with self.transaction():
            item_ids = [item.id for item in self.items(identifier)]
            if kind is Item:
                item_ids = [identifier]
                with self.editing(Case, self.get(Item, identifier).case_id) as case:
                    case.views = case.views and [v for v in case.views if v.item_id != identifier]
            for meeting in self._select(Meeting, "WHERE instr(record, ?)", identifier):
                with self.editing(Meeting, meeting.id) as edited:
                    edited.case_ids = [one for one in edited.case_ids if one != identifier]
            self._execute(f"DELETE FROM {TABLES[kind]} WHERE id = ?", identifier)
        for item_id in item_ids:
            shutil.rmtree(self.item_folder(item_id), ignore_errors=True)

    def blobs(self, item_id: str, prefix: str = "") -> dict[str, bytes]:
        """An item's bulky results, in order of name."""
        query = "SELECT name, content FROM blobs WHERE item_id = ? AND name GLOB ? ORDER BY name"
        return dict(self._execute(query, item_id, prefix + "*"))

    def put_blobs(self, item_id: str, blobs: Mapping[str, bytes]) -> None:
        with self.transaction():
            for name, content in blobs.items():
                self._execute("REPLACE INTO blobs VALUES (?, ?, ?)", item_id, name, content)

    def clear_blobs(self, item_id: str) -> None:
        self._execute("DELETE FROM blobs WHERE item_id = ?", item_id)

    def item_folder(self, item_id: str) -> Path:
        return self._items / item_id

    def source_path(self, item: Item) -> Path:
        return self.item_folder(item.id) / item.source

    def sweep(self) -> None:
        """Clear away what a crash left. Only for a server that is starting, and alone."""
        known = {item_id for (item_id,) in self._execute("SELECT id FROM items")}
        orphans = [folder for folder in self._items.iterdir() if folder.name not in known]
        for folder in [*self.incoming.iterdir(), *orphans]:
            shutil.rmtree(folder, ignore_errors=True)

    def _select(self, kind: type[AnyRecord], clause: str, *values: object) -> list[AnyRecord]:
        rows = self._execute(f"SELECT record FROM {TABLES[kind]} {clause}", *values)
        return [kind.model_validate_json(record) for (record,) in rows]

    def _execute(self, statement: str, *values: object) -> Sequence[Any]:
        with self._connection() as connection:
            return connection.execute(statement, values).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if connection := self._open.get():
            yield connection
            return
        try:
            connection = sqlite3.connect(self._database, timeout=60, isolation_level=None)
            with closing(connection):
                # Deleted rows are overwritten, and EXTRA makes a commit survive a power cut.
                for setting in ("foreign_keys = ON", "secure_delete = ON", "synchronous = EXTRA"):
                    connection.execute(f"PRAGMA {setting}")
                token = self._open.set(connection)
                try:
                    yield connection
                finally:
                    self._open.reset(token)
        except sqlite3.OperationalError as error:
            raise StorageError(f"The data folder cannot be used: {error}.") from error
