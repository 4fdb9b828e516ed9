import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from urolens.pipeline.metrics import ACCURACY, QUADRATIC_KAPPA, TUMOUR_AUC, Predictions, score
from urolens.pipeline.organs import BLADDER, PROSTATE

PAPER_CONFUSION = [[762, 0, 1], [0, 1329, 141], [5, 287, 470]]


def scores_of(classes, labels, probabilities, groups=None):
    groups = ["one"] * len(labels) if groups is None else groups
    predictions = Predictions(classes, labels, probabilities, groups)
    return score(predictions, title="", method="", role="report")


@pytest.fixture(scope="module")
def paper():
    labels, guesses = np.divmod(np.repeat(np.arange(9), np.ravel(PAPER_CONFUSION)), 3)
    return scores_of(BLADDER.classes, labels, np.eye(3)[guesses])


def row(rates):
    return [rates.sensitivity, rates.specificity, rates.f1, rates.accuracy]


def test_the_bladder_papers_table_1_follows_from_its_confusion_matrix(paper):
    assert paper.confusion == PAPER_CONFUSION
    published = [
        [0.9987, 0.9978, 0.9961, 0.9980],
        [0.9041, 0.8118, 0.8613, 0.8571],
        [0.6168, 0.9364, 0.6841, 0.8551],
    ]
    np.testing.assert_allclose([row(rates) for rates in paper.per_class], published, atol=1e-4)


def test_the_bladder_papers_table_2_follows_too(paper):
    assert row(paper.micro) == pytest.approx([0.8551, 0.9275, 0.8551, 0.9034], abs=1e-4)
    assert row(paper.macro) == pytest.approx([0.8399, 0.9153, 0.8472, 0.9034], abs=1e-4)
    assert paper.macro.hard_auc == pytest.approx(0.8776, abs=1e-4)
    assert paper.overall[ACCURACY].value == pytest.approx(0.8551, abs=1e-4)


@given(st.integers(0, 1000))
def test_kappa_and_auc_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    labels, probabilities = np.arange(40) % 4, random.dirichlet(np.ones(4), 40).round(1)
    overall = scores_of(PROSTATE.classes, labels, probabilities).overall
    kappa = cohen_kappa_score(labels, probabilities.argmax(axis=1), weights="quadratic")
    assert overall[QUADRATIC_KAPPA].value == pytest.approx(kappa)
    assert overall[TUMOUR_AUC].value == pytest.approx(
        roc_auc_score(labels > 0, -probabilities[:, 0])
    )


def test_an_interval_needs_enough_groups():
    labels = np.arange(120) % 3
    probabilities = np.random.default_rng(0).dirichlet(np.ones(3), 120)

    def accuracy(group_count):
        groups = [str(index % group_count) for index in range(120)]
        return scores_of(BLADDER.classes, labels, probabilities, groups).overall[ACCURACY]

    assert accuracy(2).interval is None
    assert accuracy(20).interval[0] < accuracy(20).value < accuracy(20).interval[1]


def test_a_class_without_labels_has_no_sensitivity():
    scores = scores_of(BLADDER.classes, np.array([0, 1]), np.eye(3)[[0, 2]])
    assert scores.per_class[2].sensitivity is None
    assert scores.macro.sensitivity == 0.5
