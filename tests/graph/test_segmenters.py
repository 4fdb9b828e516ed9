import cv2
import numpy as np
import pytest
from skimage.color import rgb2lab
from skimage.segmentation import watershed

from tests.synthetic import draw_tissue
from urolens.pipeline.models import Model
from urolens.pipeline.nuclei import segmentation as learned
from urolens.pipeline.nuclei import stains
from urolens.pipeline.nuclei.segmentation import (
    label_image,
    labels_from_maps,
    locate_nuclei,
    open_segmenter,
    outline_nuclei,
)
from urolens.pipeline.nuclei.stains import measure_stain
from urolens.pipeline.nuclei.watershed import fill_holes, flood, watershed_nuclei
from urolens.training.nuclei.data import Source, batches, read_outlined, target_maps
from urolens.training.nuclei.evaluate import aggregated_jaccard

MODEL = Model.shipped("nuclei")
CENTRES_PX = [(20, 20), (60, 24), (73, 24), (100, 30), (30, 70), (80, 75)]
"""The second and third nuclei touch."""


@pytest.fixture(scope="module", params=["watershed", "learned"])
def segmenter(request):
    return open_segmenter(request.param, MODEL)


def six_nuclei():
    instances = np.zeros((96, 128), np.uint8)
    for nucleus, centre in enumerate(CENTRES_PX, start=1):
        cv2.circle(instances, centre, 7, nucleus, -1)
    rgb = np.where(instances[..., None], (80, 45, 125), (225, 160, 200)).astype(np.uint8)
    return cv2.GaussianBlur(rgb, (0, 0), 0.8), instances.astype(np.int32)


def test_glass_does_not_change_the_stain_profile():
    tissue = draw_tissue((128, 128), 0.5)
    with_glass = measure_stain([tissue, np.full((300, 300, 3), 245, np.uint8)])
    assert with_glass.mean == pytest.approx(measure_stain([tissue]).mean)


def test_only_the_standard_form_reaches_the_reference():
    profile = measure_stain([draw_tissue((128, 128), 0.5)])
    reached = {
        form: profile.shares @ rgb2lab(stains.normalised_palette(profile, form))
        for form in ("standard", "modified")
    }
    assert reached["standard"] == pytest.approx(stains.REFERENCE_MEAN, abs=1.5)
    assert reached["modified"] == pytest.approx((profile.mean + stains.REFERENCE_MEAN) / 2, abs=2)


@pytest.mark.parametrize("matrix", stains.STAIN_VECTORS)
def test_deconvolution_recovers_mixed_stains(matrix):
    amounts = np.array([[0.9, 0.1], [0.2, 0.7]])
    colours = np.exp(-amounts @ np.array(stains.STAIN_VECTORS[matrix]))
    assert stains.deconvolve(colours, matrix) == pytest.approx(amounts, abs=1e-5)


def test_flooding_agrees_with_scikit_image():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(120, 150)), (0, 0), 4)
    relief = np.clip(noise / noise.max() * 255, 0, 255).astype(np.uint8)
    peaks = (relief == cv2.dilate(relief, np.ones((7, 7)))) & (relief > 0)
    markers = cv2.connectedComponents(peaks.view(np.uint8))[1]
    expected = watershed(255 - relief, markers, mask=relief > 0)
    assert np.mean(flood(relief, markers) == expected) > 0.995


def test_only_small_enclosed_holes_are_filled():
    mask = np.ones((9, 9), np.uint8)
    mask[0, 4] = mask[2, 2] = mask[4:7, 4:7] = 0
    expected = mask.copy()
    expected[2, 2] = 1
    fill_holes(mask, max_px2=8)
    assert mask.tolist() == expected.tolist()


@pytest.mark.parametrize("um_per_px", [0.25, 0.5, 1.0])
def test_touching_nuclei_are_parted_and_placed_at_any_scale(segmenter, um_per_px):
    zoom = 0.5 / um_per_px
    rgb = cv2.resize(six_nuclei()[0], None, fx=zoom, fy=zoom)
    labels = label_image(rgb, um_per_px, segmenter)
    centres_um, areas_um2 = locate_nuclei(labels, um_per_px)
    assert labels.shape == rgb.shape[:2]
    expected = (np.array(sorted(CENTRES_PX)) + 0.5) / 2
    assert np.array(sorted(centres_um.tolist())) == pytest.approx(expected, abs=0.8)
    assert areas_um2 == pytest.approx(np.full(6, 37), rel=0.35)


@pytest.mark.parametrize("colour", [(255, 255, 255), (238, 236, 240), (225, 160, 200)])
@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (101, 67)])
def test_glass_and_even_washes_have_no_nuclei(segmenter, colour, shape):
    noisy = np.random.default_rng(0).normal(colour, 2, (*shape, 3)).clip(0, 255).astype(np.uint8)
    labels = label_image(noisy, 0.5, segmenter)
    assert labels.shape == shape
    assert not labels.any()


def test_a_tile_has_the_nuclei_of_its_slide():
    slide = draw_tissue((400, 400), 0.5)
    profile = measure_stain([slide])
    whole, tile = watershed_nuclei(slide, profile), watershed_nuclei(slide[:200, :200], profile)
    assert aggregated_jaccard(whole[:160, :160], tile[:160, :160]) == 1


def test_the_networks_tiles_leave_no_seam(monkeypatch):
    rgb, network = draw_tissue((333, 290), 0.5), open_segmenter("learned", MODEL)
    whole = label_image(rgb, 0.5, network)
    monkeypatch.setattr(learned, "TILE_PX", 128)
    assert whole.max() > 20
    assert aggregated_jaccard(whole, label_image(rgb, 0.5, network)) > 0.98


def test_augmented_targets_decode_to_whole_nuclei():
    rgb, instances = six_nuclei()
    _, targets = next(batches([Source(rgb, target_maps(instances))], size=8, seed=0))
    for maps in targets:
        covered = maps[..., 0].sum() * 4
        maps[..., 0] = 10 * (maps[..., 0] - 0.5)
        labels = labels_from_maps(maps)
        assert 1 <= labels.max() <= 6
        assert (labels > 0).sum() == pytest.approx(covered, rel=0.15)


def test_outlines_surround_their_centres():
    instances = six_nuclei()[1]
    middles = [(one.min(0) + one.max(0)) / 2 for one in outline_nuclei(instances).polygons_um]
    assert np.array(middles) == pytest.approx(locate_nuclei(instances)[0], abs=0.5)


def test_aji_on_a_case_worked_by_hand():
    truth = np.array([[1, 1, 1, 1, 0, 2, 2, 0, 0, 3]])
    guess = np.array([[5, 5, 5, 7, 7, 0, 0, 0, 9, 9]])
    # 1 takes 5 (3 of 4), 2 is missed (2), 3 takes 9 (1 of 2), and 7 is left over (2).
    assert aggregated_jaccard(truth, guess) == pytest.approx((3 + 1) / (4 + 2 + 2 + 2))
    assert aggregated_jaccard(truth, truth) == 1
    assert aggregated_jaccard(truth, 0 * guess) == 0


@pytest.mark.parametrize(("method", "floor"), [("watershed", 0.40), ("learned", 0.55)])
def test_aji_on_the_report_images(real_data, method, floor):
    segmenter = open_segmenter(method, MODEL, thorough=True)
    images = [one for one in read_outlined(real_data / "nuclei/labels.csv") if one.is_report]
    scores = [
        aggregated_jaccard(one.instances, label_image(one.rgb, one.um_per_px, segmenter))
        for one in images
    ]
    assert np.mean(scores) > floor
