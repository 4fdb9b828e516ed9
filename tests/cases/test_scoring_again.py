"""A stored result under another model, or under the rules of a later release."""

import os
import shutil

import numpy as np
import pytest

from tests.cases.working import PRESET, finish, upload
from tests.changed_models import changed_model, softened_model
from tests.synthetic import draw_tissue, write_sparse_slide
from urolens.cases import features
from urolens.cases.records import Case, Item, Scale
from urolens.cases.results import load_fields, load_layout
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.runtime import Network
from urolens.pipeline.summary import RULES_VERSION, Summary
from urolens.reports.opinions import model_card


@pytest.fixture(autouse=True)
def _any_disk_has_room(monkeypatch):
    monkeypatch.setattr(features, "LEAVE_FREE_BYTES", 0)


@pytest.fixture
def softer(space):
    softened_model(space.settings.models_dir / "softer")
    return "softer"


@pytest.fixture
def files(slide_file, keratin):
    return {"a.png": encode_png(keratin), "b.tiff": slide_file.read_bytes()}


def scored_again(space, items, model):
    space.score_again([item.id for item in items], model)
    return [finish(space, item) for item in items]


def assert_same_results(space, items, others):
    for item, other in zip(items, others, strict=True):
        assert (item.original, item.model) == (other.original, other.model)
        ours, theirs = (load_fields(space.store, one).readings for one in (item, other))
        for name, column in vars(theirs).items():
            np.testing.assert_array_equal(getattr(ours, name), column)


def test_another_head_needs_no_pixel_and_no_network(space, files, softer, monkeypatch):
    before = upload(space, files, fallback_scale=PRESET)
    expected = upload(space, files, fallback_scale=PRESET, model=softer)
    for item in before:
        space.store.source_path(item).unlink()
    monkeypatch.delattr(Network, "__call__")

    after = scored_again(space, before, softer)

    assert_same_results(space, after, expected)
    assert after[0].original.probabilities != before[0].original.probabilities
    assert [item.earlier[0].original for item in after] == [item.original for item in before]
    assert before[1].model.title in after[1].scoring_notes[0]


def test_buds_on_the_borders_of_runs_are_found_as_the_command_line_finds_them(
    space, tmp_path, softer, monkeypatch
):
    slide_file = tmp_path / "buds.tiff"
    write_sparse_slide(slide_file, draw_tissue((512, 512), stain="IHC"), 1.0, (2048, 768))
    (slide,) = upload(space, {"buds.tiff": slide_file.read_bytes()})
    with open_slide(slide_file) as image:
        expected = analyse(image, slide.organ, load_grader(slide.organ)).fields.readings
    assert len(expected.landmarks_um) > 10
    first = load_fields(space.store, slide).readings
    shutil.rmtree(space.store.features / slide.id)
    monkeypatch.setattr(features, "FIELDS_A_FILE", 3)
    again = load_fields(space.store, *scored_again(space, [slide], softer)).readings
    for readings in (first, again):
        np.testing.assert_array_equal(readings.landmarks_um, expected.landmarks_um)


@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_features_are_made_again(space, files, softer, fault):
    before = upload(space, files, fallback_scale=PRESET)
    for file in list(space.store.features.glob("*/*")):
        file.unlink() if fault == "missing" else file.write_bytes(file.read_bytes()[:-99])
    after = scored_again(space, before, softer)
    assert_same_results(space, after, upload(space, files, fallback_scale=PRESET, model=softer))
    for item in after:
        space.store.source_path(item).unlink()
    assert_same_results(
        space, scored_again(space, after, ""), upload(space, files, fallback_scale=PRESET)
    )


def test_some_fields_are_the_same_from_the_cache_and_from_the_pixels(space, slide):
    layout = load_layout(space.store, slide)
    cache = features.FeatureCache(space.store, slide, load_grader(slide.organ), layout)
    cached = cache.fields([5, 2])
    shutil.rmtree(space.store.features / slide.id)
    np.testing.assert_equal(cache.fields([5, 2]), cached)
    assert list(cache.cached([1, 2, 3, 5, 6])) == [2, 5]
    np.testing.assert_equal([one for run in cache.runs() for one in run][5], cached[0])


def test_corrections_stay(space, slide, softer):
    with space.correcting(slide.id) as review:
        review.relabelled = dict.fromkeys(range(slide.progress.total), "non-tumour")
    (after,) = scored_again(space, [slide], softer)
    assert (after.corrected.label, after.model_folder) == ("non-tumour", softer)


def test_a_model_that_cannot_score_it_leaves_the_result(space, slide):
    (after,) = scored_again(space, [slide], "not-there")
    assert (after.original, after.model_folder, after.earlier) == (slide.original, "", [])
    assert "The model cannot be used" in after.wanted_model_problem


def test_a_model_with_other_fields_starts_afresh_unless_that_would_lose_corrections(space, slide):
    changed_model("bladder", space.settings.models_dir / "wider", um_per_px=2.0, field_px=256)
    with space.correcting(slide.id) as review:
        review.rejected = {0}
    (kept,) = scored_again(space, [slide], "wider")
    assert (kept.original, kept.review.rejected) == (slide.original, {0})
    assert "fields of another size" in kept.wanted_model_problem
    with space.correcting(slide.id) as review:
        review.rejected = set()
    (after,) = scored_again(space, [slide], "wider")
    assert load_layout(space.store, after).field_um == (512, 512)
    assert after.earlier[0].original == slide.original


def test_features_go_with_their_case_and_with_their_scale(space, keratin):
    (item,) = upload(space, {"a.png": encode_png(keratin)}, fallback_scale=PRESET)
    (first,) = space.store.features.glob("*/*")
    space.analyse_again(item.id, scale=Scale(um_per_px=0.6, origin="entered"))
    finish(space, item)
    (second,) = space.store.features.glob("*/*")
    assert first != second
    space.delete(Case, item.case_id)
    assert not list(space.store.features.iterdir())


def test_the_cache_drops_what_was_used_longest_ago(space, monkeypatch):
    for age, name in enumerate(["new", "middle", "old"]):
        (space.store.features / name).mkdir()
        (space.store.features / name / "run").write_bytes(bytes(400))
        os.utime(space.store.features / name, (0, 1000 - age))
    monkeypatch.setattr(features, "MAX_BYTES", 1000)
    features.trim(space.store)
    assert {folder.name for folder in space.store.features.iterdir()} == {"new", "middle"}


def test_a_correction_brings_an_older_result_under_todays_rules_and_says_so(space, slide):
    with space.store.editing(Item, slide.id) as old:
        old.original.rules, old.original.headline = RULES_VERSION - 1, "As it was then"
    with space.correcting(slide.id):
        pass
    assert space.store.get(Item, slide.id) == old
    assert "rules of an earlier release" in old.scoring_notes[0]

    for field in (0, 1):
        with space.correcting(slide.id) as review:
            review.rejected.add(field)

    item = space.store.get(Item, slide.id)
    assert item.original == slide.original
    assert item.corrected.rules == RULES_VERSION
    (note,) = item.scoring_notes
    assert "by the rules of an earlier release: As it was then" in note
    assert note in [line.text for line in model_card(item).lines]
    assert not item.model_copy(update={"held_back": True}).scoring_notes


@pytest.mark.parametrize("model_changes", [False, True])
def test_a_slide_that_failed_after_a_correction_resumes(space, slide, softer, model_changes):

    with space.store.editing(Item, slide.id) as item:
        item.stage, item.review.relabelled = "running", {0: "non-tumour"}
        item.model_folder = softer if model_changes else ""
        item.fail(Summary.of_failure(UroLensError("It broke off.")))
    space.analyse_again(slide.id)
    after = finish(space, slide)
    assert after.corrected.has_opinion
    assert after.review.relabelled == {0: "non-tumour"}
    assert (after.model != slide.model) == model_changes
    assert len(load_fields(space.store, after).readings) == slide.progress.total
