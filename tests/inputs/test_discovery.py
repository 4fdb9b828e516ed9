"""Folders, archives and slides in several files."""

import shutil
import stat
import tempfile
import zipfile

import numpy as np
import pytest
import tifffile
from PIL import Image

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs import limits
from urolens.pipeline.inputs.archives import unpack
from urolens.pipeline.inputs.discovery import content_hash, find_inputs
from urolens.pipeline.inputs.slides import open_slide


def write_zip(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_mirax(folder, data_file="Data0000.dat"):
    """The layout of a MIRAX slide, with no image in it."""
    (folder / "case").mkdir(parents=True)
    (folder / "case/Slidedat.ini").write_text(f"[DATAFILE]\nFILE_COUNT = 1\nFILE_0 = {data_file}\n")
    (folder / "case/Data0000.dat").write_bytes(b"tiles")
    Image.new("RGB", (8, 8)).save(folder / "case.mrxs", "JPEG")
    return folder / "case.mrxs"


def write_vms(folder, image_file="scan.jpg"):
    Image.new("RGB", (8, 8)).save(folder / "scan.jpg")
    (folder / "scan.vms").write_text(f"[Virtual Microscope Specimen]\nImageFile={image_file}\n")
    return folder / "scan.vms"


def test_each_slide_is_one_input_and_sidecars_are_none(tissue, tmp_path, write_dicom):
    write_mirax(tmp_path), write_vms(tmp_path), write_dicom(tmp_path / "series", tissue)
    write_dicom(tmp_path / "two", tissue, series=1), write_dicom(tmp_path / "two", tissue, series=2)
    write_zip(tmp_path / "a.zip", {"a": "a"}), write_zip(tmp_path / "labels.xlsx", {"a": "a"})
    Image.fromarray(tissue).save(tmp_path / "no-extension", "PNG")
    (tmp_path / ".git").mkdir()
    for name in "empty.png", "a.csv", "a.geojson", "._a.png", "Thumbs.db", "LICENSE", ".git/a.png":
        (tmp_path / name).touch()
    assert [path.relative_to(tmp_path).as_posix() for path in find_inputs([tmp_path])] == [
        *("a.zip", "case.mrxs", "empty.png", "no-extension", "scan.vms", "series"),
        *("two/series1-level0.dcm", "two/series2-level0.dcm"),
    ]


def test_named_files_are_inputs_once(tissue, tmp_path, write_dicom):
    levels = write_dicom(tmp_path, tissue)
    missing = tmp_path / "notes.csv"
    assert find_inputs([*levels, missing, missing]) == [levels[0], missing]


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BATCH_FILES", 2)
    with pytest.raises(UnreadableError, match="files in a batch"):
        find_inputs(tmp_path / f"{number}.png" for number in range(10**9))


def test_a_series_opens_as_a_file_a_folder_or_a_zip(tissue, tmp_path, write_dicom, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    levels = write_dicom(tmp_path / "series", tissue)
    members = {f"export\\{path.name}": path.read_bytes() for path in levels}
    archive = write_zip(tmp_path / "a.zip", members | {"__MACOSX/._a.dcm": "fork"})
    for path in levels[1], tmp_path / "series", archive:
        with open_slide(path) as slide:
            np.testing.assert_array_equal(slide.whole(0.5), tissue)
    assert not any((tmp_path / "temporary").iterdir())


@pytest.mark.parametrize(
    ("members", "cause"),
    [({"a.png": "", "b.png": ""}, "holds 2"), ({"notes.txt": "a"}, "no slide"), ({}, "no slide")],
)
def test_an_archive_must_hold_one_slide(members, cause, tmp_path):
    with pytest.raises(UnreadableError, match=cause):
        open_slide(write_zip(tmp_path / "a.zip", members))


def test_the_hash_covers_all_content_and_no_name(tissue, tmp_path, write_dicom):
    levels = write_dicom(tmp_path / "a", tissue)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "b" / levels[0].name).rename(tmp_path / "b/z.dcm")
    assert content_hash(tmp_path / "a") == content_hash(tmp_path / "b") == content_hash(levels[1])
    mirax = write_mirax(tmp_path)
    for path, part in (levels[0], levels[1]), (mirax, tmp_path / "case/Data0000.dat"):
        before = content_hash(path)
        part.write_bytes(part.read_bytes()[:-1] + b"\x01")
        assert content_hash(path) != before


def link_member():
    member = zipfile.ZipInfo("link.png")
    member.external_attr = stat.S_IFLNK << 16
    return member


@pytest.mark.parametrize("name", ["../a", "b/../../a", "..\\a", "{root}/a", "C:\\a", link_member()])
def test_an_archive_cannot_write_outside_its_folder(name, tmp_path):
    name = name.format(root=tmp_path) if isinstance(name, str) else name
    archive = write_zip(tmp_path / "a.zip", {"first.png": "a", name: "a"})
    with pytest.raises(UnreadableError, match="outside its own folder"):
        unpack(archive, tmp_path / "into")
    assert list(tmp_path.iterdir()) == [archive]


def test_an_archive_that_expands_too_far_is_refused_unwritten(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"a.tif": bytes(101 * 10**6)})
    with pytest.raises(UnreadableError, match="too large"):
        unpack(archive, tmp_path / "into")
    assert not any((tmp_path / "into").iterdir())


def test_an_archive_with_a_file_and_a_folder_of_one_name(tmp_path):
    with pytest.raises(UnreadableError, match="same name"):
        unpack(write_zip(tmp_path / "a.zip", {"a": "a", "a/b": "b"}), tmp_path / "into")


@pytest.mark.parametrize("write", [write_mirax, write_vms])
@pytest.mark.parametrize("name", ["../other.jpg", "..\\other.jpg", "{root}/other.jpg"])
def test_an_index_cannot_name_a_file_elsewhere(write, name, tmp_path):
    (tmp_path / "slide").mkdir()
    path = write(tmp_path / "slide", name.format(root=tmp_path))
    for use in open_slide, content_hash:
        with pytest.raises(UnreadableError, match="outside its own folder"):
            use(path)


def test_a_slide_cannot_link_to_a_file_elsewhere(tissue, tmp_path, write_dicom):
    mirax, levels = write_mirax(tmp_path / "mirax"), write_dicom(tmp_path / "dicom", tissue)
    for path, part in (mirax, tmp_path / "mirax/case/Data0000.dat"), (levels[0], levels[1]):
        part.symlink_to(part.rename(tmp_path / part.name))
        with pytest.raises(UnreadableError, match="outside its own folder"):
            open_slide(path)


def test_ome_metadata_cannot_name_a_file_elsewhere(tissue, tmp_path):
    secret = np.zeros_like(tissue)
    tifffile.imwrite(tmp_path / "other.ome.tif", secret, metadata={"UUID": "urn:uuid:1"})
    xml = tifffile.tiffcomment(tmp_path / "other.ome.tif")
    pointer = '"><UUID FileName="../other.ome.tif">urn:uuid:1</UUID></TiffData>'
    xml = xml.replace("urn:uuid:1", "urn:uuid:2").replace('Count="1"/>', 'Count="1' + pointer)
    (tmp_path / "slide").mkdir()
    tifffile.imwrite(tmp_path / "slide/a.tif", tissue, description=xml, metadata=None)
    assert "FileName" in xml
    with open_slide(tmp_path / "slide/a.tif", 0.5) as slide:
        np.testing.assert_array_equal(slide.whole(0.5), tissue)


def test_a_mirax_file_alone_asks_for_its_folder(tmp_path):
    path = write_mirax(tmp_path)
    shutil.rmtree(tmp_path / "case")
    with pytest.raises(UnreadableError, match="needs the folder"):
        open_slide(path, 0.5)
