import numpy as np
import onnx
import pytest

from tests.commands import urolens
from urolens.encoders import conversion
from urolens.encoders.added import find_encoder
from urolens.encoders.graphs import Normalisation
from urolens.pipeline.errors import UroLensError

COLOURS = Normalisation((0.7, 0.5, 0.6), (0.2, 0.3, 0.1))
POOLED = "p = AveragePool <kernel_shape = [8, 8], strides = [8, 8]> (x) "
MAP = "(float[n, 3, 32, 32] x) => (float[n, 3, 4, 4] cells) {" + POOLED + "cells = Identity(p)}"
TOKENS = (
    "(float[n, 3, 32, 32] x) => (float[n, 19, 3] y) <int64[3] flat = {0, 3, 16}, "
    "int64[6] summaries = {0, 3, 0, 0, 0, 0}> {" + POOLED + "r = Reshape(p, flat) "
    "t = Transpose <perm = [0, 2, 1]> (r) y = Pad(t, summaries)}"
)
CHANNELS_LAST = (
    "(float[n, h, w, 3] i) => (float[n, a, b, 3] y) {x = Transpose <perm = [0, 3, 1, 2]> (i) "
    + POOLED
    + "y = Transpose <perm = [0, 2, 3, 1]> (p)}"
)


def file_of(folder, text):
    header = '<ir_version: 8, opset_import: ["" : 17]> g '
    onnx.save(onnx.parser.parse_model(header + text), path := folder / "blocks.onnx")
    return str(path)


def convert(file, normalisation=COLOURS):
    return conversion.convert(file, name="a", side_px=32, normalisation=normalisation)


@pytest.mark.parametrize("text", [MAP, TOKENS, CHANNELS_LAST], ids=["map", "tokens", "last"])
def test_each_cell_lies_on_its_own_pixels_normalised(tmp_path, text):
    blocks = np.random.default_rng(0).integers(256, size=(2, 4, 4, 3), dtype=np.uint8)
    cells = convert(file_of(tmp_path, text)).encoder(blocks.repeat(8, 1).repeat(8, 2))["cells"]
    np.testing.assert_allclose(cells, (blocks / 255 - COLOURS.mean) / COLOURS.std, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "normalisation", "message"),
    [
        (MAP, None, "Give --mean and --std"),
        (MAP.replace("[n,", "[1,"), COLOURS, "fixed number of images"),
        (MAP.replace("32", "39"), COLOURS, "fails on 32 px images"),
        ("(float[n, 3] x) => (float[n, 3] y) {y = Relu(x)}", COLOURS, "colour images"),
        ("(float[n, 3, 32, 32] x) => (float[n, 3072] y) {y = Flatten(x)}", COLOURS, "no map"),
        (
            "(uint8[n, 32, 32, 3] x) => (float[n, 32, 32, 3] y) {y = Cast <to = 1> (x)}",
            COLOURS,
            "bytes",
        ),
    ],
    ids=["no colours", "fixed batch", "other size", "no image", "no map", "normalised twice"],
)
def test_an_unsuitable_graph_is_refused_with_the_cause(tmp_path, text, normalisation, message):
    with pytest.raises(UroLensError, match=message):
        convert(file_of(tmp_path, text), normalisation)


def test_a_graph_whose_fields_sway_one_another_fails_the_check(tmp_path):
    centred = "m = ReduceMean <axes = [0]> (p) cells = Sub(p, m)"
    with pytest.raises(UroLensError, match="differs from its source"):
        convert(file_of(tmp_path, MAP.replace("cells = Identity(p)", centred)))


def test_encoders_are_added_listed_and_removed_by_name(tmp_path):
    def run(*arguments):
        done = urolens("encoder", *arguments, "--data-dir", tmp_path / "data")
        return done.returncode, done.stdout + done.stderr

    add = ["add", file_of(tmp_path, MAP), "--mean", *COLOURS.mean, "--std", *COLOURS.std]
    status, said = run(*add, "--terms=CC0")
    assert (status, "4 × 4 cells of 3 features" in said) == (0, True)
    assert find_encoder("blocks", tmp_path / "data/encoders").manifest.side_px == 32
    assert "already named blocks" in run(*add)[1]
    assert run("list")[1].startswith("blocks: 32 px at 7 µm/px")
    assert "Those added are: blocks" in run("remove", "other")[1]
    assert run("remove", "blocks")[0] == 0
    assert not list((tmp_path / "data/encoders").iterdir())
