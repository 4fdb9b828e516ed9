import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image

from tests import spoiling
from tests.spoiling import LAMPS, LINES, PENS
from tests.synthetic import GLASS, draw_tissue
from urolens.pipeline.fields import Artefact
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.quality.artefacts import find_artefacts
from urolens.pipeline.quality.framing import field_diameter_px

REAL_PATCHES = {
    "keratin/patches": 0.5,
    "tcga": 0.39,
    "gleason/zurich": 0.23,
    "gleason/panda": 0.95,
    "nuclei/monuseg": 0.5,
}
UNDER_RED_PEN = "tcga/TCGA-FC-7961-01Z-00-DX1.jpg"


@pytest.fixture(scope="module", params=["H&E", "IHC"])
def patch(request):
    """At 1 µm/px, with lumens."""
    rgb = draw_tissue((320, 320), 1, stain=request.param)
    for centre in (60, 70), (250, 60), (90, 260), (240, 250):
        cv2.circle(rgb, centre, 26, GLASS, -1)
    return rgb


@pytest.fixture(scope="module", params=["H&E", "IHC"])
def biopsy(request):
    """At 12 µm/px: a straight core with smooth edges, which has the shape of a stroke."""
    rgb = np.full((300, 300, 3), GLASS, np.uint8)
    rgb[20:280, 30:90] = resample(draw_tissue((240, 1040), 3, stain=request.param), 3, 12)
    return rgb


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


def assert_covers(artefacts, kind, where, *, spill=0.12):
    assert (artefacts.covered[where] == kind).mean() > 0.95
    assert (artefacts.covered[~where] > 0).mean() < spill


def test_a_clean_image_keeps_every_pixel(patch, biopsy):
    assert find_artefacts(patch, 1).remove(patch) is patch
    assert find_artefacts(biopsy, 12).remove(biopsy) is biopsy


@pytest.mark.parametrize("fall_off", [0, 0.4])
@pytest.mark.parametrize("lamp", LAMPS.values(), ids=LAMPS)
def test_cast_and_shading_are_undone(patch, lamp, fall_off):
    spoilt = spoiling.in_light(patch, lamp, fall_off=fall_off)
    artefacts = find_artefacts(spoilt, 1)
    assert not artefacts.covered.any()
    assert difference(artefacts.remove(spoilt), patch) < 6


def test_a_window_is_corrected_as_its_part_of_the_whole(patch):
    spoilt, _ = spoiling.with_pen(spoiling.in_light(patch, fall_off=0.4), PENS["green"])
    artefacts = find_artefacts(spoilt, 1)
    part = artefacts.remove(spoilt[80:240, 160:], (0.5, 0.25, 1, 0.75))
    assert difference(part, artefacts.remove(spoilt)[80:240, 160:]) < 0.01


def test_dab_from_edge_to_edge_is_no_warm_cast():
    amount = draw_tissue((200, 200), 1)[..., 1:2] / 255
    rgb = (GLASS * np.exp(-(2 - 2 * amount) * np.array([0.33, 0.56, 0.76]))).astype(np.uint8)
    assert find_artefacts(rgb, 1).illumination.is_clean


@pytest.mark.parametrize("strength", [0.6, 1.2])
@pytest.mark.parametrize("colour", PENS.values(), ids=PENS)
def test_pen_over_tissue(patch, colour, strength):
    spoilt, inked = spoiling.with_pen(patch, colour, strength=strength)
    assert_covers(find_artefacts(spoilt, 1), Artefact.PEN, inked)


@pytest.mark.parametrize("colour", ["red", "blue", "green", "purple", "orange"])
@pytest.mark.parametrize(
    "mark",
    [
        {"path": [(0.5, 0.5), (0.5, 0.5)], "width": 0.35},
        {"path": [(-0.1, 0.3), (0.3, -0.1)], "width": 0.45},
        {"width": 0.08},
    ],
    ids=["dot", "corner", "thin"],
)
def test_pen_of_other_shapes(patch, colour, mark):
    spoilt, inked = spoiling.with_pen(patch, PENS[colour], **mark)
    assert_covers(find_artefacts(spoilt, 1), Artefact.PEN, inked)


@pytest.mark.parametrize("colour", PENS.values(), ids=PENS)
def test_pen_on_the_glass_beside_a_core(biopsy, colour):
    path = [(0.7, 0.1), (0.8, 0.5), (0.7, 0.9)]
    spoilt, inked = spoiling.with_pen(biopsy, colour, width=0.15, path=path)
    artefacts = find_artefacts(spoilt, 12)
    assert_covers(artefacts, Artefact.PEN, inked)
    assert not artefacts.covered[:, :120].any()


@pytest.mark.parametrize("colour", LINES.values(), ids=LINES)
def test_a_drawn_outline_is_filled_in_from_its_sides(patch, colour):
    spoilt, drawn = spoiling.with_outline(patch, colour)
    artefacts = find_artefacts(spoilt, 1)
    assert_covers(artefacts, Artefact.LINE, drawn)
    assert difference(artefacts.remove(spoilt)[drawn], patch[drawn]) < 35


def test_a_viewers_panels(patch):
    spoilt, covered = spoiling.in_window(patch, theme=50)
    assert_covers(find_artefacts(spoilt, 1), Artefact.PANEL, covered)


@pytest.mark.parametrize("diameter", [0.7, 1.0, 1.25])
def test_an_eyepieces_surround_and_the_width_of_its_field(patch, diameter):
    spoilt, dark = spoiling.through_eyepiece(patch, diameter=diameter)
    assert_covers(find_artefacts(spoilt, 1), Artefact.SURROUND, dark)
    assert field_diameter_px(spoilt) == pytest.approx(diameter * 320, rel=0.02)
    assert field_diameter_px(patch) is None


def test_no_dark_rim_is_left_where_the_field_touches_the_edge(patch):
    spoilt, _ = spoiling.through_eyepiece(np.full_like(patch, 230), diameter=0.995)
    assert find_artefacts(spoilt, 1).remove(spoilt).min() > 220


@pytest.mark.parametrize("dark", [(55, 38, 22), (80, 80, 85)])
def test_a_surround_that_stray_light_has_greyed(patch, dark):
    spoilt, outside = spoiling.through_eyepiece(patch, dark=dark)
    assert (find_artefacts(spoilt, 1).covered[outside] > 0).mean() > 0.99
    assert field_diameter_px(spoilt) == pytest.approx(0.95 * 320, rel=0.02)


@pytest.mark.parametrize(("folder", "um_per_px"), REAL_PATCHES.items())
def test_real_stain_is_never_masked(real_data, folder, um_per_px):
    """Red chromogen, DAB, blood and dense nuclei are all among these."""
    paths = sorted(set((real_data / folder).rglob("*.jp*g")) - {real_data / UNDER_RED_PEN})
    for path in paths[:: 1 + len(paths) // 30]:
        artefacts = find_artefacts(resample(np.array(Image.open(path)), um_per_px, 1), 1)
        assert artefacts.illumination.is_clean, path.name
        assert (artefacts.covered > 0).mean() < 0.001, path.name


def test_real_pen_from_edge_to_edge(real_data):
    artefacts = find_artefacts(np.array(Image.open(real_data / UNDER_RED_PEN)), 0.39)
    assert (artefacts.covered == Artefact.PEN).mean() > 0.95


@pytest.mark.parametrize(
    "name", ["keratin/slides/lymph-node-ck-dab.tiff", "files/prostate-4+3.tiff"]
)
def test_real_slides_keep_every_pixel(real_data, name):
    with open_slide(real_data / name) as slide:
        overview = slide.whole(14)
    assert find_artefacts(overview, 14).remove(overview) is overview


def test_a_spindle_nucleus_and_a_stained_membrane_are_no_drawing():
    rgb = draw_tissue((400, 400), 0.4)
    cv2.line(rgb, (100, 100), (160, 120), (25, 10, 40), 4, cv2.LINE_AA)
    assert not find_artefacts(rgb, 0.4).covers_any
    assert not find_artefacts(skimage.data.immunohistochemistry(), 0.5).covers_any
