import cv2
import numpy as np
import pytest
import skimage.data

from tests.synthetic import GLASS, draw_tissue
from urolens.pipeline.errors import RefusedError, WrongStainError
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.quality import check_image, is_blurred

HE = draw_tissue()
IHC = resample(skimage.data.immunohistochemistry(), 0.5, 1)
BLANK = np.full_like(HE, GLASS)
SLIVER = np.concatenate([HE[:12], BLANK[12:]])


def refusal(samples, stain):
    try:
        check_image(samples, 1, stain)
    except RefusedError as error:
        return error
    return None


@pytest.mark.parametrize(("rgb", "stain"), [(HE, "H&E"), (IHC, "IHC")])
@pytest.mark.parametrize(
    "change",
    [
        lambda rgb: rgb,
        lambda rgb: rgb[:85, :100],
        lambda rgb: 255 * (rgb / 255) ** 0.6,
        lambda rgb: 255 * (rgb / 255) ** 2,
        lambda rgb: rgb * (1, 0.97, 0.9),
        lambda rgb: np.concatenate([rgb[:70], BLANK[70:]]),
    ],
    ids=["plain", "small", "faded", "dense", "yellow", "edge"],
)
def test_good_tissue_passes(rgb, stain, change):
    assert refusal([change(rgb).astype(np.uint8)], stain) is None


@pytest.mark.parametrize(
    ("rgb", "stain", "organ"), [(HE, "IHC", "prostate"), (IHC, "H&E", "bladder")]
)
def test_the_wrong_stain_offers_the_other_organ(rgb, stain, organ):
    error = refusal([rgb], stain)
    assert isinstance(error, WrongStainError)
    assert error.suggested_organ == organ


@pytest.mark.parametrize("stain", ["H&E", "IHC"])
@pytest.mark.parametrize(
    ("rgb", "cause"),
    [
        (BLANK, "blank glass"),
        (BLANK - 50, "blank glass"),
        (HE[:8, :8], "too small"),
        (SLIVER, "too little tissue"),
        (HE[..., [1, 1, 1]], "grey scale"),
        (((HE[..., :1] < 120) * (0, 40, 220)).astype(np.uint8), "fluorescence"),
        (cv2.GaussianBlur(HE, (0, 0), 3), "out of focus"),
        (cv2.GaussianBlur(IHC, (0, 0), 8), "out of focus"),
        (skimage.data.astronaut(), "photograph"),
        (skimage.data.chelsea(), "photograph"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_images_are_refused_with_their_cause(rgb, cause, stain):
    assert cause in str(refusal([rgb], stain))


def test_a_slide_may_have_some_poor_tiles():
    assert refusal([BLANK, SLIVER, cv2.GaussianBlur(HE, (0, 0), 4), HE, HE], "H&E") is None


@pytest.mark.parametrize("um_per_px", [0.5, 1, 1.3, 2])
def test_blur_is_judged_alike_at_any_scale_and_enlarging_is_no_blur(um_per_px):
    assert not is_blurred(resample(HE, 1, um_per_px), um_per_px)
    assert is_blurred(resample(cv2.GaussianBlur(HE, (0, 0), 2.5), 1, um_per_px), um_per_px)


def test_red_chromogen_and_a_counterstain_alone_are_ihc(real_data):
    paths = sorted((real_data / "keratin/patches").iterdir())[::4]
    for path in paths:
        with open_slide(path, 0.5) as slide:
            assert refusal([slide.whole(1)], "IHC") is None
    assert len(paths) > 20
