import csv

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from tests.synthetic import draw_tissue
from urolens.cli.nuclei import nuclei
from urolens.pipeline.errors import UroLensError


def run(*arguments):
    app = typer.Typer()
    app.command()(nuclei)
    return CliRunner().invoke(app, list(map(str, arguments)))


def save(path, size_px=(301, 222)):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(draw_tissue(size_px, 0.25)).save(path)
    return path


def rows_in(out):
    with (out / "features.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("method", ["watershed", "learned"])
def test_ids_have_16_bits_and_the_inputs_size(tmp_path, method):
    out = tmp_path / "out"
    result = run(save(tmp_path / "a.jpg"), "--out", out, "--mpp", 0.25, "--method", method)
    ids, (row,) = np.asarray(Image.open(out / "a.png")), rows_in(out)
    assert result.exit_code == 0
    assert (ids.dtype, ids.shape) == (np.uint16, (222, 301))
    assert int(row["nuclei"]) == len(np.unique(ids)) - 1 > 0
    assert float(row["clusters"]) >= 1


def test_a_bad_input_fails_the_run_but_not_the_others(tmp_path):
    (tmp_path / "empty.png").touch()
    inputs = tmp_path / "empty.png", tmp_path / "absent.png", save(tmp_path / "good.png")
    assert run(*inputs, "--out", tmp_path / "out", "--mpp", 0.25).exit_code == 1
    assert [row["status"] for row in rows_in(tmp_path / "out")] == ["error", "error", "measured"]


@pytest.mark.parametrize(
    ("scale", "size_px", "cause"),
    [
        ([], (64, 64), "pixel size"),
        (["--mpp", 8], (64, 64), "made out"),
        (["--mpp", 2], (2100, 2100), "too large"),
    ],
)
def test_refusals_name_their_cause(tmp_path, scale, size_px, cause):
    Image.new("RGB", size_px, "pink").save(tmp_path / "a.png")
    assert run(tmp_path / "a.png", "--out", tmp_path / "out", *scale).exit_code == 1
    assert cause in rows_in(tmp_path / "out")[0]["reason"]


def test_inputs_with_one_stem_keep_their_own_outputs(tmp_path):
    names = ["one/a.png", "two/A.jpg", "two/a-2.png"]
    inputs = [save(tmp_path / name, (100 + index, 100)) for index, name in enumerate(names)]
    out = tmp_path / "out"
    run(*inputs, "--out", out, "--mpp", 0.25)
    assert [row["labels"] for row in rows_in(out)] == ["a.png", "A-3.png", "a-2.png"]
    assert [Image.open(out / row["labels"]).width for row in rows_in(out)] == [100, 101, 102]


def test_an_input_is_never_overwritten(tmp_path):
    image = save(tmp_path / "a.png")
    before = image.read_bytes()
    assert isinstance(run(image, "--out", tmp_path, "--mpp", 0.25).exception, UroLensError)
    assert image.read_bytes() == before
