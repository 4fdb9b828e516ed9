"""Whatever was acknowledged survives a kill or a full disk, and nothing is half written."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
import requests

from tests.commands import urolens
from tests.server import Server, free_port, upload_body, wait_for
from tests.synthetic import write_sparse_slide
from urolens.cases.database import StorageError
from urolens.cases.records import Case, Item
from urolens.cases.results import load_fields, load_thumbnail
from urolens.cases.store import Store
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.fields import State
from urolens.settings import Settings
from urolens.workspace import Workspace

KILLS = int(os.environ.get("UROLENS_TEST_KILLS", "5"))
SCALE = {"um_per_px": 0.5, "origin": "entered"}


@pytest.fixture
def files(tmp_path, keratin):
    write_sparse_slide(tmp_path / "slide.tiff", keratin, 0.5, (5000, 3000))
    return {"patch.png": encode_png(keratin), "slide.tiff": (tmp_path / "slide.tiff").read_bytes()}


def assert_whole(server, files):
    store = server.store
    for case in store.newest(Case):
        items = [server.finished(item.id) for item in store.items(case.id)]
        assert {item.original_name: store.source_path(item).read_bytes() for item in items} == files
        for item in items:
            assert item.original.has_opinion, item.original
            assert State.PENDING not in load_fields(store, item).readings.states
            assert load_thumbnail(store, item)
    assert len(list((store.folder / "items").iterdir())) == store.count(Item)
    assert not list(store.incoming.iterdir())
    with closing(sqlite3.connect(store.folder / "cases.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def keep_uploading(server, files, acknowledged):
    body = upload_body(files, organ="bladder", fallback_scale=SCALE)

    def slowly():
        for start in range(0, len(body), 50_000):
            time.sleep(0.05)
            yield body[start : start + 50_000]

    with suppress(requests.RequestException):
        while True:
            acknowledged += requests.post(f"{server.url}/api/uploads", slowly()).json()["item_ids"]


def test_killing_the_server_at_random_moments(tmp_path, files):
    moments = random.Random(0)
    with Server(tmp_path) as server:
        acknowledged = server.upload(files, organ="bladder", fallback_scale=SCALE)
        slide_id, saved = server.finished(acknowledged[1]).id, 0
        for _ in range(KILLS):
            corrector = subprocess.Popen(
                [
                    sys.executable,
                    Path(__file__).with_name("corrector.py"),
                    slide_id,
                    str(saved + 1),
                ],
                env={**os.environ, "UROLENS_DATA_DIR": str(server.data_dir)},
                stdout=subprocess.PIPE,
            )
            first = corrector.stdout.readline()
            uploader = threading.Thread(target=keep_uploading, args=(server, files, acknowledged))
            uploader.start()
            time.sleep(moments.uniform(0, 2))
            corrector.kill()
            server.kill()
            uploader.join()
            saved = int((first + corrector.stdout.read()).split()[-1])
            corrector.wait()

            slide = server.store.get(Item, slide_id)
            assert slide.review.hot_spot_um[0] in (saved, saved + 1)
            assert slide.corrected.hot_spot.centre_um == slide.review.hot_spot_um
            server.start()
        assert set(acknowledged) <= {item.id for item in server.store.newest(Item)}
        assert_whole(server, files)


def test_a_full_disk(tmp_path, small_disk, files):
    with Server(tmp_path) as server:
        space = Workspace(Settings(data_dir=small_disk))
        slide = server.finished(server.upload(files, organ="bladder", fallback_scale=SCALE)[1])
        with space.correcting(slide.id) as review:
            review.rejected.add(0)
        in_progress = server.upload(files, organ="bladder", fallback_scale=SCALE)
        with space.store.transaction(), suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(101 * 2**20))

        refused = requests.post(f"{server.url}/api/uploads", upload_body(files, organ="bladder"))
        assert "disk is too full" in refused.json()["error"]
        with pytest.raises(StorageError, match="full"), space.correcting(slide.id) as review:
            review.rejected.add(1)
        assert space.store.get(Item, slide.id).review.rejected == {0}
        wait_for(lambda: "Trying again" in server.log.read_text())

        (small_disk / "filler").unlink()
        assert all(server.finished(item_id).original.has_opinion for item_id in in_progress)
        assert_whole(server, files)


def test_a_case_can_be_deleted_on_a_full_disk(small_disk):
    store = Store(small_disk)
    store.sweep()
    case, kept = store.add(Case(alias="large")), store.add(Case(alias="kept"))
    with store.transaction():
        for _ in range(1000):
            item = store.add(Item(case_id=case.id, title="", source="a", organ_key="bladder"))
            store.put_blobs(item.id, {"readings": os.urandom(50_000)})
    with suppress(OSError):
        (small_disk / "filler").write_bytes(bytes(101 * 2**20))
    with pytest.raises(StorageError, match=r"full, so this was not saved\. Free some space"):
        store.add(Case(alias="another"))

    store.delete(Case, case.id)

    assert store.newest(Case) == [kept]
    assert shutil.disk_usage(small_disk).free > 45 * 10**6


@pytest.mark.parametrize("damage", ["header", "middle", "emptied", "missing"])
def test_a_damaged_database_is_named_and_nothing_is_swept_away(tmp_path, damage):
    store = Store(tmp_path)
    case = store.add(Case(alias=""))
    item = store.add(Item(case_id=case.id, title="", source="a", organ_key="bladder"))
    store.item_folder(item.id).mkdir()
    content = (database := tmp_path / "cases.sqlite").read_bytes()
    kept_bytes = {"header": 0, "middle": 4096}.get(damage)
    database.write_bytes(b"" if kept_bytes is None else content[:kept_bytes].ljust(len(content)))
    if damage == "missing":
        database.unlink()
    for command in (["serve", f"--port={free_port()}"], ["cases"]):
        done = urolens(*command, "--data-dir", tmp_path, timeout=180)
        assert done.returncode == 1
        assert "cases.sqlite in the data folder is damaged" in done.stderr
    assert store.item_folder(item.id).exists()
