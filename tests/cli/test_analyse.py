import json
import os
import shutil
import signal
import subprocess
from functools import partial

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image

from tests.changed_models import changed_model
from tests.commands import analyse, finished_count, read_rows, urolens
from tests.server import UROLENS, wait_for
from tests.synthetic import draw_tissue, write_sparse_slide
from urolens.pipeline.device import find_device
from urolens.pipeline.models import SHIPPED_MODELS
from urolens.pipeline.organs import BLADDER


@pytest.fixture
def patch(tmp_path, keratin):
    Image.fromarray(keratin).save(tmp_path / "patch.png")
    return tmp_path / "patch.png"


def test_each_bad_input_names_its_cause_and_the_rest_go_on(tmp_path, patch):
    (tmp_path / "empty.png").touch()
    (tmp_path / "short.png").write_bytes(patch.read_bytes()[:5000])
    (tmp_path / "=words.png").write_text("words")
    Image.new("RGB", (512, 512), (244, 243, 245)).save(tmp_path / "glass.png")
    causes = {
        "empty.png": ("error", "empty"),
        "short.png": ("error", "cut short"),
        "=words.png": ("error", "not an image"),
        "missing.png": ("error", "No such file"),
        "glass.png": ("refused", "glass"),
    }
    status, rows = analyse("bladder", *causes, patch, "--mpp=0.5", out=tmp_path / "o", cwd=tmp_path)
    assert status == 1
    for row, (expected, cause) in zip(rows, causes.values(), strict=False):
        assert (row["status"], row["label"]) == (expected, "")
        assert cause in row["reason"]
    assert rows[2]["file"] == "'=words.png"
    assert rows[-1]["label"] in BLADDER.classes
    assert sum(float(rows[-1][f"p_{key}"]) for key in BLADDER.classes) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "scale"), (["--mpp=8"], "too coarse"), (["--mpp=0.1"], "too little")],
)
def test_the_scale_is_never_guessed_and_must_suit(tmp_path, patch, options, cause):
    status, (row,) = analyse("bladder", patch, *options, out=tmp_path / "out")
    assert (status, row["status"]) == (1, "refused")
    assert cause in row["reason"]


def test_a_slides_results_lie_where_its_tissue_is_and_are_keyed_on_content_and_model(
    tmp_path, keratin
):
    slide, out = tmp_path / "slide.tiff", tmp_path / "out"
    write_sparse_slide(slide, keratin, 0.5, (8192, 4096), [(2048, 1024, 4096, 2048)])

    def details(*options):
        return out / analyse("bladder", slide, *options, out=out)[1][0]["details"]

    first = details()
    features = json.loads((first / "tiles.geojson").read_text())["features"]
    tiles = [
        f["geometry"]["coordinates"] for f in features if f["properties"]["objectType"] == "tile"
    ]
    corners = np.reshape(tiles, (-1, 2))
    assert (*corners.min(axis=0), *corners.max(axis=0)) == (2048, 1024, 4096, 2048)
    assert len(read_rows(first / "tiles.csv")) == len(tiles) == 8
    assert Image.open(first / "overview.png").width > 1000

    written = (first / "summary.json").stat().st_mtime_ns
    assert (details() / "summary.json").stat().st_mtime_ns == written
    model = changed_model("bladder", tmp_path / "model", settings={"temperature": 2})
    assert details("--model", model) != first
    write_sparse_slide(slide, keratin, 0.5, (8192, 4096), [(0, 0, 1024, 1024)])
    assert len(read_rows(details() / "tiles.csv")) == 4


def test_a_gpu_that_is_asked_for_and_absent_is_an_error(tmp_path, patch):
    environment = {**os.environ, "UROLENS_DEVICE": "cuda", "CUDA_VISIBLE_DEVICES": ""}
    done = urolens("analyse", "bladder", patch, "--mpp=0.5", "--out", tmp_path, env=environment)
    assert done.returncode == 1
    assert "GPU, which cannot be used" in done.stderr


def test_doctor_reports_device_models_and_data_folder(tmp_path):
    (tmp_path / "models/half").mkdir(parents=True)
    done = urolens("doctor", "--data-dir", tmp_path)
    assert done.returncode == 0
    for expected in (
        find_device().why_not_cuda,
        "OpenSlide",
        "prostate:",
        "half is not",
        "0 cases",
    ):
        assert expected in done.stdout


def test_an_interrupted_run_stops_at_once_and_the_next_carries_on(tmp_path, patch, keratin):
    write_sparse_slide(tmp_path / "large.tiff", keratin, 0.5, (200_000, 200_000))
    out = tmp_path / "out"
    # Two files are taken up at a time, so the slide starts once a patch is done.
    inputs = [patch, shutil.copy(patch, tmp_path / "twin.png"), tmp_path / "large.tiff"]
    command = [UROLENS, "analyse", "bladder", *inputs, "--mpp=0.5", f"--out={out}"]
    # A test run that was started in the background ignores Ctrl+C, and would pass that on.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as run:
        wait_for(lambda: finished_count(out))
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate(timeout=60)[1]
    assert finished_count(out) == 1
    assert analyse("bladder", patch, "--mpp=0.5", out=out)[1][0]["status"] == "graded"


def test_grading_never_loads_a_model_folders_pickle(tmp_path):
    model = shutil.copytree(SHIPPED_MODELS / "prostate", tmp_path / "model")
    (model / "ensemble.joblib").write_bytes(b"from another release")
    Image.fromarray(draw_tissue()).save(tmp_path / "patch.png")
    _, (row,) = analyse(
        "prostate", tmp_path / "patch.png", "--mpp=1", "--model", model, out=tmp_path
    )
    assert row["label"]


def test_no_run_takes_another_s_rows(tmp_path, patch):
    out, twin = tmp_path / "out", shutil.copy(patch, tmp_path / "twin.png")
    first = analyse("bladder", patch, "--mpp=0.5", out=out)[1]
    with FileLock(out / ".lock"):
        meanwhile = urolens("analyse", "bladder", twin, "--mpp=0.5", "--out", out)
    assert (meanwhile.returncode, read_rows(out / "results.csv")) == (1, first)
    assert "Another run" in meanwhile.stderr
    with (out / ".finished.jsonl").open("ab") as log:
        log.write(b'\n["cut sh')
    for _ in range(2):
        assert analyse("bladder", twin, "--mpp=0.5", out=out)[1][0]["file"] == str(twin)
    assert [read_rows(path) for path in out.glob("results.earlier-*.csv")] == [first]
