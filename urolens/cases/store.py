"""The case store: one SQLite file, and a folder of files for each item.

A record is the truth. Files are in place before it is written, and files and blobs go after it is
removed, so a crash can leave only what no record names, which `sweep` clears away.
"""

import os
import shutil
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from json import dumps
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from urolens.cases import database
from urolens.cases.adaptations import Adaptation
from urolens.cases.database import StorageError
from urolens.cases.microscopes import Microscope
from urolens.cases.records import Case, Item, Meeting, Record, Stage
from urolens.cases.studies import Study
from urolens.pipeline.errors import UroLensError
from urolens.upgrade.cases import FORMAT_VERSION, backups, remove_from_backup, upgrade_database

RESERVE_BYTES = 16 * 2**20
CASES_AT_ONCE = 500
TABLES: dict[type[Record], str] = {
    Case: "cases",
    Item: "items",
    Meeting: "meetings",
    Microscope: "microscopes",
    Adaptation: "adaptations",
    Study: "studies",
}
WITH_LABELS = f"WHERE {database.ORGAN} = ? AND {database.MAY_HAVE_LABELS}"

AnyRecord = TypeVar("AnyRecord", bound=Record)


class NotFoundError(UroLensError):
    """The record was deleted, perhaps in another window."""


class Store:
    """Safe across threads and processes. Every method is atomic; `transaction` joins several."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.incoming = self.folder / "incoming"
        """Uploads on their way in."""
        self.lock_file = self.folder / "server.lock"
        """Held by the one server that runs this folder's jobs."""
        self.features = self.folder / "features"
        """A cache, with a folder for each item."""
        self._database = self.folder / "cases.sqlite"
        self._items = self.folder / "items"
        self._reserve = self.folder / "reserve"
        self._open: ContextVar[sqlite3.Connection | None] = ContextVar("open", default=None)
        try:
            for path in (self.folder, self.incoming, self.features, self._items):
                path.mkdir(parents=True, exist_ok=True, mode=0o700)
            if self._version() != FORMAT_VERSION:
                with FileLock(self.folder / "upgrade.lock"):
                    self._create_or_upgrade(self._version())
        except OSError as error:
            raise database.storage_error(error) from None

    @classmethod
    def existing(cls, folder: Path) -> Self:
        """For reading, where a mistyped folder must not pass for an empty one."""
        if not (folder / "cases.sqlite").exists():
            raise UroLensError(f"There are no cases in {folder}.")
        return cls(folder)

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

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Spare many small reads a connection each. Unlike a transaction, it holds up no writer."""
        with self._connection():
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

    def cases_with_items(self, case_ids: Sequence[str]) -> Iterator[tuple[Case, list[Item]]]:
        """Those that still exist, in the order given."""
        among = "IN (SELECT value FROM json_each(?))"
        for first in range(0, len(case_ids), CASES_AT_ONCE):
            some = case_ids[first : first + CASES_AT_ONCE]
            cases = {one.id: one for one in self._select(Case, f"WHERE id {among}", dumps(some))}
            items: dict[str, list[Item]] = {case_id: [] for case_id in some}
            for item in self._select(Item, f"WHERE case_id {among} ORDER BY rowid", dumps(some)):
                items[item.case_id].append(item)
            yield from ((cases[case_id], items[case_id]) for case_id in some if case_id in cases)

    def listings(self, release: str) -> Sequence[tuple[str, int, bytes | None]]:
        """Each case's id, its revision, and the listing that this release kept of that."""
        query = "SELECT case_id, revision, iif(release = ?, listing, NULL) FROM listings"
        return self._execute(f"{query} ORDER BY rowid", release)

    def keep_listings(self, release: str, listings: Sequence[tuple[str, int, bytes]]) -> None:
        """One whose case has changed since that revision is passed over."""
        statement = (
            "UPDATE listings SET release = ?, listing = ? WHERE case_id = ? AND revision = ?"
        )
        with self.transaction():
            for case_id, revision, listing in listings:
                self._execute(statement, release, listing, case_id, revision)

    def items_at(self, *stages: Stage, limit: int = -1) -> list[Item]:
        """Oldest first, within the stages as they are given."""
        query = "WHERE stage = ? ORDER BY rowid LIMIT ?"
        found = [item for stage in stages for item in self._select(Item, query, stage, limit)]
        return found if limit < 0 else found[:limit]

    def items_to_score_again(self, *, limit: int = -1) -> list[Item]:
        return self._select(Item, f"WHERE {database.WANTS_MODEL} LIMIT ?", limit)

    def running(self, kind: type[AnyRecord]) -> list[AnyRecord]:
        """The adaptations or studies that are still jobs."""
        return self._select(kind, "WHERE json_extract(record, '$.stage') = 'running'")

    def newest_items(self, organ_key: str, *, limit: int) -> list[Item]:
        clause = f"WHERE {database.ORGAN} = ? ORDER BY rowid DESC LIMIT ?"
        return self._select(Item, clause, organ_key, limit)

    def items_with_labels(self, organ_key: str) -> list[Item]:
        """All that may have some, oldest first."""
        return self._select(Item, f"{WITH_LABELS} ORDER BY rowid", organ_key)

    def label_revisions(self, organ_key: str) -> dict[str, str]:
        """For the same items by id, and far sooner: a text that changes along with their labels."""
        query = f"SELECT id, {database.LABELS_REVISION} FROM items {WITH_LABELS}"
        return dict(self._execute(query, organ_key))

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

    def delete(self, kind: type[Record], identifier: str) -> list[str]:
        """Remove a record with all that belongs to it, and every mention of it.

        Even deleting needs room on the disk, so a reserve is given up meanwhile.
        Returns the ids of the items that went.
        """
        had_reserve = self._reserve.exists()
        self._reserve.unlink(missing_ok=True)
        try:
            for backup in backups(self.folder):
                with database.connect(backup) as connection:
                    remove_from_backup(connection, identifier)
            item_ids = self._delete_records(kind, identifier)
            self.remove_files(item_ids)
            self._clear_orphaned_blobs()
            return item_ids
        finally:
            if had_reserve:
                self._fill_reserve()

    def remove_files(self, item_ids: Sequence[str]) -> None:
        for item_id in item_ids:
            for parent in (self._items, self.features):
                shutil.rmtree(parent / item_id, ignore_errors=True)

    def _delete_records(self, kind: type[Record], identifier: str) -> list[str]:
        with self.transaction():
            case_id, item_ids = identifier, [item.id for item in self.items(identifier)]
            if kind is Item:
                case_id, item_ids = self.get(Item, identifier).case_id, [identifier]
                with self.editing(Case, case_id) as case:
                    case.views = [v for v in case.views if v.item_id != identifier]
            for meeting in self._select(Meeting, "WHERE instr(record, ?)", identifier):
                with self.editing(Meeting, meeting.id) as edited:
                    edited.case_ids = [one for one in edited.case_ids if one != identifier]
            for adaptation in self.newest(Adaptation):
                if any(error.item_id in item_ids for error in adaptation.errors):
                    with self.editing(Adaptation, adaptation.id) as done:
                        done.errors = [one for one in done.errors if one.item_id not in item_ids]
            for study in self._select(Study, "WHERE instr(record, ?)", case_id):
                with self.editing(Study, study.id) as reduced:
                    reduced.forget({identifier, *item_ids})
            self._execute(f"DELETE FROM {TABLES[kind]} WHERE id = ?", identifier)
        return item_ids

    def blobs(self, item_id: str, prefix: str = "") -> dict[str, bytes]:
        """An item's bulky results, in order of name."""
        query = "SELECT name, content FROM blobs WHERE item_id = ? AND name GLOB ? ORDER BY name"
        return dict(self._execute(query, item_id, prefix + "*"))

    def put_blobs(self, item_id: str, blobs: Mapping[str, bytes]) -> None:
        with self.transaction():
            for name, content in blobs.items():
                self._execute("REPLACE INTO blobs VALUES (?, ?, ?)", item_id, name, content)

    def clear_blobs(self, item_id: str, prefix: str = "") -> None:
        self._execute("DELETE FROM blobs WHERE item_id = ? AND name GLOB ?", item_id, prefix + "*")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """SQLite checks its own structure, but not the bytes that it was given."""
        try:
            yield
        except (ValueError, zlib.error) as error:
            raise StorageError(database.DAMAGED.format(name=self._database.name)) from error

    def item_folder(self, item_id: str) -> Path:
        return self._items / item_id

    def source_path(self, item: Item) -> Path:
        return self.item_folder(item.id) / item.source

    def regions_path(self, item: Item) -> Path:
        """Of the GeoJSON that came with it, if any did."""
        return self.item_folder(item.id) / ".regions"

    def sweep(self) -> None:
        """Clear away what a crash left. Only for a server that is starting, and alone."""
        known = {item_id for (item_id,) in self._execute("SELECT id FROM items")}
        folders = [*self._items.iterdir(), *self.features.iterdir()]
        for folder in [*self.incoming.iterdir(), *(f for f in folders if f.name not in known)]:
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(StorageError):  # A full disk must not keep the server from starting.
            self._clear_orphaned_blobs()
        self._fill_reserve()

    def _clear_orphaned_blobs(self) -> None:
        for file in (self._database, *backups(self.folder)):
            with database.connect(file) as connection:
                database.clear_orphaned_blobs(connection)

    def _fill_reserve(self) -> None:
        if not self._reserve.exists() or self._reserve.stat().st_size < RESERVE_BYTES:
            with suppress(OSError):
                self._reserve.write_bytes(os.urandom(RESERVE_BYTES))  # Zeros might be compressed.

    def _version(self) -> int:
        if not self._database.exists():
            return 0
        return int(self._execute("PRAGMA user_version")[0][0])

    def _create_or_upgrade(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise StorageError("This data folder was written by a later release of UroLens.")
        if version == 0:
            if any(self._items.glob("*/")):  # The sweep would take these for a crash's leftovers.
                raise StorageError(database.DAMAGED.format(name=self._database.name))
            # Opening and closing the file beside SQLite would drop this process's locks on it.
            with suppress(FileExistsError):
                self._database.touch(mode=0o600, exist_ok=False)
            with self._connection() as connection:
                connection.executescript(database.SCHEMA)
        elif version < FORMAT_VERSION:
            self._upgrade(version)

    def _upgrade(self, version: int) -> None:
        try:
            with FileLock(self.lock_file, timeout=0), database.explaining_faults(self._database):
                upgrade_database(self._database, version, database.SCHEMA)
        except Timeout:
            raise StorageError(
                "An earlier release of UroLens is using this data folder. Stop it first."
            ) from None
        except StorageError as error:
            needed_mb = 2 * self._database.stat().st_size / 1e6
            raise StorageError(
                f"{error} This folder is from an earlier release, and its upgrade needs "
                f"{needed_mb:,.0f} MB free. All of its cases are as they were."
            ) from error

    def _select(self, kind: type[AnyRecord], clause: str, *values: object) -> list[AnyRecord]:
        rows = self._execute(f"SELECT CAST(record AS BLOB) FROM {TABLES[kind]} {clause}", *values)
        with self.reading():
            return [kind.model_validate_json(record) for (record,) in rows]

    def _execute(self, statement: str, *values: object) -> Sequence[Any]:
        with self._connection() as connection:
            return connection.execute(statement, values).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if connection := self._open.get():
            yield connection
            return
        with database.connect(self._database) as connection:
            token = self._open.set(connection)
            try:
                yield connection
            finally:
                self._open.reset(token)
