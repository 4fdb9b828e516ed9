import hashlib
import shutil

import pytest

from tests.commands import read_rows, urolens
from tests.synthetic import draw_tissue
from tests.website import serving
from urolens.cases.records import Case, Item, Meeting
from urolens.cases.store import Store
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.errors import UroLensError
from urolens.samples import demo, public
from urolens.samples.demo import build_demo
from urolens.samples.public import PublicImage, public_cases, public_images
from urolens.settings import Settings
from urolens.workspace import Workspace

PICTURE = encode_png(draw_tissue())


@pytest.fixture
def space(tmp_path):
    return Workspace(Settings(data_dir=tmp_path / "data"))


@pytest.fixture
def file(tmp_path, monkeypatch):
    """A catalogue of one picture, whose source is a server on this machine that holds this file."""
    file = tmp_path / "site" / "any name.png"
    file.parent.mkdir()
    file.write_bytes(PICTURE)
    with serving(file.parent) as url:
        image = PublicImage(
            label="Benign",
            name="set/sample.png",
            size_bytes=len(PICTURE),
            sha256=hashlib.sha256(PICTURE).hexdigest(),
            url=f"{url}any%20name.png",
        )
        cases = [public_cases()[0].model_copy(update={"images": [image]})]
        for module in (public, demo):
            monkeypatch.setattr(module, "public_cases", lambda: cases)
        yield file


def test_a_file_is_fetched_once_and_a_deleted_case_comes_back(file, space):
    first = build_demo(space)
    file.unlink()
    assert build_demo(space).case_ids == first.case_ids
    assert [space.store.count(kind) for kind in (Meeting, Case, Item)] == [1, 1, 1]

    space.store.delete(Case, first.case_ids[0])
    (item,) = space.store.items(*build_demo(space).case_ids)
    assert space.store.source_path(item).read_bytes() == PICTURE
    assert item.original is None
    assert "“Benign”" in item.provenance


@pytest.mark.parametrize("from_folder", [False, True])
def test_a_file_with_another_checksum_is_not_kept(file, space, from_folder):
    file.write_bytes(PICTURE[:-1] + b"!")
    with pytest.raises(UroLensError, match=r"sample\.png.*checksum|checksum.*sample\.png"):
        build_demo(space, file.parent if from_folder else None)
    assert not list(space.store.folder.rglob("*.png"))
    assert space.store.count(Case) == space.store.count(Meeting) == 0


def test_a_failed_download_says_what_else_to_do(file, space):
    file.unlink()
    with pytest.raises(UroLensError, match=r"internet connection.*--from"):
        build_demo(space)


def test_a_folder_may_hold_the_files_under_any_name(file, space):
    assert len(build_demo(space, file.parent).case_ids) == 1


def test_the_catalogue_is_that_of_the_public_files(real_data):
    listed = {
        (row["file"], row["url"], row["sha256"]) for row in read_rows(real_data / "samples.csv")
    }
    assert {(image.name, image.url, image.sha256) for image in public_images()} == listed


def test_the_command_analyses_every_sample(real_data, tmp_path):
    for image in public_images():
        shutil.copy(real_data / image.name, tmp_path)
    done = urolens("demo", "--from", tmp_path, "--data-dir", tmp_path / "data")
    store = Store(tmp_path / "data")
    (meeting,) = store.newest(Meeting)
    items = [item for case_id in meeting.case_ids for item in store.items(case_id)]
    assert (done.returncode, len(meeting.case_ids), len(items)) == (0, 6, 13)
    assert {item.organ_key for item in items} == {"bladder", "prostate"}
    for item in items:
        assert item.original.has_opinion, item.original.reasons
        assert item.original.headline in done.stdout
