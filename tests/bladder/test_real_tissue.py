"""The shipped model on real keratin stains, against model-made labels."""

import numpy as np
import pytest

from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER
from urolens.training.bladder.data import labelled_patches
from urolens.training.bladder.evaluate import ALL_DISTORTIONS, distortion_table


def analysed(path):
    with open_slide(path) as slide:
        return analyse(slide, BLADDER, load_grader(BLADDER))


def test_held_out_patches_keep_their_label_under_distortions(real_data):
    examples = find_examples([real_data / "keratin/labels.csv"], BLADDER.classes)
    patches = labelled_patches(one for one in examples if one.split == "report")
    table = distortion_table(load_grader(BLADDER), patches, "report")
    rows = {name: dict(zip(table.columns[1:], shares, strict=True)) for name, *shares in table.rows}
    assert rows["As scanned"]["Agreement"] >= 0.95
    assert rows[ALL_DISTORTIONS]["Agreement"] >= 0.8
    assert rows[ALL_DISTORTIONS]["Confident and wrong"] <= 0.02


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("03a-warm-cast", "non-tumour"),
        ("05a-snapshot-outline", "non-tumour"),
        ("06a-red-pen", "non-tumour"),
    ],
)
def test_spoilt_patches_read_as_their_originals(real_data, name, label):
    assert analysed(real_data / f"faults/{name}.jpg").summary.label == label


def test_faded_single_cells_are_found_or_their_faint_stain_is_named(real_data):
    summary = analysed(real_data / "faults/04a-faded.jpg").summary
    assert summary.label == "infiltrative" or "faint" in " ".join(summary.reasons)


def test_smudged_fat_beside_a_lymph_node_is_no_budding_tumour(real_data):
    result = analysed(real_data / "keratin/slides/lymph-node-ck-dab.tiff")
    layout, readings = result.fields.layout, result.fields.readings
    corners_um = layout.cells * layout.field_um
    tumour_um = corners_um[readings.probabilities.argmax(axis=1) > 0]
    x_um, y_um = np.vstack([tumour_um, readings.landmarks_um]).T
    assert not ((x_um > 5500) & ((x_um < 7000) | (y_um > 3500))).any()
    assert 0 < result.summary.hot_spot.count < 15
