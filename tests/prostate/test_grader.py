"""The shipped model."""

import shutil

import numpy as np
import pytest
from scipy.special import expit

from tests.synthetic import draw_tissue
from urolens.catalogue import load_grader
from urolens.pipeline.errors import ModelError
from urolens.pipeline.fields import State
from urolens.pipeline.grader import Reading
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.opinion import give_opinion
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.ensemble import Ensemble
from urolens.training.augment import expose, fade
from urolens.training.stability import read_patch


@pytest.fixture(scope="module")
def grader():
    return load_grader(PROSTATE)


@pytest.fixture(scope="module")
def unseen_benign(grader, real_data):
    held_out, images = grader.model.card.recipe["held_out_groups"], []
    for example in find_examples([real_data / "gleason"], PROSTATE.classes):
        if example.group in held_out:
            with open_slide(example.path, example.um_per_px) as slide:
                images.append(slide.whole(grader.um_per_px))
    return images


@pytest.mark.parametrize("size_px", [(224, 224), (79, 336), (101, 97)])
def test_any_field_gets_an_opinion_that_its_cams_add_up_to(grader, size_px):
    reading = read_patch(grader, rgb := draw_tissue(size_px))
    assert reading.probabilities.sum() == pytest.approx(1, abs=1e-4)
    assert reading.anatomy.shape[0] == 2
    (features,) = grader.encode(rgb[None], grader.profile([rgb]))
    against = 2 * reading.cams[0].sum() / features["weights"].sum()
    assert expit(against) == pytest.approx(reading.probabilities[0], abs=0.005)


def test_the_ensemble_neither_runs_for_an_opinion_nor_is_shown_as_part_of_it(grader, monkeypatch):
    monkeypatch.delattr(Ensemble, "features")
    assert read_patch(grader, draw_tissue((160, 160))).readers == {}


def test_a_field_reads_the_same_alone_and_in_a_batch(grader):
    fields = np.stack([draw_tissue((128, 128), 0.6 + 0.4 * n, seed=n) for n in range(3)])
    profile = grader.profile(list(fields))
    alone, together = grader.read(fields[1:2], profile)[0], grader.read(fields, profile)[1]
    np.testing.assert_allclose(alone.probabilities, together.probabilities, atol=1e-4)


def test_a_patch_is_not_cleared_while_a_field_is_carcinoma_of_no_one_pattern(grader):
    by_field = [[0.99, 0.01, 0, 0]] * 8 + [[0.4, 0.3, 0.3, 0]]
    readings = [Reading(np.array(one), np.zeros((4, 8, 8))) for one in by_field]
    opinion = give_opinion(PROSTATE, grader, readings, np.ones(9))
    assert (opinion.status, opinion.carcinoma) == ("uncertain", "cannot tell")


def test_stripes_in_the_colours_of_tissue_are_unfamiliar(grader):
    stripes = np.where(np.arange(224)[:, None] // 8 % 2, (220, 140, 190), (90, 50, 140))
    assert (
        read_patch(grader, np.tile(stripes.astype(np.uint8), (224, 1, 1))).doubt == State.UNFAMILIAR
    )


def test_an_added_encoder_has_no_say_until_the_head_is_refitted(grader):
    fields = np.stack([draw_tissue((112, 112), 0.7 + n % 2, seed=n) for n in range(8)])
    wider, profile = grader.with_encoder(grader.model.encoders["anatomy"]), grader.profile(fields)
    features = wider.encode(fields, profile)
    for before, after in zip(grader.read(fields, profile), wider.classify(features), strict=True):
        np.testing.assert_allclose(before.probabilities, after.probabilities, atol=1e-4)
    assert wider.features_key != grader.features_key
    head = wider.refit(features, np.eye(4, dtype=bool)[np.arange(8) % 2], np.arange(8))
    assert head["weights"][len(grader.head.weights) :].any()


def test_enough_pattern_labels_refit_the_ensembles_judge(grader):
    tissue = [draw_tissue((160, 160), 0.7 + n % 2 * 0.6, seed=n) for n in range(20)]
    trees = np.stack([grader.trees(rgb, grader.profile([rgb])) for rgb in tissue])
    labels = np.eye(4, dtype=bool)[1 + np.arange(20) % 2]
    assert grader.refit_ensemble(trees[1:], labels[1:]) is None
    refitted = grader.with_head(grader.refit_ensemble(trees, labels))
    before, after = (one.ensemble.probabilities(trees)[labels].mean() for one in (grader, refitted))
    assert after > before + 0.1


def test_explain_gives_the_graph_readers_evidence(grader):
    rgb = draw_tissue((160, 160))
    evidence = grader.explain(rgb, grader.profile([rgb]))
    assert (len(evidence.measures), len(evidence.votes)) == (26, 5)
    assert len(evidence.nuclei.centres_um) > 30


@pytest.mark.parametrize("name", ["model.json", "head.npz"])
def test_a_damaged_file_is_named(grader, tmp_path, name):
    folder = shutil.copytree(grader.model.folder, tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    with pytest.raises(ModelError, match=name):
        load_grader(PROSTATE, folder)


@pytest.mark.parametrize("glass_share", [0, 0.5, 0.8])
def test_unseen_benign_tissue_stays_benign_beside_glass(grader, unseen_benign, glass_share):
    readings = []
    for rgb in unseen_benign:
        edged = rgb.copy()
        edged[: round(glass_share * len(rgb))] = 242
        readings += grader.read(edged[None], grader.profile([rgb]))
    assert np.mean([one.probabilities.argmax() == 0 for one in readings]) >= 0.8


def test_unseen_benign_tissue_is_mostly_familiar(grader, unseen_benign):
    assert np.mean([bool(read_patch(grader, rgb).doubt) for rgb in unseen_benign]) <= 0.25


@pytest.mark.parametrize("change", [lambda rgb: expose(rgb, 1.3), lambda rgb: fade(rgb, 0.5)])
def test_carcinoma_is_still_found_when_over_exposed_or_faded(grader, real_data, change):
    examples = find_examples([real_data / "tcga"], PROSTATE.classes)
    found = []
    for one in (one for one in examples if one.split == "report" and one.label == "carcinoma"):
        with open_slide(one.path, one.um_per_px) as slide:
            found.append(read_patch(grader, change(slide.whole(1))).probabilities[0] < 0.5)
    assert len(found) == 10
    assert sum(found) >= 8
