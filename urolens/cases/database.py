"""The data folder's SQLite file: its tables, how it is opened, and what its errors mean."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

from urolens.pipeline.errors import UroLensError
from urolens.upgrade.cases import FORMAT_VERSION

WANTS_MODEL = "json_extract(record, '$.wanted_model') IS NOT NULL"
ORGAN = "json_extract(record, '$.organ_key')"
MAY_HAVE_LABELS = (
    "json_extract(record, '$.own_opinion', '$.provenance', '$.taught', '$.review.relabelled', "
    """'$.review.regions') != '["","",{},{},[]]'"""
)
LABELS_REVISION = (
    "json_extract(record, '$.run', '$.stage', '$.held_back', '$.own_opinion', '$.taught', "
    "'$.review.relabelled', '$.review.rejected', '$.review.regions')"
)
DROP_LISTING = "UPDATE listings SET revision = revision + 1, listing = NULL WHERE case_id ="
SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE cases (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE meetings (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE microscopes (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE adaptations (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE studies (id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE items (
    id TEXT PRIMARY KEY,
    record TEXT NOT NULL,
    case_id TEXT AS (json_extract(record, '$.case_id')) STORED REFERENCES cases ON DELETE CASCADE,
    stage TEXT AS (json_extract(record, '$.stage')) STORED
);
CREATE INDEX items_by_case ON items (case_id);
CREATE INDEX items_by_stage ON items (stage);
CREATE INDEX items_to_score_again ON items (stage) WHERE {WANTS_MODEL};
CREATE INDEX items_with_labels ON items ({ORGAN}) WHERE {MAY_HAVE_LABELS};
CREATE TABLE blobs (
    item_id TEXT NOT NULL,
    name TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (item_id, name)
);
CREATE TABLE listings (
    case_id TEXT PRIMARY KEY REFERENCES cases ON DELETE CASCADE,
    revision INTEGER NOT NULL DEFAULT 0,
    release TEXT,
    listing BLOB
);
CREATE TRIGGER case_added AFTER INSERT ON cases
    BEGIN INSERT INTO listings (case_id) VALUES (new.id); END;
CREATE TRIGGER case_changed AFTER UPDATE ON cases BEGIN {DROP_LISTING} new.id; END;
CREATE TRIGGER item_added AFTER INSERT ON items BEGIN {DROP_LISTING} new.case_id; END;
CREATE TRIGGER item_changed AFTER UPDATE ON items BEGIN {DROP_LISTING} new.case_id; END;
CREATE TRIGGER item_deleted AFTER DELETE ON items BEGIN {DROP_LISTING} old.case_id; END;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
"""An upgrade copies the rows into a new file of these tables, so a change here needs no step."""
CLEARED_AT_ONCE_BYTES = 2 * 2**20

DISK_FULL = (
    "The disk that holds the data folder is full, so this was not saved. "
    "Free some space, or delete a case, and try again."
)
NOT_ALLOWED = (
    "The data folder cannot be written to, so this was not saved. "
    "Check that its drive is connected and that you may write there, and try again."
)
DAMAGED = (
    "{name} in the data folder is damaged or missing, and nothing was changed. "
    "Put it back from a backup, or start with another --data-dir."
)
IN_USE = (
    "Another program is holding the data folder, so this was not saved. "
    "Close any backup or synchronising tool that uses it, and try again."
)
CAUSES = {
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_READONLY: NOT_ALLOWED,
    sqlite3.SQLITE_CANTOPEN: NOT_ALLOWED,
    sqlite3.SQLITE_PERM: NOT_ALLOWED,
    sqlite3.SQLITE_IOERR: "The disk that holds the data folder did not answer, so this was not "
    "saved. Check that it is connected and has room, and try again.",
    sqlite3.SQLITE_BUSY: IN_USE,
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: DAMAGED,
}


class StorageError(UroLensError):
    """The data folder cannot be used. Nothing of the failed step was kept."""


@contextmanager
def explaining_faults(database: Path) -> Iterator[None]:
    """Turn what the disk or SQLite reports into its cause, and what to do about it."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        cause = CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if cause is None:
            raise
        raise StorageError(cause.format(name=database.name)) from error


def storage_error(error: OSError) -> StorageError:
    """For a file in the data folder. The error's own text may name that file, so it is dropped."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return StorageError(DISK_FULL)
    return StorageError(f"{NOT_ALLOWED} The system says: {error.strerror}.")


@contextmanager
def connect(database: Path) -> Iterator[sqlite3.Connection]:
    """With SQLite's rollback journal, which unlike its write-ahead log works on a network drive."""
    with (
        explaining_faults(database),
        closing(sqlite3.connect(database, timeout=60, isolation_level=None)) as connection,
    ):
        # Deleted rows are overwritten. A commit survives a power cut, which on macOS needs asking.
        for setting in ("foreign_keys", "secure_delete", "fullfsync"):
            connection.execute(f"PRAGMA {setting} = ON")
        connection.execute("PRAGMA synchronous = EXTRA")
        yield connection


def clear_orphaned_blobs(connection: sqlite3.Connection) -> None:
    """A few at a time: the journal needs as much room as is deleted, and the disk may be full."""
    orphans = connection.execute(
        "SELECT item_id, name, sum(length(content)) OVER (ORDER BY rowid) / ? FROM blobs "
        "WHERE item_id NOT IN (SELECT id FROM items)",
        [CLEARED_AT_ONCE_BYTES],
    ).fetchall()
    for _, batch in groupby(orphans, key=lambda orphan: orphan[2]):
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            keys = [orphan[:2] for orphan in batch]
            connection.executemany("DELETE FROM blobs WHERE item_id = ? AND name = ?", keys)
