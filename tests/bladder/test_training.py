from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from rich.progress import Progress

from tests.bladder.drawn import BUDS, NEST, NOTHING, stained
from urolens.pipeline.bladder.clustering import target_distribution
from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.bladder.head import assign
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.models import Model
from urolens.pipeline.organs import BLADDER
from urolens.training.bladder.calibration import (
    HIGHEST_SET_THRESHOLD,
    fit_head,
)
from urolens.training.bladder.data import Tile
from urolens.training.bladder.fields import make_fields
from urolens.training.bladder.fitting import fit
from urolens.training.bladder.network import Dceac, StudentT
from urolens.training.bladder.recipes import DCEAC, PAPER, RECIPES
from urolens.training.bladder.train import train
from urolens.training.checkpoints import Checkpoints
from urolens.training.options import TrainingOptions

TINY = replace(RECIPES["quick"], fields=32, pretraining_epochs=2)
TUMOURS = (NOTHING, NEST, BUDS)


@pytest.fixture(scope="module")
def fields():
    return make_fields([Tile(stained(tumour)) for tumour in TUMOURS], TINY, seed=0)


def fit_tiny(fields, folder, progress=None):
    return fit(fields, TINY, DCEAC, 0, Checkpoints(folder, progress or Progress(disable=True)))


@pytest.fixture(scope="module")
def network(fields, tmp_path_factory):
    return fit_tiny(fields, tmp_path_factory.mktemp("checkpoints"))


def test_onnx_agrees_with_keras_at_any_size(network, fields, tmp_path):
    encoder = network.to_encoder(tmp_path)
    for images in (fields[-1].images, fields[-1].images[:1, :45, :99].copy()):
        for exported, original in zip(encoder(images).values(), network(images), strict=True):
            np.testing.assert_allclose(exported, original, rtol=2e-3, atol=1e-3)


def test_the_head_assigns_as_training_did_and_a_cam_sums_to_its_distances(network, fields):
    embeddings, latent = map(np.asarray, network(fields[-1].images))
    centres = network.clusters.centres.numpy()
    np.testing.assert_allclose(assign(embeddings, centres), network.assign(embeddings), atol=1e-5)
    squared = np.square(embeddings[:, None] - centres).sum(axis=-1)
    nearer = squared.mean(axis=1, keepdims=True) - squared
    cams = fit_head(network, fields, [], seed=0).activation_maps(embeddings, latent)
    np.testing.assert_allclose(cams.mean(axis=(2, 3)), nearer, atol=0.02)


def test_an_interrupted_run_ends_as_an_unbroken_one(network, fields, tmp_path):
    class Interrupting(Progress):
        def advance(self, task):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_tiny(fields, tmp_path, Interrupting(disable=True))
    progress = Progress(disable=True)
    progress.advance = lambda task: None
    resumed = fit_tiny(fields, tmp_path, progress)
    assert progress.tasks[0].completed == 1
    images = fields[-1].images
    np.testing.assert_allclose(resumed(images)[0], network(images)[0], atol=1e-4)


def test_the_clustering_layer_follows_the_papers_equations():
    layer = StudentT(1)
    layer.centres.assign([[0.0], [1.0], [3.0]])
    assert np.asarray(layer(np.zeros((1, 1))))[0] == pytest.approx(np.array([10, 5, 1]) / 16)
    targets = target_distribution(np.array([[0.8, 0.2], [0.4, 0.6]]))
    assert targets[0] == pytest.approx(np.array([32, 3]) / 35)


def test_the_papers_recipe_has_its_latent_map():
    network = Dceac(PAPER, has_attention=True)
    assert network.encoder.compute_output_shape((1, 128, 128, 3)) == (1, 32, 32, 256)
    assert network.decoder.compute_output_shape((1, 32, 32, 256)) == (1, 128, 128, 3)


def test_without_labels_the_stated_threshold_holds(network, fields):
    head = fit_head(network, fields, [], seed=0)
    assert (head.temperature, head.set_threshold) == (1, HIGHEST_SET_THRESHOLD)


def write_lab(folder, patches_per_class):
    for pattern, tumour in zip(BLADDER.classes, TUMOURS, strict=True):
        (folder / pattern).mkdir(parents=True)
        for seed in range(patches_per_class):
            rgb = stained(np.roll(tumour, 2 * seed, axis=0), seed=seed)
            Image.fromarray(rgb).save(folder / pattern / f"secret-{pattern}-{seed}.png")
    return find_examples([folder], BLADDER.classes, 2.0)


def test_a_labs_class_folders_become_a_model(tmp_path):
    examples, out = write_lab(tmp_path / "lab", 12), tmp_path / "model"
    train(examples, out, TrainingOptions("Lab", "1", recipe="quick"))
    model = Model.open(out)
    held_out = model.evaluation.scores[0]
    assert (held_out.role, np.sum(held_out.confusion)) == ("report", 12)
    assert np.trace(held_out.confusion) >= 10
    assert {"CAM faithfulness", "Label stability"} <= {one.title for one in model.evaluation.tables}
    assert len(BladderGrader(model).settings.map_xy) == len(model.evaluation.map_points) == 36
    assert not any(b"secret" in path.read_bytes() for path in out.rglob("*.*"))


def test_too_little_data_and_unknown_recipes_are_refused(tmp_path):
    examples = write_lab(tmp_path, 1)
    with pytest.raises(UroLensError, match="patches of tissue"):
        train(examples, tmp_path / "model", TrainingOptions("Lab", "1"))
    with pytest.raises(UroLensError, match="quick"):
        train(examples, tmp_path / "model", TrainingOptions("Lab", "1", recipe="fast"))
