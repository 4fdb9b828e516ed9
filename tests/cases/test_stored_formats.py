"""What an earlier release stored must open whole. Never change these fixtures: add new ones."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from urolens.cases import database, history
from urolens.cases.conclusions import conclusions_for
from urolens.cases.images import open_item
from urolens.cases.library import Library
from urolens.cases.records import Case, Item, Meeting
from urolens.cases.signout.text import plain_text
from urolens.cases.signout.totals import sign_outs
from urolens.cases.store import TABLES, Store
from urolens.cases.transfer.unpacking import import_case
from urolens.cases.views import views_of
from urolens.catalogue import defaults, load_grader
from urolens.learning.sharing import import_model
from urolens.pipeline.analysis import analyse
from urolens.pipeline.inputs.scenes import MAIN_IMAGE
from urolens.pipeline.organs import ORGANS
from urolens.upgrade import format_1
from urolens.upgrade.cases import FORMAT_VERSION, upgrade_database

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = sorted(FIXTURES.glob("format-*"))
MOVED_FROM_FORMAT_1 = {"conclusion", "views", "suggested_for", "own_opinion_was_blind"}
"""Each has a test of its own."""

of_format_1 = pytest.mark.parametrize("release", [FIXTURES / "format-1"], ids=["format-1"])
of_format_2 = pytest.mark.parametrize("release", [FIXTURES / "format-2"], ids=["format-2"])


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


def without_moved(records):
    return [{key: one[key] for key in one.keys() - MOVED_FROM_FORMAT_1} for one in records]


def assert_viewable(library, item):
    if item.needs_scale:
        assert library.slide(item).size_px
        return
    counted = library.reviewed(item).counted
    assert counted.any()
    close_up = library.close_up(item, int(counted.argmax()) if item.is_slide else None)
    assert close_up.summary.probabilities
    assert close_up.rgb.std() > 5
    assert close_up.evidence.stages
    assert item.organ_key == "bladder" or len(close_up.evidence.nuclei.centres_um)


def test_a_data_folder_opens_whole(release, store, written):
    kinds = {kind.__name__: kind for kind in TABLES}
    for name, then in written.items():
        records = [record.model_dump(mode="json") for record in store.newest(kinds[name])]
        assert holds(records, without_moved(then) if release.name == "format-1" else then)
    for item in store.newest(Item):
        assert_viewable(Library(store), item)


@of_format_1
def test_the_views_are_those_that_were_prepared(store, written):
    ((case,), (then,)) = store.newest(Case), written["Case"]
    views = [view.model_dump(mode="json") for view in views_of(store, case)]
    for view in then["views"]:
        del view["created"]
    assert holds(views, then["views"])


@of_format_1
@pytest.mark.parametrize("meeting_count", [1, 2])
def test_a_conclusion_goes_to_its_meeting_where_that_is_known(written, meeting_count):
    (case,), (first,) = written["Case"], written["Meeting"]
    text, meetings = case["conclusion"], [first, first | {"id": "0" * 16}][:meeting_count]
    format_1.upgrade_records([case], written["Item"], meetings)
    for meeting in meetings:
        (conclusion,) = conclusions_for(Case(**case), Meeting(**meeting))
        known = "Board, " if meeting_count == 1 else ""
        assert (conclusion.text, conclusion.occasion) == (text, f"{known}date not recorded")


@of_format_1
@pytest.mark.parametrize(("was_blind", "is_lab_check"), [(1, 0), (0, 1), (0, 0)])
def test_a_blind_opinion_and_a_labs_label_stay_blind(written, was_blind, is_lab_check):
    item = written["Item"][0]
    item.update(own_opinion="3+3", own_opinion_was_blind=was_blind)
    written["Case"][0]["is_lab_check"] = is_lab_check
    format_1.upgrade_records(written["Case"], written["Item"], [])
    assert Item(**item).blind_opinion == ("3+3" if was_blind or is_lab_check else "")


@of_format_1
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


@of_format_1
def test_a_case_file_of_format_1_imports_whole(release, written, tmp_path):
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
    patches = [item for item in store.newest(Item) if item.model_folder and not item.is_slide]
    assert {item.organ_key for item in patches} == {"bladder", "prostate"}
    for item in patches:
        grader = load_grader(ORGANS[item.organ_key], store.folder / "models" / item.model_folder)
        assert grader.model.evaluation.command
        with open_item(store, item) as slide:
            found = analyse(slide, item.organ, grader).summary.probabilities
        assert found == pytest.approx(item.original.probabilities, abs=0.05)


def assert_reported(store, case):
    """What the clinician recorded on the case of format 2 is still told."""
    report = plain_text(sign_outs(case, store.items(case.id)))
    for said in ("Left apex", "4+3", "70%", "Crushed at one end.", "A comment on the report."):
        assert said in report
    conclusions = [(one.meeting_title, one.text) for one in conclusions_for(case, None)]
    assert conclusions == [
        ("First board", "Repeat the biopsy.\nIn March."),
        ("Second board", "Surveillance."),
    ]
    assert {"A caption of our own", "Trees"} <= {view.caption for view in views_of(store, case)}


@of_format_2
def test_the_report_the_steps_to_undo_and_the_default_model_stay(store):
    case = store.newest(Case)[0]
    assert_reported(store, case)
    front = next(item for item in store.items(case.id) if item.review.buds_added_um)
    undone = history.take_back_step(store, front.id, front.review)
    assert (undone.buds_added_um, undone.relabelled) == ([], {1: "infiltrative"})
    assert defaults(front.organ, store.folder / "models")[-1] == front.model_folder


@of_format_2
def test_a_case_file_imports_whole(release, written, tmp_path):
    store = Store(tmp_path)
    case = import_case(store, release / "case.urolens")
    assert_reported(store, case)
    of_this_machine = {"id", "case_id", "original_name", "source", "model_folder"}
    of_the_original_file = {"scene", "crop_px", "stated_scale"}
    originals = [item for item in written["Item"] if item["case_id"] == written["Case"][0]["id"]]
    for item, before in zip(store.newest(Item), originals, strict=True):
        kept = {key: before[key] for key in before.keys() - of_this_machine - of_the_original_file}
        assert holds(item.model_dump(mode="json"), kept)
        assert_viewable(Library(store), item)


@of_format_2
def test_a_model_file_imports_under_its_own_name(release, written, tmp_path):
    file = Path(shutil.copy(release / "bladder.urolens-model", tmp_path))
    organ_key, name = import_model(file, tmp_path / "models")
    model = load_grader(ORGANS[organ_key], tmp_path / "models" / name).model
    assert model.title in {item["model"]["title"] for item in written["Item"] if item["model"]}


@of_format_2
def test_the_next_upgrade_will_carry_every_table(store):
    before = {kind: store.newest(kind) for kind in TABLES}
    upgrade_database(store.folder / "cases.sqlite", FORMAT_VERSION, database.SCHEMA)
    assert {kind: store.newest(kind) for kind in TABLES} == before
