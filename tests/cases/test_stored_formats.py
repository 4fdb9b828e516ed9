"""What an earlier release stored must open whole. Never change these fixtures: add new ones."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from urolens.cases.library import Library
from urolens.cases.records import Case, Item, Meeting
from urolens.cases.store import Store
from urolens.cases.transfer.unpacking import import_case
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import ORGANS

RELEASES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def written(release):
    """The records as that release understood them."""
    return json.loads((release / "records.json").read_text("utf-8"))


@pytest.fixture
def store(release, tmp_path):
    zipfile.ZipFile(release / "data-folder.zip").extractall(tmp_path / "data")
    return Store(tmp_path / "data")


def holds(now, then):
    """Later releases may add fields, and change none."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def assert_viewable(library, item):
    assert library.reviewed(item).counted.any()
    close_up = library.close_up(item, 0 if item.is_slide else None)
    assert close_up.summary.probabilities
    assert close_up.rgb.std() > 5
    assert close_up.evidence.stages
    assert item.organ_key == "bladder" or len(close_up.evidence.nuclei.centres_um)


def test_a_data_folder_opens_whole(store, written):
    for kind in (Case, Item, Meeting):
        records = [record.model_dump(mode="json") for record in store.newest(kind)]
        assert holds(records, written[kind.__name__])
    for item in store.newest(Item):
        assert_viewable(Library(store), item)


def test_a_slides_field_keeps_its_opinion_and_trees_when_its_model_is_gone(store):
    slide = next(one for one in store.newest(Item) if one.is_slide and one.organ_key == "prostate")
    before = Library(store).close_up(slide, 0)
    shutil.rmtree(store.folder / "models")
    after = Library(store).close_up(slide, 0)
    assert after.summary.probabilities == pytest.approx(before.summary.probabilities, abs=0.01)
    assert after.evidence.nuclei.centres_um == pytest.approx(before.evidence.nuclei.centres_um)
    assert before.evidence.votes
    assert not after.evidence.votes


def test_a_case_file_imports_whole(release, written, tmp_path):
    store = Store(tmp_path)
    case = import_case(store, release / "case.urolens")
    (then,) = written["Case"]
    assert (case.alias, case.conclusion) == (then["alias"], then["conclusion"])
    assert [view.caption for view in case.views] == [view["caption"] for view in then["views"]]
    for item, before in zip(store.newest(Item), written["Item"], strict=True):
        kept = {key: before[key] for key in ("original", "corrected", "review", "notes", "model")}
        assert holds(item.model_dump(mode="json"), kept)
        assert_viewable(Library(store), item)


def test_a_model_folder_still_gives_its_results(store):
    patches = [item for item in store.newest(Item) if not item.is_slide]
    assert {item.organ_key for item in patches} == {"bladder", "prostate"}
    for item in patches:
        grader = load_grader(ORGANS[item.organ_key], store.folder / "models" / item.model_folder)
        assert grader.model.evaluation.command
        with open_slide(store.source_path(item), item.geometry.scale.um_per_px) as slide:
            found = analyse(slide, item.organ, grader).summary.probabilities
        assert found == pytest.approx(item.original.probabilities, abs=0.05)
