import sqlite3
import threading
import zipfile
from contextlib import closing

import pytest

from urolens.cases.database import StorageError
from urolens.cases.intake import Order, link_in, staging, take_in
from urolens.cases.records import Case, Item, Meeting, View
from urolens.cases.store import NotFoundError, Store
from urolens.pipeline.errors import UroLensError

SECRET = "Jane Roe'); DROP TABLE cases;-- 1961"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "data")


def add(store, files, **order):
    with staging(store) as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        return take_in(store, folder, Order(organ="bladder", **order))


def test_deleting_a_case_removes_every_trace_of_it(store):
    (item,) = add(store, {"roe.png": SECRET.encode()}, alias=SECRET)
    (kept,) = add(store, {"other.png": b"other"})
    store.put_blobs(item.id, {"evidence": SECRET.encode() * 1000})
    meeting = store.add(Meeting(title="Monday", case_ids=[item.case_id, kept.case_id]))
    assert store.get(Case, item.case_id).alias == SECRET

    store.delete(Case, item.case_id)

    everything = b"".join(path.read_bytes() for path in store.folder.rglob("*") if path.is_file())
    assert b"Jane Roe" not in everything
    assert b"roe.png" not in everything
    assert store.get(Meeting, meeting.id).case_ids == [kept.case_id]
    assert store.source_path(kept).read_bytes() == b"other"
    with pytest.raises(NotFoundError):
        store.get(Item, item.id)


def test_deleting_an_item_takes_its_views_and_never_frees_its_title(store):
    first, second = add(store, {"a.png": b"a", "b.png": b"b"})
    with store.editing(Case, first.case_id) as case:
        case.views = [View(item_id=first.id), View(item_id=second.id)]
    store.delete(Item, second.id)
    assert [view.item_id for view in store.get(Case, first.case_id).views] == [first.id]
    assert add(store, {"c.png": b"c"}, case_id=first.case_id)[0].title == "Image 3"


def test_a_linked_slide_is_neither_copied_nor_deleted(store, tmp_path):
    slide = tmp_path / "slide.svs"
    slide.write_bytes(b"pixels")
    (item,) = link_in(store, [slide], Order(organ="bladder"))
    assert store.source_path(item) == slide
    store.delete(Case, item.case_id)
    assert slide.exists()


def test_an_archive_of_patches_becomes_an_item_each_and_a_stray_file_is_kept(store, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("x/1.png", b"one")
        archive.writestr("y/1.png", b"two")
    items = add(store, {"a.zip": (tmp_path / "a.zip").read_bytes(), "notes.txt": b"text"})
    assert {store.source_path(item).read_bytes() for item in items} == {b"one", b"two", b"text"}


def test_a_failed_edit_changes_nothing(store):
    case = store.add(Case(alias="before"))

    def edit_and_fail():
        with store.editing(Case, case.id) as edited:
            edited.alias = "after"
            store.add(Case(alias="another"))
            raise UroLensError

    with pytest.raises(UroLensError):
        edit_and_fail()
    assert store.newest(Case) == [case]


def test_edits_from_many_threads_are_all_kept(store):
    case = store.add(Case(alias=""))

    def append(letter):
        with store.editing(Case, case.id) as edited:
            edited.alias += letter

    threads = [threading.Thread(target=append, args=letter) for letter in "abcdefgh"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(store.get(Case, case.id).alias) == list("abcdefgh")


def test_the_sweep_takes_only_what_no_row_names(store):
    (item,) = add(store, {"a.png": b"a"})
    for orphan in (store.incoming / "half", store.item_folder("0" * 16)):
        orphan.mkdir()
        (orphan / "slide.svs").write_bytes(b"half")
    store.sweep()
    assert not list(store.folder.rglob("*.svs"))
    assert store.source_path(item).exists()


def test_a_later_format_is_refused_untouched(store):
    with closing(sqlite3.connect(store.folder / "cases.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(StorageError, match="later release"):
        Store(store.folder)
