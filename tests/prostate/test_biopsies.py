import numpy as np

from urolens.pipeline.organs import PROSTATE
from urolens.training.prostate import biopsies
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.settings import FUSED, Setting


def test_a_perfect_reader_gets_each_biopsy_that_its_patches_can_make_right(monkeypatch):
    monkeypatch.setattr(biopsies, "BIOPSIES_PER_SCORE", 10)
    monkeypatch.setattr(biopsies, "TUMOUR_FIELDS", (60, 120))
    monkeypatch.setattr(biopsies, "SECONDARY_SHARES", (0.15, 0.35))
    labels = np.arange(30) % 3
    rows = Rows(labels, labels, np.arange(30).astype(str), np.full(30, "lab"), PROSTATE.classes)
    sure = np.eye(4)[labels]
    setting = Setting("", "", "development", rows, {FUSED: sure}, sure > 0, labels < 0)

    table = biopsies.biopsy_table(setting, seed=0)

    assert [row[0] for row in table.rows] == ["Benign", "3+3", "3+4", "4+3", "4+4"]
    np.testing.assert_array_equal([row[1:7] for row in table.rows], np.eye(5, 6))
    assert all(row[7:] == [1, 0] for row in table.rows)
