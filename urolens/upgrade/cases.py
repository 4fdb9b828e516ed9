"""One chain of steps brings a data folder or a case file up to today's format."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from urolens import blobs
from urolens.pipeline.files import move_durably
from urolens.upgrade import format_1
from urolens.upgrade.format_1 import Json

STEPPED_TABLES = ("cases", "items", "meetings")
"""Those that a step is given. Any other table of records is copied as it is."""
BACKUP_NAME = "cases.format-{version}.backup.sqlite"


class Step(NamedTuple):
    """From one format to the next."""

    records: Callable[[list[Json], list[Json], list[Json]], None]
    blobs: Callable[[Json, dict[str, bytes]], dict[str, bytes]]


STEPS = [Step(format_1.upgrade_records, format_1.upgrade_blobs)]
FORMAT_VERSION = len(STEPS) + 1


def upgrade_records(
    version: int, cases: list[Json], items: list[Json], meetings: list[Json]
) -> None:
    for step in STEPS[version - 1 :]:
        step.records(cases, items, meetings)


def upgrade_blobs(version: int, item: Json, stored: dict[str, bytes]) -> dict[str, bytes]:
    for step in STEPS[version - 1 :]:
        stored = step.blobs(item, stored)
    return stored


def case_file_blobs(version: int, item: Json, image_folder: Path) -> dict[str, bytes]:
    """The bulky results of one image of an unpacked case file, in today's format."""
    if version == 1:
        return upgrade_blobs(version, item, format_1.case_file_blobs(image_folder))
    return upgrade_blobs(version, item, blobs.decode((image_folder / "results").read_bytes()))


def upgrade_database(database: Path, version: int, schema: str) -> None:
    """Back it up, build its successor beside it, and put that in its place.

    The database itself is only read, and the last step is one rename, so a kill or a full disk
    leaves it as it was. Nobody else may be writing to it.
    """
    partial = database.with_suffix(".partial")
    try:
        with closing(sqlite3.connect(database, timeout=60)) as old:
            with closing(_start_afresh(partial)) as backup:
                old.backup(backup)
            move_durably(partial, database.with_name(BACKUP_NAME.format(version=version)))
            with closing(_start_afresh(partial)) as new:
                new.executescript(schema)
                _copy_upgraded(old, new, version)
        move_durably(partial, database)
    finally:
        partial.unlink(missing_ok=True)


def backups(folder: Path) -> list[Path]:
    """The databases as they were before each upgrade."""
    return sorted(folder.glob(BACKUP_NAME.format(version="*")))


def remove_from_backup(backup: sqlite3.Connection, identifier: str) -> None:
    """Take a case, an item or a meeting out, with every mention of it. Its blobs are left over."""
    backup.execute("PRAGMA foreign_keys = OFF")
    backup.execute("BEGIN IMMEDIATE")
    with backup:
        backup.execute("DELETE FROM items WHERE case_id = ?", [identifier])
        for table in _record_tables(backup):
            backup.execute(f"DELETE FROM {table} WHERE id = ?", [identifier])
        for table, key in (("cases", "views"), ("meetings", "case_ids")):
            query = f"SELECT record FROM {table} WHERE instr(record, ?)"
            for (text,) in backup.execute(query, [identifier]).fetchall():
                record = json.loads(text)
                record[key] = record[key] and [x for x in record[key] if identifier not in str(x)]
                change = f"UPDATE {table} SET record = ? WHERE id = ?"
                backup.execute(change, [json.dumps(record, ensure_ascii=False), record["id"]])


def _record_tables(database: sqlite3.Connection) -> list[str]:
    query = """SELECT name FROM sqlite_master AS one WHERE type = 'table'
        AND EXISTS (SELECT * FROM pragma_table_info(one.name) WHERE name = 'record')"""
    return [name for (name,) in database.execute(query)]


def _start_afresh(partial: Path) -> sqlite3.Connection:
    """With no journal: a file that was not finished is never used."""
    partial.unlink(missing_ok=True)
    partial.touch(mode=0o600)
    connection = sqlite3.connect(partial)
    connection.execute("PRAGMA journal_mode = OFF")
    return connection


def _copy_upgraded(old: sqlite3.Connection, new: sqlite3.Connection, version: int) -> None:
    records = {
        table: [
            json.loads(text)
            for (text,) in old.execute(f"SELECT record FROM {table} ORDER BY rowid")
        ]
        for table in _record_tables(old)
    }
    upgrade_records(version, *(records[table] for table in STEPPED_TABLES))
    for table, upgraded in records.items():
        rows = ((record["id"], json.dumps(record, ensure_ascii=False)) for record in upgraded)
        new.executemany(f"INSERT INTO {table} (id, record) VALUES (?, ?)", rows)
    for item in records["items"]:
        stored = old.execute("SELECT name, content FROM blobs WHERE item_id = ?", [item["id"]])
        for name, content in upgrade_blobs(version, item, dict(stored)).items():
            new.execute("INSERT INTO blobs VALUES (?, ?, ?)", [item["id"], name, content])
    new.commit()
