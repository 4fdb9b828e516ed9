import numpy as np
import pytest

from urolens.pipeline.density import optical_density, transmitted
from urolens.training.augment import H_AND_E, relight, remix, rescan, restain, through_jpeg

LEVELS = np.random.default_rng(0).integers(256, size=(16, 24, 3), dtype=np.uint8)


def test_density_goes_there_and_back():
    assert np.abs(transmitted(optical_density(LEVELS)).astype(int) - LEVELS).max() <= 1


@pytest.mark.parametrize("change", [restain, relight])
def test_strength_runs_from_no_change(change):
    def changed_by(strength):
        changed = change(LEVELS, np.random.default_rng(0), strength=strength)
        return np.abs(changed.astype(int) - LEVELS).mean()

    assert changed_by(0) <= 1 < changed_by(1)


def test_a_gain_touches_its_own_stain_alone():
    pure = H_AND_E[None].astype(np.float32)
    assert remix(pure, H_AND_E, np.array([2, 1, 1])) == pytest.approx(pure * [[2], [1]], abs=1e-5)


def test_jpeg_keeps_the_order_of_colours():
    red = np.full((16, 16, 3), (200, 60, 20), np.uint8)
    assert np.abs(through_jpeg(red[:, ::-1], 75).astype(int) - red).max() <= 3


def test_rescanning_keeps_shape_and_type():
    for seed in range(12):
        changed = rescan(LEVELS, np.random.default_rng(seed))
        assert (changed.shape, changed.dtype) == (LEVELS.shape, np.uint8)
