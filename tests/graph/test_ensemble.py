import numpy as np
import pytest

from tests.synthetic import draw_tissue
from urolens.pipeline.errors import ModelError, UroLensError
from urolens.pipeline.models import Model, write_model
from urolens.pipeline.nuclei.features import graph_features
from urolens.pipeline.nuclei.stains import measure_stain
from urolens.pipeline.prostate.ensemble import LEARNERS, STACK_NAME, Ensemble, EnsembleSettings
from urolens.training.prostate.paper.ensemble import fit_ensemble, measure_patches
from urolens.training.prostate.paper.export import export_ensemble, parity
from urolens.training.prostate.paper.selection import elected
from urolens.training.prostate.paper.tables import medoid_guesses, paper_results
from urolens.training.prostate.rows import CUTS_UM, Rows, at_cut, balancing_weights, inner_folds

CLASSES = ("benign", "G3", "G4", "G5")
TELLING_CUT_UM, TELLING_FEATURES = 12.0, [3, 11, 20, 25]


def noise_with_a_signal(counts, *, groups=8, seed=0):
    labels = np.repeat(np.arange(4), counts)
    features = np.random.default_rng(seed).normal(size=(len(labels), len(CUTS_UM), 26))
    features[:, CUTS_UM.index(TELLING_CUT_UM), TELLING_FEATURES] += 3 * labels[:, None]
    slides = (np.arange(len(labels)) % groups).astype(str)
    return Rows(features, labels, slides, np.full(len(labels), "lab"), CLASSES)


def write_ensemble(fitted, folder):
    settings, encoders = export_ensemble(fitted, folder)
    write_model(folder, um_per_px=1, field_px=224, encoders=encoders, settings=settings)


def open_ensemble(folder):
    return Ensemble(Model(folder), Model(folder).settings(EnsembleSettings))


@pytest.fixture(scope="module")
def fitted():
    return fit_ensemble(noise_with_a_signal([60, 30, 30, 15]))


@pytest.fixture(scope="module")
def folder(fitted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ensemble")
    write_ensemble(fitted, folder)
    return folder


def test_the_telling_cut_and_features_are_found(fitted):
    unseen = noise_with_a_signal([20] * 4, seed=1)
    assert fitted.cut_um == TELLING_CUT_UM
    assert fitted.selector_votes[TELLING_FEATURES].sum(axis=1).min() >= 6
    assert elected(fitted.selector_votes).sum() < 20
    assert np.mean(fitted.predict(unseen.features).argmax(axis=1) == unseen.labels) > 0.9


def test_onnx_agrees_with_joblib(folder):
    assert parity(folder, noise_with_a_signal([50] * 4, seed=2).features) < 1e-5


@pytest.mark.parametrize(("counts", "groups"), [([0, 9, 0, 7], 1), ([3, 2, 1, 0], 2)])
def test_a_small_lab_with_missing_classes(counts, groups, tmp_path):
    rows = noise_with_a_signal(counts, groups=groups)
    small = fit_ensemble(rows)
    write_ensemble(small, tmp_path)
    probabilities = open_ensemble(tmp_path).probabilities(at_cut(rows.features, small.cut_um))
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert probabilities.any(axis=0).tolist() == [count > 0 for count in counts]
    assert parity(tmp_path, noise_with_a_signal([5] * 4, seed=3).features) < 1e-5


def test_one_class_is_refused():
    with pytest.raises(UroLensError, match="two classes"):
        fit_ensemble(noise_with_a_signal([9, 0, 0, 0]))


def test_inner_folds_keep_slides_apart():
    rows = noise_with_a_signal([20] * 4)
    folds = inner_folds(rows, seed=0)
    assert sorted(np.concatenate([held_out for _, held_out in folds])) == list(range(80))
    assert all(set(rows.groups[a]).isdisjoint(rows.groups[b]) for a, b in folds)


def test_classes_and_labs_weigh_the_same():
    rows = noise_with_a_signal([400, 60, 0, 0])
    rows.sources[:80] = "new"
    weights = balancing_weights(rows)
    assert weights[:400].sum() == pytest.approx(weights[400:].sum())
    assert weights[:80].sum() == pytest.approx(weights[80:400].sum())


def test_training_grading_and_evidence_see_the_same_features(folder):
    rgb, ensemble = draw_tissue((400, 300), 0.5), open_ensemble(folder)
    profile = measure_stain([rgb])
    features, evidence = ensemble.features(rgb, 0.5, profile), ensemble.explain(rgb, 0.5, profile)
    assert features.any()
    assert at_cut(measure_patches([rgb], 0.5), TELLING_CUT_UM)[0] == pytest.approx(features)
    assert [measure.value for measure in evidence.measures] == features.tolist()
    assert graph_features(evidence.nuclei.centres_um, TELLING_CUT_UM) == pytest.approx(features)
    assert list(evidence.measures[0].quantiles) == list(CLASSES)
    assert list(evidence.votes) == [STACK_NAME, *LEARNERS.values()]
    assert {stage.rgb.shape for stage in evidence.stages} == {rgb.shape}


def test_a_folder_without_settings_is_named_as_the_cause(tmp_path):
    with pytest.raises(ModelError, match=r"model\.json"):
        open_ensemble(tmp_path)


def test_medoids_find_clear_clusters():
    labels = np.arange(30) % 3
    features = np.random.default_rng(0).normal(10 * labels[:, None], 1, (30, 4))
    assert medoid_guesses(features, labels, 3).tolist() == labels.tolist()


@pytest.mark.parametrize(("counts", "tasks"), [([9] * 4, 2), ([9, 9, 0, 9], 1), ([9, 9, 0, 0], 0)])
def test_the_papers_tasks_are_those_that_the_data_allow(fitted, counts, tasks):
    rows = noise_with_a_signal(counts, seed=4)
    perfect, folds = np.eye(4)[rows.labels], np.arange(len(rows.labels)) % 5
    scores, tables = paper_results(rows, perfect, folds, fitted)
    assert len(scores) == 2 * tasks
    assert all(one.overall["Accuracy"].value == 1 for one in scores if "ensemble" in one.title)
    assert all(len(row) == len(table.columns) for table in tables for row in table.rows)
    assert [table.role for table in tables].count("published") == 2
