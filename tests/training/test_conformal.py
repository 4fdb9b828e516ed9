import numpy as np
import pytest

from urolens.pipeline.conformal import conformal_threshold, prediction_set


def calibrated_predictions(count, seed):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet([0.4] * 4, count)
    return probabilities, rng.multinomial(1, probabilities).argmax(axis=1)


@pytest.mark.parametrize("coverage", [0.8, 0.95])
def test_sets_cover_new_rows_as_promised(coverage):
    threshold = conformal_threshold(*calibrated_predictions(3000, 0), coverage=coverage)
    rows = zip(*calibrated_predictions(3000, 1), strict=True)
    covered = [label in prediction_set(row, threshold) for row, label in rows]
    assert np.mean(covered) == pytest.approx(coverage, abs=0.025)


def test_labels_may_lack_classes():
    of_label = np.linspace(0, 1, 1000)
    probabilities = np.column_stack([1 - of_label, 0 * of_label, of_label])
    assert conformal_threshold(probabilities, np.full(1000, 2)) == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize("count", [1, 5, 10])
def test_too_few_rows_rule_nothing_out(count):
    assert conformal_threshold(*calibrated_predictions(count, 0)) == 0


def test_a_set_is_ordered_and_never_empty():
    assert prediction_set(np.array([0.3, 0.1, 0.6]), 0.2) == [2, 0]
    assert prediction_set(np.array([0.3, 0.3, 0.4]), 0.5) == [2]


def test_the_threshold_is_the_finite_sample_quantile():
    of_label = np.arange(1, 100) / 100
    probabilities = np.column_stack([of_label, 1 - of_label])
    assert conformal_threshold(probabilities, np.zeros(99, int), coverage=0.75) == 0.25
