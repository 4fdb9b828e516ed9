import numpy as np
import pytest

from tests.synthetic import draw_tissue
from urolens.pipeline.models import Model
from urolens.training.options import TrainingOptions
from urolens.training.pen import evaluate, train
from urolens.training.pen.scenes import Scenes
from urolens.training.quality.sources import Source

SOURCES = [Source(stain, stain, [draw_tissue((200, 200), stain=stain)]) for stain in ("H&E", "IHC")]


def test_scenes_are_seeded_and_some_are_clean():
    (rgb, cover), (again, _) = (Scenes(SOURCES, seed=1).batch(60) for _ in range(2))
    assert (rgb == again).all()
    assert cover.shape == (60, 24, 24, 1)
    assert 0.2 < np.mean(cover.max(axis=(1, 2, 3)) == 0) < 0.6


def test_training_writes_a_model_that_reads_any_size(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "learned_sources", lambda _: SOURCES)
    monkeypatch.setattr(evaluate, "held_out_sources", lambda _: SOURCES[:1])
    monkeypatch.setattr(evaluate, "further_labs", lambda _: [])
    train.train(tmp_path, tmp_path / "model", TrainingOptions("Tiny", "1"), steps=10)
    model = Model.open(tmp_path / "model", "pen")
    logits = model.encoders["pen"](draw_tissue((72, 40), 3)[None])["logits"]
    assert logits.shape == (1, 20, 36, 1)
    assert model.evaluation.tables[0].rows[-1] == ["All", 1, 0, pytest.approx(0)]
