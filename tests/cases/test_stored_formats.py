"""What an earlier release stored must open whole. Never change these fixtures: add new ones."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from urolens.cases.conclusions import conclusions_for
from urolens.cases.library import Library
from urolens.cases.records import Case, Item, Meeting
from urolens.cases.store import Store
from urolens.cases.transfer.unpacking import import_case
from urolens.cases.views import views_of
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.inputs.scenes import MAIN_IMAGE
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import ORGANS
from urolens.upgrade import format_1

RELEASES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))
MOVED = {"conclusion", "views", "suggested_for", "own_opinion_was_blind"}
"""Each has a test of its own."""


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
        return all(holds(now[key], value) for key, value in then.items() if key not in MOVED)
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


def test_the_views_are_those_that_were_prepared(store, written):
    ((case,), (then,)) = store.newest(Case), written["Case"]
    views = [view.model_dump(mode="json") for view in views_of(store, case)]
    for view in then["views"]:
        del view["created"]
    assert holds(views, then["views"])


@pytest.mark.parametrize("meeting_count", [1, 2])
def test_a_conclusion_goes_to_its_meeting_where_that_is_known(written, meeting_count):
    (case,), (first,) = written["Case"], written["Meeting"]
    text, meetings = case["conclusion"], [first, first | {"id": "0" * 16}][:meeting_count]
    format_1.upgrade_records([case], written["Item"], meetings)
    for meeting in meetings:
        (conclusion,) = conclusions_for(Case(**case), Meeting(**meeting))
        known = "Board, " if meeting_count == 1 else ""
        assert (conclusion.text, conclusion.occasion) == (text, f"{known}date not recorded")


@pytest.mark.parametrize(("was_blind", "is_lab_check"), [(1, 0), (0, 1), (0, 0)])
def test_a_blind_opinion_and_a_labs_label_stay_blind(written, was_blind, is_lab_check):
    item = written["Item"][0]
    item.update(own_opinion="3+3", own_opinion_was_blind=was_blind)
    written["Case"][0]["is_lab_check"] = is_lab_check
    format_1.upgrade_records(written["Case"], written["Item"], [])
    assert Item(**item).blind_opinion == ("3+3" if was_blind or is_lab_check else "")


@pytest.mark.parametrize("alias", ["Large nests (synthetic patch)", "Synthetic mesh"])
def test_a_drawn_sample_is_marked_and_no_file_is_split_into_scenes(written, alias):
    written["Case"][0]["alias"] = alias
    format_1.upgrade_records(written["Case"], written["Item"], [])
    items = [Item(**item) for item in written["Item"]]
    assert [item.title for item in items if item.is_synthetic] == ["Image 1"] * ("(" in alias)
    assert {item.scene for item in items} == {MAIN_IMAGE}


def test_a_slides_field_keeps_its_opinion_and_trees_when_its_model_is_gone(store):
    slide = next(one for one in store.newest(Item) if one.is_slide and one.organ_key == "prostate")
    before = Library(store).close_up(slide, 0)
    assert before.evidence.votes
    shutil.rmtree(store.folder / "models")
    after = Library(store).close_up(slide, 0)
    assert after.summary.probabilities == pytest.approx(before.summary.probabilities, abs=0.01)
    assert after.evidence.nuclei.centres_um == pytest.approx(before.evidence.nuclei.centres_um)
    assert not after.evidence.votes


def test_a_case_file_imports_whole(release, written, tmp_path):
    store = Store(tmp_path)
    case = import_case(store, release / "case.urolens")
    (then,) = written["Case"]
    assert case.alias == then["alias"]
    assert [one.text for one in conclusions_for(case, None)] == [then["conclusion"]]
    captions = [view.caption for view in views_of(store, case)]
    assert captions == [view["caption"] for view in then["views"]]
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
