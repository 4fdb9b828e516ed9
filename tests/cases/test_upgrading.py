"""Upgrading a data folder loses nothing, whatever stops it."""

import sqlite3
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from filelock import FileLock

from urolens.cases.database import StorageError
from urolens.cases.records import Case, Item
from urolens.cases.results import load_fields
from urolens.cases.store import Store
from urolens.upgrade.cases import backups

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1/data-folder.zip"
KILLED_AT_CALL = """
import os, sys
from pathlib import Path
from urolens.cases.store import Store

calls_left = int(sys.argv[2])

def count(frame, event, _):
    global calls_left
    if event == "c_call" and frame.f_code.co_filename.endswith(("upgrade/cases.py", "files.py")):
        calls_left -= 1
        if not calls_left:
            os._exit(9)

sys.setprofile(count)
Store(Path(sys.argv[1]))
print(-calls_left)
"""


def earlier_folder(folder):
    zipfile.ZipFile(FORMAT_1).extractall(folder)
    return folder


def contents(database):
    with closing(sqlite3.connect(database)) as connection:
        return list(connection.iterdump())


@pytest.fixture
def folder(tmp_path):
    return earlier_folder(tmp_path / "data")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """The database before and after an upgrade that nothing disturbs."""
    folder = earlier_folder(tmp_path_factory.mktemp("undisturbed"))
    before = contents(folder / "cases.sqlite")
    return before, contents(Store(folder).folder / "cases.sqlite")


def assert_upgraded(folder, expected):
    store = Store(folder)
    (backup,) = backups(folder)
    assert (contents(backup), contents(folder / "cases.sqlite")) == expected
    assert all(load_fields(store, item) for item in store.newest(Item))
    assert not list(folder.glob("*.partial"))
    assert not any(file.stat().st_mode & 0o077 for file in folder.glob("*.sqlite"))


def test_a_kill_at_any_point(tmp_path, expected):
    def run(folder, call):
        command = [sys.executable, "-c", KILLED_AT_CALL, folder, str(call)]
        return subprocess.run(command, capture_output=True, check=False)

    calls = int(run(earlier_folder(tmp_path / "counted"), 0).stdout)
    for call in {*range(1, calls, calls // 5), calls - 8, calls}:
        folder = earlier_folder(tmp_path / str(call))
        assert run(folder, call).returncode == 9
        assert contents(folder / "cases.sqlite") in expected
        assert_upgraded(folder, expected)


@pytest.mark.parametrize("free_mb", [0, 0.5, 1.5])
def test_a_full_disk(small_disk, expected, free_mb):
    earlier_folder(small_disk)
    with suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(101 * 2**20))
    with (small_disk / "filler").open("r+b") as filler:
        filler.truncate(filler.seek(0, 2) - int(free_mb * 10**6))
    with pytest.raises(StorageError, match=r"full.* upgrade needs 2 MB"):
        Store(small_disk)
    assert contents(small_disk / "cases.sqlite") == expected[0]
    (small_disk / "filler").unlink()
    assert_upgraded(small_disk, expected)


def test_several_openings_at_once(folder, expected):
    with ThreadPoolExecutor(4) as programs:
        list(programs.map(Store, [folder] * 4))
    assert_upgraded(folder, expected)


def test_not_under_a_running_server(folder, expected):
    with FileLock(folder / "server.lock"), pytest.raises(StorageError, match="Stop it first"):
        Store(folder)
    assert contents(folder / "cases.sqlite") == expected[0]


def test_what_is_deleted_leaves_the_backup_too(folder):
    store = Store(folder)
    (case,), (backup,) = store.newest(Case), backups(folder)
    item, *others = store.items(case.id)
    thumbnail = store.blobs(item.id)["thumbnail"][1000:1200]
    assert thumbnail in backup.read_bytes()

    store.delete(Item, item.id)

    assert thumbnail not in backup.read_bytes()
    with closing(sqlite3.connect(backup)) as connection:
        for query in ("SELECT id FROM items", "SELECT item_id FROM blobs"):
            assert {one for (one,) in connection.execute(query)} == {one.id for one in others}
    store.delete(Case, case.id)
    for trace in (case.id, others[-1].notes.split("\n")[0], others[-1].original.headline):
        assert trace.encode() not in backup.read_bytes()
