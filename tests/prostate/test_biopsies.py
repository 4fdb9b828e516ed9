import numpy as np

from urolens.pipeline.fields import Readings, State
from urolens.pipeline.organs import PROSTATE
from urolens.training.prostate import biopsies
from urolens.training.prostate.rows import Rows


def test_a_perfect_model_gets_each_biopsy_that_its_patches_can_make_right(monkeypatch):
    monkeypatch.setattr(biopsies, "TUMOUR_FIELDS", (60, 120))
    monkeypatch.setattr(biopsies, "SECONDARY_SHARES", (0.15, 0.35))
    labels, rng = np.arange(30) % 3, np.random.default_rng(0)
    rows = Rows(labels, labels, np.arange(30).astype(str), np.full(30, "lab"), PROSTATE.classes)
    readings = Readings.blank(30, 4, "slide", State.GRADED)
    readings.probabilities[:] = np.eye(4)[labels]
    summarise = biopsies._summariser(readings)

    assert list(biopsies._group_shares(rows, summarise, 5, rng)) == [1, 1, 1, 1, None]
    assert biopsies._focus_shares(rows, summarise, 3, rng) == [1, 1, 1, 1]
