import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax

from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.fusion import Fusion
from urolens.training.prostate.calibration import calibrate
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.sampling import CLASS_SHARES
from urolens.training.prostate.splits import Split
from urolens.training.prostate.study import Trial

FUSION = Fusion(reader_weight=1, ensemble_weight=0.5, learned=[1, 1, 1, 0])


@given(arrays(float, (3, 4), elements=st.floats(-500, 500)), st.integers(0, 3))
def test_any_two_opinions_fuse_into_probabilities_of_the_learned_classes(logits, vote):
    for probabilities in FUSION(logits, np.eye(4)[[vote] * 3]), FUSION.reader_alone(logits):
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        assert not probabilities[:, 3].any()


def test_the_ensemble_breaks_a_tie_but_cannot_veto():
    logits = np.array([[0.0, 3, 3, 0], [0, 8, 0, 0]])
    assert FUSION(logits, np.eye(4)[[2, 2]]).argmax(axis=1).tolist() == [2, 1]


def labelled_rows(count=4000):
    """Rows, and the logits that truly give their labels."""
    rng, every = np.random.default_rng(0), np.arange(count)
    logits = rng.normal(0, 1.5, (count, 4)) + np.log(CLASS_SHARES)
    labels = rng.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    return Rows(every, labels, every.astype(str), np.full(count, "lab"), PROSTATE.classes), logits


def trial_of(rows, logits):
    useless = np.random.default_rng(1).dirichlet([1] * 4, len(rows))
    return Trial(Split(rows, rows), None, None, None, logits[rows], useless, None)


def test_calibration_tames_an_overconfident_reader_and_ignores_a_useless_ensemble():
    (rows, logits), every = labelled_rows(), np.arange(4000)

    fusion, threshold = calibrate([trial_of(every, 2 * logits)], rows, Split(every, every[:0]))

    assert fusion.reader_weight == pytest.approx(0.5, abs=0.08)
    assert fusion.ensemble_weight < 0.08
    assert 0.05 < threshold < 0.3


def test_calibration_uses_no_row_that_will_be_judged_and_no_row_twice():
    (rows, logits), (early, late) = labelled_rows(), np.arange(4000).reshape(2, -1)
    trials = [trial_of(early, logits), trial_of(late, -logits), trial_of(early, -logits)]
    judged = Split(early, late)
    assert calibrate(trials, rows, judged) == calibrate(trials[:1], rows, judged)
