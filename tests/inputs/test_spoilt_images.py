"""From a spoilt file to its layout and its words."""

import cv2
import numpy as np
import pytest
from PIL import Image

from tests import spoiling
from tests.spoiling import LAMPS, PENS
from tests.synthetic import GLASS, draw_tissue, write_slide
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.examination import Examination
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.masked import MASKED_KEY
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.overlays import draw_overlay, legend
from urolens.pipeline.quality.illumination import GLASS_LEVEL
from urolens.pipeline.review import Review, apply_review

PATCH = draw_tissue((224, 224))
for centre in (40, 40), (180, 190):
    cv2.circle(PATCH, centre, 26, GLASS, -1)


@pytest.fixture(scope="module")
def biopsy():
    """One core of 0.5 by 2 mm, at 2 µm/px."""
    rgb = np.full((1232, 1008, 3), GLASS, np.uint8)
    rgb[112:1112, 112:362] = draw_tissue((250, 1000), 2)
    return rgb


@pytest.fixture
def examine(tmp_path):
    slides = []

    def examined(rgb, um_per_px=1, layout=None):
        path = tmp_path / f"{len(slides)}.tif"
        if um_per_px == 1:
            Image.fromarray(rgb).save(path)
        else:
            write_slide(path, rgb, um_per_px, compression=None)
        slides.append(open_slide(path, um_per_px))
        return Examination(slides[-1], PROSTATE, load_grader(PROSTATE), layout)

    yield examined
    for slide in slides:
        slide.close()


def result_of(examination):
    return analyse(examination.slide, PROSTATE, examination.grader)


def test_a_clean_patch_reaches_the_model_as_it_is(examine):
    examination = examine(PATCH)
    assert (examination.pixels(0) == PATCH).all()
    assert (examination.layout.covered, examination.layout.is_relit) == (None, False)


def test_a_cast_is_corrected_and_named(examine):
    examination = examine(spoiling.in_light(PATCH, LAMPS["warm"]))
    assert np.abs(examination.pixels(0).astype(int) - PATCH).mean() < 7
    assert "Light" in result_of(examination).summary.facts


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda rgb: spoiling.through_eyepiece(rgb, diameter=0.85), "black surround"),
        (lambda rgb: spoiling.with_pen(rgb, PENS["green"]), "under pen"),
        (lambda rgb: spoiling.with_outline(rgb, (255, 255, 0)), "Drawn lines"),
    ],
)
def test_the_rest_is_read_and_the_mask_is_shown(examine, spoil, words):
    rgb, covered = spoil(PATCH)
    result = result_of(examine(rgb))
    assert result.summary.has_opinion
    assert words in " ".join(result.summary.not_assessed)
    overlay = draw_overlay(apply_review(PROSTATE, result.fields, Review()), "unassessed")
    shown = cv2.resize(overlay[..., 3], covered.shape[::-1]) > 0
    assert shown[covered].mean() > 0.9
    assert shown[~covered].mean() < 0.25
    assert MASKED_KEY in legend(PROSTATE, "unassessed")


@pytest.mark.parametrize("um_per_px", [1, 2], ids=["patch", "slide"])
def test_the_prostate_model_sees_tissue_where_the_evidence_has_glass(examine, biopsy, um_per_px):
    whole, path = (draw_tissue((224, 224)), biopsy)[um_per_px - 1], [(0, 0.5), (1, 0.5)]
    examination = examine(
        spoiling.with_pen(whole, PENS["green"], width=0.1, path=path)[0], um_per_px
    )
    (x, y), field_um = np.multiply(whole.shape[1::-1], (0.25, 0.5)), examination.layout.field_um
    cell = np.array([x, y - 60 * (um_per_px - 1)]) * um_per_px // field_um
    (index,) = np.flatnonzero((examination.layout.cells == cell).all(axis=1))
    blank, mirrored = (examination.pixels(index, mirrored=one) for one in (False, True))
    is_masked = (blank == GLASS_LEVEL).all(axis=2)
    assert is_masked.mean() > 0.05
    assert mirrored[is_masked].mean() == pytest.approx(mirrored[~is_masked].mean(), abs=10)


def test_real_carcinoma_through_a_narrow_eyepiece_stays_carcinoma(examine, real_data):
    rgb = np.array(Image.open(real_data / "gleason/zurich/G3/im66.jpg").reduce(4))
    summary = result_of(examine(spoiling.through_eyepiece(rgb, diameter=0.7)[0])).summary
    assert summary.carcinoma_probability > 0.5


def test_nothing_is_cleared_when_pen_hides_much_of_it(examine):
    summary = result_of(examine(spoiling.with_pen(PATCH, PENS["blue"], width=0.45)[0])).summary
    assert summary.status == "uncertain"
    assert summary.carcinoma != "unlikely"
    assert any("Pen hides" in reason for reason in summary.reasons)


def test_a_refusal_names_what_covers_the_image(examine):
    blurred, _ = spoiling.through_eyepiece(cv2.GaussianBlur(PATCH, (0, 0), 4), diameter=0.85)
    with pytest.raises(RefusedError, match=r"out of focus.*black surround"):
        examine(blurred)


@pytest.mark.parametrize("colour", ["red", "purple", "black"])
def test_ink_on_the_glass_is_no_core(examine, biopsy, colour):
    path = [(0.7, 0.1), (0.8, 0.5), (0.7, 0.9)]
    inked, _ = spoiling.with_pen(biopsy, PENS[colour], width=0.2, path=path)
    clean, layout = (examine(rgb, 2).layout for rgb in (biopsy, inked))
    assert (layout.cells == clean.cells).all()
    assert layout.tissue_mm2.sum() == pytest.approx(clean.tissue_mm2.sum(), rel=0.02)


@pytest.mark.parametrize("width", [0.1, 0.2])
def test_a_stroke_across_a_core_leaves_one_core(examine, biopsy, width):
    inked, _ = spoiling.with_pen(biopsy, PENS["green"], width=width, path=[(0, 0.5), (1, 0.5)])
    layout = examine(inked, 2).layout
    assert set(layout.fragments) == {1}
    assert layout.tissue_mm2.sum() == pytest.approx(0.5 * (1.95 - 2 * width), rel=0.1)


def test_a_resumed_slide_is_corrected_as_it_was(examine, biopsy):
    warm = spoiling.in_light(biopsy, LAMPS["warm"])
    first = examine(warm, 2)
    resumed = examine(warm, 2, first.layout)
    assert (resumed.pixels(4) == first.pixels(4)).all()
    assert np.abs(first.pixels(4).astype(int) - examine(biopsy, 2).pixels(4)).mean() < 3
