"""The shipped model."""

import shutil

import numpy as np
import pytest

from tests.synthetic import draw_tissue
from urolens.catalogue import load_grader
from urolens.pipeline.errors import ModelError
from urolens.pipeline.fields import State
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.grader import GRAPH_ENSEMBLE, IMAGE_READER
from urolens.pipeline.prostate.novelty import log_tissue_area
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
    reading = read_patch(grader, draw_tissue(size_px))
    assert list(reading.readers) == [IMAGE_READER, GRAPH_ENSEMBLE]
    for probabilities in reading.probabilities, *reading.readers.values():
        assert probabilities.sum() == pytest.approx(1, abs=1e-4)
    odds = np.exp(reading.cams.mean(axis=(1, 2)))
    np.testing.assert_allclose(odds / odds.sum(), reading.readers[IMAGE_READER], atol=1e-5)
    np.testing.assert_allclose(reading.cams.shape[1:], np.divide(size_px[::-1], 25.6), atol=1)


def test_a_field_reads_the_same_alone_and_in_a_batch(grader):
    fields = np.stack([draw_tissue((128, 128), 0.6 + 0.4 * n, seed=n) for n in range(3)])
    profile = grader.profile(list(fields))
    alone, together = grader.read(fields[1:2], profile)[0], grader.read(fields, profile)[1]
    np.testing.assert_allclose(alone.probabilities, together.probabilities, atol=1e-4)


def test_stripes_in_the_colours_of_tissue_are_unfamiliar(grader):
    stripes = np.where(np.arange(224)[:, None] // 8 % 2, (220, 140, 190), (90, 50, 140))
    assert (
        read_patch(grader, np.tile(stripes.astype(np.uint8), (224, 1, 1))).doubt == State.UNFAMILIAR
    )


def test_a_large_field_is_held_to_the_same_limit_as_a_slides_tile():
    small, tile, large = log_tissue_area(np.zeros((side, side, 3)) for side in (70, 140, 210))
    assert small < tile == large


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
