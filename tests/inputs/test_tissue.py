import numpy as np
import pytest

from tests.synthetic import GLASS, draw_tissue
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.tissue import tissue_mask

INKS = [(30, 60, 160), (120, 150, 220), (40, 130, 90), (150, 205, 180), (220, 40, 60), (50, 48, 52)]


@pytest.fixture(scope="module", params=["H&E", "IHC"])
def section(request):
    """2 mm of glass at 4 µm/px, with tissue in its top left quarter."""
    rgb = np.full((512, 512, 3), GLASS, np.uint8)
    rgb[:256, :256] = resample(draw_tissue((512, 512), 2, stain=request.param), 2, 4)
    return rgb


def shares(rgb, um_per_px):
    """How much of the tissue is found, and how much of the rest."""
    mask = tissue_mask(resample(rgb, 4, um_per_px), um_per_px)
    half = len(mask) // 2
    inside = mask[:half, :half].sum()
    return inside / half**2, (mask.sum() - inside) / (3 * half**2)


@pytest.mark.parametrize("um_per_px", [2, 8, 16, 32])
@pytest.mark.parametrize("lamp", [(1, 1, 1), (0.8, 0.8, 0.8), (1, 0.96, 0.86), (0.93, 0.9, 1)])
def test_tissue_on_glass_of_any_shade(section, um_per_px, lamp):
    found, spilt = shares((section * lamp).astype(np.uint8), um_per_px)
    assert found > 0.95
    assert spilt < 0.02


@pytest.mark.parametrize("um_per_px", [8, 16])
@pytest.mark.parametrize("colour", [*INKS, (0, 0, 0), (255, 255, 255)])
def test_ink_and_borders_are_left_out(section, colour, um_per_px):
    marked = section.copy()
    streaks = np.random.default_rng(0).normal(1, 0.01, (128, 512, 1))
    marked[340:468] = (colour * streaks).clip(0, 255)
    found, spilt = shares(marked, um_per_px)
    assert found > 0.95
    assert spilt < 0.03


def test_a_patch_that_is_all_tissue_or_all_glass(tissue):
    glass = np.random.default_rng(0).normal(225, 3, tissue.shape).astype(np.uint8)
    assert tissue_mask(tissue, 0.5).mean() > 0.98
    assert not tissue_mask(glass, 0.5).any()


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (101, 57)])
def test_the_mask_has_the_images_size(shape):
    assert tissue_mask(np.full((*shape, 3), 200, np.uint8), 0.5).shape == shape


@pytest.mark.parametrize("um_per_px", [8, 16])
def test_a_real_biopsy_against_its_published_mask(um_per_px, real_data):
    with open_slide(real_data / "files/prostate-4+3.tiff") as slide:
        mask = tissue_mask(slide.whole(um_per_px), um_per_px)
    with open_slide(real_data / "files/prostate-4+3.mask.tiff") as labels:
        step = um_per_px * labels.um_per_px / slide.um_per_px
        truth = labels.read((0, 0), mask.shape[::-1], step)[..., 0]
    # Its label 1, stroma, takes in a rim of glass. Higher labels are glands.
    assert mask[truth > 1].mean() > 0.99
    assert (truth[mask] > 0).mean() > 0.95
