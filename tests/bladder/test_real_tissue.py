"""The shipped model on real keratin stains, against model-made labels."""

import pytest

from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER
from urolens.training.bladder.data import labelled_patches
from urolens.training.bladder.evaluate import ALL_DISTORTIONS, distortion_table


def summary_of(path):
    with open_slide(path) as slide:
        return analyse(slide, BLADDER, load_grader(BLADDER)).summary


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
        ("04a-faded", "infiltrative"),
        ("05a-snapshot-outline", "non-tumour"),
        ("06a-red-pen", "non-tumour"),
    ],
)
def test_spoilt_patches_read_as_their_originals(real_data, name, label):
    assert summary_of(real_data / f"faults/{name}.jpg").label == label


def test_smudged_fat_beside_a_lymph_node_is_no_budding_tumour(real_data):
    summary = summary_of(real_data / "keratin/slides/lymph-node-ck-dab.tiff")
    assert summary.areas_mm2["mild"] + summary.areas_mm2["infiltrative"] < 1
    assert summary.hot_spot.count < 10
