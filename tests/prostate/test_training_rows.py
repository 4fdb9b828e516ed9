import numpy as np
import pytest

from tests.synthetic import draw_tissue
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.fitting import CARCINOMA
from urolens.training.prostate.head import answer_weights, lab_priors
from urolens.training.prostate.rows import Rows, group_folds, leave_labs_out
from urolens.training.prostate.views import varied_crop


def rows_of(*slides):
    """Each slide is (lab, name, label, patch count)."""
    *columns, counts = zip(*slides, strict=True)
    sources, groups, labels = (np.repeat(column, counts) for column in columns)
    return Rows(labels, labels, groups, sources, PROSTATE.classes), np.arange(len(labels))


def test_folds_test_every_row_once_and_never_split_a_slide():
    rows, every = rows_of(*(("lab", f"slide {n}", n % 3, 1 + n) for n in range(12)))
    folds = group_folds(rows, every, 3, seed=0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(every)
    for fold in folds:
        assert not set(rows.groups[fold.train]) & set(rows.groups[fold.test])


def test_one_slide_a_class_is_too_few():
    with pytest.raises(UroLensError, match="Too few patients or slides"):
        group_folds(*rows_of(("lab", "a", 0, 9), ("lab", "b", 1, 9)), 3, seed=0)


def test_labs_that_share_no_patient_are_left_out_smallest_first():
    rows, every = rows_of(
        ("one class", "a", 1, 2),
        ("shared patient", "b", 0, 2),
        ("shared patient", "e", 1, 2),
        ("small", "c", 0, 5),
        ("small", "c", 2, 5),
        ("sharing", "d", 0, 30),
        ("sharing", "e", 1, 30),
        ("large", "f", 0, 40),
        ("large", "g", 1, 40),
    )
    splits = leave_labs_out(rows, every)
    assert [set(rows.sources[split.test]) for split in splits] == [
        {"one class"},
        {"small"},
        {"large"},
    ]
    assert all(len(split.train) + len(split.test) == len(every) for split in splits)


def test_a_huge_slide_does_not_drown_the_others():
    rows, _ = rows_of(("lab", "huge", 1, 400), ("lab", "small", 1, 4), ("lab", "benign", 0, 40))
    weights = answer_weights(CARCINOMA, rows)
    huge, small, benign = (weights[rows.groups == one].sum() for one in ("huge", "small", "benign"))
    assert huge / small < 20
    assert benign == pytest.approx(huge + small)


def test_a_lab_without_benign_patches_is_expected_to_show_cancer():
    rows, _ = rows_of(("mixed", "a", 0, 50), ("mixed", "b", 1, 50), ("cancer only", "c", 1, 50))
    mixed, cancer_only = lab_priors(CARCINOMA, rows, answer_weights(CARCINOMA, rows))[[0, -1]]
    assert mixed[0] > 0 > cancer_only[0]
    assert cancer_only[1] > 0 > mixed[1]

    one_lab = rows.take(rows.sources == "mixed")
    priors = lab_priors(CARCINOMA, one_lab, answer_weights(CARCINOMA, one_lab))
    np.testing.assert_allclose(priors, 0, atol=1e-6)


@pytest.mark.parametrize(
    "rgb", [draw_tissue((150, 90)), draw_tissue((20, 20)), np.full((64, 64, 3), 255, np.uint8)]
)
def test_crops_repeat_with_their_seed_even_from_tiny_or_blank_patches(rgb):
    def crops(seed):
        rng = np.random.default_rng(seed)
        return b"".join(varied_crop(rgb, rng).tobytes() for _ in range(32))

    assert crops(0) == crops(0) != crops(1)
