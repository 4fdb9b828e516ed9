import io
import json
import tracemalloc
import zipfile

import msgpack
import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.reports.made_up import add_patch, add_slide
from tests.reports.reading import members_of
from tests.synthetic import damage_tile, draw_tissue, write_sparse_slide
from urolens import blobs
from urolens.cases import results
from urolens.cases.database import StorageError
from urolens.cases.records import Case, Item, Progress, View
from urolens.cases.transfer.packing import pack_case
from urolens.cases.transfer.pixels import write_clean_copy, write_pyramid
from urolens.cases.transfer.unpacking import import_case
from urolens.cases.views import editing_views, views_of
from urolens.pipeline.errors import UnreadableError, UroLensError
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.summary import Summary
from urolens.settings import Settings
from urolens.workspace import Workspace

LOCAL = {"id", "case_id", "item_id", "source", "stated_scale"}


@pytest.fixture
def colleague(tmp_path):
    return Workspace(Settings(data_dir=tmp_path / "colleague"))


def packed(store, case, **options):
    return b"".join(pack_case(store, case.id, **options))


def received(space, content):
    path = space.store.folder.with_name("received.urolens")
    path.write_bytes(content)
    return import_case(space.store, path)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def pickled_array():
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}]))
    return msgpack.ExtType(blobs.NPY, buffer.getvalue())


def altered(member, content, path, value):
    def put(record, path):
        for key in path[:-1]:
            record = record[key]
        record[path[-1]] = value

    if member == "case.json":
        put(record := json.loads(content), path)
        return json.dumps(record)
    stored, (name, *inside) = blobs.decode(content), path
    if inside:
        put(record := blobs.decode(stored[name]), inside)
    return blobs.encode(stored | {name: blobs.encode(record) if inside else value})


def assert_untouched(store):
    assert store.count(Case) == store.count(Item) == 0
    assert not [*store.incoming.iterdir(), *store.item_folder("").iterdir()]


@pytest.mark.parametrize("originals", [False, True])
def test_a_case_arrives_whole(space, store, case, colleague, originals):
    slide, patch = add_slide(store, case, notes="Näh"), add_patch(store, case, held_back=True)
    with space.correcting(slide.id) as review:
        review.relabelled, review.rejected = {5: "G5"}, {0}
    with editing_views(store, case.id) as views:
        views[1:2] = [View(item_id=patch.id, caption="Mine", trees="inter", cut_um=9)]
    arrived = received(colleague, packed(store, case, originals=originals))

    def looks(space, case):
        views = views_of(space.store, space.store.get(Case, case.id))
        return [view.model_dump(exclude=LOCAL) for view in views]

    assert looks(colleague, arrived) == looks(space, case)
    for here, there in zip(store.items(case.id), colleague.store.items(arrived.id), strict=True):
        assert here.id != there.id
        assert there.model_dump(exclude=LOCAL) == here.model_dump(exclude=LOCAL)
        ours, theirs = space.library.reviewed(here), colleague.library.reviewed(there)
        assert np.array_equal(ours.probabilities, theirs.probabilities)
        assert np.array_equal(ours.fields.readings.cams, theirs.fields.readings.cams)
        ours, theirs = space.library.slide(here), colleague.library.slide(there)
        assert np.array_equal(ours.whole(ours.um_per_px), theirs.whole(ours.um_per_px))
    assert len(colleague.library.close_up(there).evidence.nuclei.centres_um) == 150
    assert results.load_thumbnail(colleague.store, there)


def test_importing_where_the_case_lives_makes_a_second_one(space, store, case):
    item = add_patch(store, case)
    space.delete(Case, received(space, packed(store, case)).id)
    assert store.items(case.id) == [item]
    assert store.source_path(item).exists()


def test_a_cancelled_analysis_and_an_unreadable_file_travel_too(store, case, colleague):
    item = add_slide(store, case, stage="stopped", original=None, progress=Progress(total=14))
    layout = results.load_layout(store, item)
    store.clear_blobs(item.id)
    store.put_blobs(item.id, results.layout_blob(layout))
    failure = Summary.of_failure(UnreadableError("The file is empty."))
    store.add(
        Item(
            case_id=case.id,
            title="Image 2",
            source="a",
            organ_key="bladder",
            stage="done",
            original=failure,
        )
    )
    stopped, failed = colleague.store.items(received(colleague, packed(store, case)).id)
    assert len(results.load_fields(colleague.store, stopped).readings) == len(layout)
    assert failed.original == failure


def test_a_case_that_cannot_be_whole_is_refused_before_the_first_byte(store, case):
    item = add_slide(store, case)
    store.source_path(item).unlink()
    with pytest.raises(UroLensError, match="moved or deleted"):
        pack_case(store, case.id)
    with store.editing(Item, item.id) as edited:
        edited.stage = "running"
    with pytest.raises(UroLensError, match="still being analysed"):
        pack_case(store, case.id)


def test_a_large_slide_becomes_a_pyramid_that_keeps_its_scale_and_its_damage(tmp_path, monkeypatch):
    monkeypatch.setattr("urolens.cases.transfer.pixels.LOSSLESS_UP_TO_PIXELS", 0)
    source, copy = tmp_path / "source.tiff", tmp_path / "copy.tiff"
    write_sparse_slide(source, draw_tissue(um_per_px=0.5), 0.4861, (4301, 777), [(0, 0, 256, 256)])
    damage_tile(source, (0, 0))
    with open_slide(source) as slide:
        write_pyramid(slide, copy)
    with open_slide(copy) as slide, tifffile.TiffFile(copy) as tiff:
        assert (slide.size_px, slide.um_per_px) == ((4301, 777), pytest.approx(0.4861))
        assert len(tiff.series[0].levels) == 2
        assert slide.read((3000, 300), (64, 64), 0.5).mean() == pytest.approx(243, abs=2)
        with pytest.raises(UnreadableError):
            slide.read((0, 0), (64, 64), 0.4861)


@pytest.mark.parametrize(
    ("options", "suffix"),
    [
        ({}, ".jpg"),
        ({"progressive": True}, ".jpg"),
        ({"restart_marker_rows": 1}, ".jpg"),
        ({"turned": 3}, ".tif"),
    ],
)
def test_a_jpeg_travels_at_its_own_size_with_nothing_but_its_pixels(tmp_path, options, suffix):
    source, exif, picture = tmp_path / "a.jpeg", Image.Exif(), Image.fromarray(draw_tissue())
    exif[270], exif[274] = "Roe", options.get("turned", 1)
    picture.save(source, exif=exif, comment=b"Roe\xff\xd9\xff\xdb", xmp=b"Roe", **options)
    source.write_bytes(source.read_bytes() + b"\xff\xdb\x00\x05Roe")
    with open_slide(source, 1) as slide:
        copy = write_clean_copy(slide, source, tmp_path)
        with open_slide(copy, 1) as copied:
            assert np.array_equal(copied.whole(1), slide.whole(1))
    assert copy.suffix == suffix
    assert b"Roe" not in copy.read_bytes()
    assert suffix == ".tif" or copy.stat().st_size < source.stat().st_size


def test_an_original_streams_out_and_in_without_being_held_in_memory(
    store, case, colleague, tmp_path
):
    with store.source_path(add_slide(store, case)).open("ab") as file:
        file.truncate(80 * 10**6)
    tracemalloc.start()
    with (tmp_path / "large.urolens").open("wb") as file:
        file.writelines(pack_case(store, case.id, originals=True))
    import_case(colleague.store, tmp_path / "large.urolens")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20 * 10**6


@pytest.mark.parametrize(
    ("member", "path", "value", "message"),
    [
        ("case.json", ["format_version"], 99, "later release"),
        ("case.json", ["items", 1, "source"], "../../../cases.sqlite", "name of an image"),
        ("case.json", ["items", 1, "source"], "/absolute.tiff", "name of an image"),
        ("case.json", ["items", 1, "source"], "C:image.tiff", "name of an image"),
        ("case.json", ["items", 1, "id"], "../elsewhere", "its record"),
        ("case.json", ["items", 1, "organ_key"], "liver", "organ"),
        ("case.json", ["items", 1, "stage"], "queued", "state of an analysis"),
        ("case.json", ["items", 1, "review", "rejected"], [999], "corrections"),
        ("case.json", ["items", 1, "review", "hot_spot_um"], [1e999, 0], "its record"),
        ("case.json", ["items", 1, "progress", "seconds_left"], 1e999, "a number"),
        ("case.json", ["items", 1, "original", "pattern"], "G9", "summary"),
        ("case.json", ["items", 1, "geometry", "size_px"], [9, 9], "an image"),
        ("case.json", ["case", "views", 0, "field"], 999, "a view"),
        ("case.json", ["case", "views", 0, "box"], [0, 0, 0, 0], "a view"),
        ("images/2/results", ["layout", "grid"], [10**6, 10**6], "map of fields"),
        ("images/2/results", ["readings-00000000", "cams"], np.zeros(3), "readings"),
        ("images/2/results", ["readings-00000000", "cams"], pickled_array(), "the results"),
        ("images/2/results", ["thumbnail"], b"AAAA", "the results"),
        ("images/2/results", ["readings-00000007"], blobs.encode({}), "the results"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_faulty_file_is_refused_and_leaves_nothing(
    store, case, colleague, member, path, value, message
):
    add_patch(store, case)
    add_patch(store, case)
    with editing_views(store, case.id):
        pass
    members = members_of(packed(store, case))
    members[member] = altered(member, members[member], path, value)
    with pytest.raises(UnreadableError, match=message):
        received(colleague, zipped(members))
    assert_untouched(colleague.store)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a UroLens case file"),
        (zipped({"slide.tiff": b""}), "not a UroLens case file"),
        (zipped({"../case.json": b""}), "outside its own folder"),
    ],
    ids=["empty", "another zip", "escaping"],
)
def test_other_files_get_a_message(colleague, content, message):
    with pytest.raises(UnreadableError, match=message):
        received(colleague, content)
    assert_untouched(colleague.store)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(share=st.floats(0, 0.999))
def test_a_download_that_broke_off_gets_a_message(store, case, colleague, share):
    if not store.items(case.id):
        add_patch(store, case)
    content = packed(store, case)
    with pytest.raises(UnreadableError):
        received(colleague, content[: int(share * len(content))])
    assert_untouched(colleague.store)


def test_a_full_disk_at_the_last_step_leaves_nothing(store, case, colleague, monkeypatch):
    def fail(*_):
        raise StorageError("The disk is full.")

    add_patch(store, case)
    monkeypatch.setattr(colleague.store, "put_blobs", fail)
    with pytest.raises(StorageError):
        received(colleague, packed(store, case))
    assert_untouched(colleague.store)
