import shutil

import numpy as np
import pytest
from PIL import Image

from tests.synthetic import draw_tissue
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.models import Model
from urolens.training.nuclei import network
from urolens.training.nuclei.data import read_outlined
from urolens.training.nuclei.evaluate import evaluate
from urolens.training.nuclei.train import train
from urolens.training.options import TrainingOptions


@pytest.fixture
def table(tmp_path):
    rgb = draw_tissue((96, 80), 0.5)
    Image.fromarray(rgb).save(tmp_path / "a.png")
    Image.fromarray((rgb[..., 0] < 140).astype(np.uint16)).save(tmp_path / "a.ids.png")
    shutil.copy(tmp_path / "a.png", tmp_path / "b.png")
    path = tmp_path / "labels.csv"
    rows = ["file,instances,um_per_px,split", "a.png,a.ids.png,0.5,", "b.png,a.ids.png,0.5,report"]
    path.write_text("\n".join(rows))
    return path


def test_training_writes_a_model_that_agrees_with_keras(table, tmp_path, monkeypatch):
    networks, build = [], network.build_network
    target = "urolens.training.nuclei.train.build_network"
    monkeypatch.setattr(target, lambda: networks.append(build()) or networks[-1])
    train(table, tmp_path / "model", TrainingOptions("Tiny", "1", recipe="smoke"))

    model, batch = Model.open(tmp_path / "model"), draw_tissue((112, 48), 0.5)[None]
    maps = model.encoders["segmenter"](batch)["maps"]
    expected = networks[-1](batch.astype(np.float32)).numpy()
    assert np.abs(maps - expected).max() < 0.1 * np.abs(expected).max()
    assert np.corrcoef(maps.ravel(), expected.ravel())[0, 1] > 0.995
    assert model.card.task == "nuclei"
    assert evaluate(model, table).tables == model.evaluation.tables


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label\na.png,G3", "instances"),
        ("file,instances,um_per_px\na.png,a.png,0.5", "one channel"),
        ("file,instances,um_per_px\na.png,absent.png,0.5", "line 2"),
        ("file,instances,split\na.png,a.ids.png,later", "develop or report"),
    ],
)
def test_a_bad_table_names_its_cause(table, text, cause):
    table.write_text(text)
    with pytest.raises(UnreadableError, match=cause):
        read_outlined(table)


def test_a_table_as_a_spreadsheet_saves_it(table):
    rows = ["Our nuclei", "File;Instances;Class;µm/px;Split", "a.png;a.ids.png;breast;0,5;Test"]
    table.write_text("\r\n".join(rows), encoding="utf-8-sig")
    (outlined,) = read_outlined(table)
    assert (outlined.um_per_px, outlined.is_report) == (0.5, True)
