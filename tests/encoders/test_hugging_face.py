"""PyTorch stays in a worker, as other tests load TensorFlow into this process."""

import json

import numpy as np
import pytest

from tests.encoders.tiny import write_folder
from urolens.encoders.conversion import convert
from urolens.isolation import Worker
from urolens.pipeline.errors import UroLensError


@pytest.fixture(scope="module")
def worker():
    one = Worker(environment={"HF_HUB_OFFLINE": "1"})
    yield one
    one.stop()


@pytest.mark.parametrize(
    ("family", "settings", "side_px", "cells"),
    [("vit", {}, None, 4), ("dinov2_with_registers", {"use_swiglu_ffn": True}, 96, 6)],
)
def test_a_folder_becomes_an_encoder_with_its_terms(
    worker, tmp_path, family, settings, side_px, cells
):
    folder = worker.call(write_folder, tmp_path / "private", family, **settings)
    made = worker.call(convert, folder, name="ours", side_px=side_px)
    assert made.difference < 0.005
    assert made.encoder.manifest.credit[0].terms == "lab-only"
    fields = np.zeros((5, 16 * cells, 16 * cells, 3), np.uint8)
    assert made.encoder(fields)["cells"].shape == (5, cells, cells, 32)
    for path in (str(tmp_path), "site-packages"):
        assert path.encode() not in made.encoder.graph + made.encoder.manifest_json


@pytest.mark.parametrize(
    ("changes", "removed", "message"),
    [
        ({"num_hidden_layers": 2}, "", "lacks 16 of its weights"),
        ({"model_type": "bert"}, "", "says bert"),
        ({"hidden_size": 8192, "num_hidden_layers": 4}, "", "over 1,000 million"),
        ({}, "preprocessor_config.json", "--mean"),
        ({}, "model.safetensors", "weights could not be loaded"),
        ({}, "config.json", "config.json is missing"),
    ],
)
def test_a_folder_that_would_give_wrong_features_is_refused(
    worker, tmp_path, changes, removed, message
):
    folder = worker.call(write_folder, tmp_path, "vit")
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    if removed:
        (tmp_path / removed).unlink()
    with pytest.raises(UroLensError, match=message):
        worker.call(convert, folder, name="ours")


def test_a_name_that_cannot_be_fetched_says_what_to_do(worker):
    with pytest.raises(UroLensError, match="hf auth login"):
        worker.call(convert, "our-lab/not-cached", name="ours")
