"""The colour that the networks read, the anatomy network, and the measures of its maps."""

import cv2
import numpy as np
import pytest

from tests.synthetic import draw_tissue
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.models import Model
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.anatomy import gland_measures
from urolens.pipeline.prostate.colour import standardise, tissue_shares
from urolens.training.anatomy.evaluate import dice_table
from urolens.training.anatomy.lessons import Lesson
from urolens.training.anatomy.network import FEATURE_COUNT
from urolens.training.anatomy.train import export_encoder, fit_anatomy
from urolens.training.augment import expose, fade


@pytest.mark.parametrize("change", [lambda rgb: expose(rgb, 0.6), lambda rgb: fade(rgb, 0.25)])
def test_glass_and_colour_are_judged_against_the_fields_own_white(change):
    rgb = draw_tissue((160, 160))
    rgb[:80] = 243
    shares = tissue_shares(change(rgb))
    assert shares[:20].max() == 0
    assert shares[20:].mean() == pytest.approx(tissue_shares(rgb)[20:].mean(), abs=0.1)
    assert np.abs(standardise(change(rgb)) - standardise(rgb).astype(int))[80:].mean() < 8


def test_a_gland_and_a_sheet_of_the_same_area_measure_differently():
    gland, sheet = np.zeros((2, 2, 56, 56), np.uint8)
    cv2.circle(gland[0], (28, 28), 10, 255, 4)
    cv2.circle(gland[1], (28, 28), 7, 255, -1)
    cv2.circle(sheet[0], (28, 28), 10, 255, -1)
    by_gland, by_sheet = (gland_measures(one).mean(axis=(0, 1)) for one in (gland, sheet))
    far_from_lumen = 11
    assert by_gland[far_from_lumen] == 0
    assert by_sheet[far_from_lumen] == pytest.approx(sheet[0].mean() / 255)


def test_the_network_trains_and_exports_as_an_encoder(tmp_path):
    maps, features = np.zeros((128, 128, 2), np.uint8), np.zeros((16, 16, FEATURE_COUNT), "f")
    network = fit_anatomy([Lesson(draw_tissue((128, 128)), maps, features, "")], 8, 0, tmp_path)
    found = export_encoder(network, tmp_path, [])(standardise(draw_tissue((96, 64)))[None])
    assert (found["cells"].shape, found["anatomy"].shape) == ((1, 4, 6, 128), (1, 2, 16, 24))
    assert found["anatomy"].mean() < 64


def test_the_shipped_network_finds_the_glands_of_a_lab_that_it_never_saw(real_data):
    outlined = find_examples([real_data / "rings"], PROSTATE.classes)
    table = dice_table(Model.shipped("anatomy").encoders["anatomy"], outlined)
    as_scanned, *distorted = (dice for _, dice, _ in table.rows)
    assert as_scanned >= 0.9
    assert min(distorted) >= 0.88
