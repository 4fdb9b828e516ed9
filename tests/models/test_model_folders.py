import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.changed_models import changed_model
from tests.commands import analyse as run_analyse
from tests.commands import urolens
from tests.synthetic import draw_tissue
from urolens.catalogue import load_grader, open_model
from urolens.pipeline import models
from urolens.pipeline.analysis import analyse, score_features
from urolens.pipeline.errors import ModelError
from urolens.pipeline.examination import Examination
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER, ORGANS, PROSTATE
from urolens.pipeline.runtime import Network

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture
def patch(tmp_path):
    Image.fromarray(draw_tissue((448, 448))).save(tmp_path / "patch.png")
    return tmp_path / "patch.png"


@pytest.fixture
def old(tmp_path):
    zipfile.ZipFile(FORMAT_1 / "data-folder.zip").extractall(tmp_path / "old")
    return tmp_path / "old"


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def test_models_of_different_geometry_work_side_by_side(tmp_path, patch):
    folders = [
        changed_model("prostate", tmp_path / "small", um_per_px=1, field_px=112),
        changed_model("prostate", tmp_path / "coarse", um_per_px=2, field_px=224),
    ]
    graders = [load_grader(PROSTATE, folder) for folder in folders]
    with open_slide(patch, 1) as slide:
        grids = [analyse(slide, PROSTATE, one).fields.layout.grid for one in graders]
    assert grids == [(4, 4), (1, 1)]
    assert graders[0].features_key != graders[1].features_key
    for first, second in zip(*(one.model.encoders.values() for one in graders), strict=True):
        assert first.network is second.network


def test_a_head_scores_features_with_no_network(patch, monkeypatch):
    grader = load_grader(PROSTATE)
    with open_slide(patch, 1) as slide:
        expected = analyse(slide, PROSTATE, grader).summary
        examination = Examination(slide, PROSTATE, grader)
        encoded = examination.encode(range(len(examination.layout)))
    monkeypatch.delattr(Network, "__call__")
    assert score_features(grader, examination.layout, encoded).summary == expected


def test_another_head_is_another_model_on_the_same_features(tmp_path):
    head = models.Model.shipped("bladder").head | {"temperature": np.array(2.0)}
    other = load_grader(BLADDER, changed_model("bladder", tmp_path, head=head))
    assert other.features_key == load_grader(BLADDER).features_key
    assert other.model.fingerprint != open_model("bladder").fingerprint


@pytest.mark.parametrize("pattern", ["*.onnx", "head.npz", "model.json", "card.json"])
def test_a_half_copied_model_is_named_and_the_image_is_not_blamed(tmp_path, patch, pattern):
    folder = changed_model("prostate", tmp_path / "models" / "ours")
    cut_short(damaged := next(folder.rglob(pattern)))
    done = urolens("analyse", "prostate", patch, "--mpp=1", "--model", folder, "--out", tmp_path)
    assert done.returncode == 1
    assert "model cannot be used" in done.stderr
    assert damaged.stem in done.stderr
    doctor = urolens("doctor", "--data-dir", tmp_path)
    assert doctor.returncode == 1
    assert "ours: The model cannot be used" in doctor.stdout


def test_a_model_from_a_later_release_says_so(tmp_path):
    card = changed_model("bladder", tmp_path) / "card.json"
    card.write_text(json.dumps(json.loads(card.read_bytes()) | {"format_version": 99}))
    with pytest.raises(ModelError, match="later release"):
        open_model("bladder", tmp_path)


def test_an_upgraded_model_gives_its_old_results_under_its_old_name(old):
    items = json.loads((FORMAT_1 / "records.json").read_bytes())["Item"]
    patches = [item for item in items if item["geometry"]["kind"] == "patch"]
    assert {item["organ_key"] for item in patches} == set(ORGANS)
    for item in patches:
        organ, then = ORGANS[item["organ_key"]], item["original"]
        grader = load_grader(organ, old / "models" / item["model_folder"])
        path = old / "items" / item["id"] / item["source"]
        with open_slide(path, item["geometry"]["scale"]["um_per_px"]) as slide:
            now = analyse(slide, organ, grader).summary
        assert (now.status, now.label) == ("graded", then["label"])  # As 0.2.0 gives.
        # The 8-bit segmenter's last digits differ between processors.
        assert now.probabilities == pytest.approx(then["probabilities"], abs=0.01)
        assert grader.model.title == item["model"]["title"]


def test_the_command_line_upgrades_a_model(old, patch, tmp_path):
    folder = old / "models" / "prostate-1"
    _, (row,) = run_analyse("prostate", patch, "--mpp=1", "--model", folder, out=tmp_path / "out")
    assert row["label"]
    assert models.Model.open(folder).card.format_version == 2


@pytest.mark.parametrize("failing", ["head.npz", "model.json"])
def test_an_upgrade_that_cannot_write_loses_nothing_and_still_opens(old, monkeypatch, failing):
    folder, write = old / "models" / "prostate-1", models._write
    before = {path: path.read_bytes() for path in folder.iterdir()}

    def on_a_full_disk(path, content):
        if path == folder / failing:
            raise OSError(28, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patched:
        patched.setattr(models, "_write", on_a_full_disk)
        stand_in = open_model("prostate", folder)
        stand_in.verify()
    assert all(path.read_bytes() == content for path, content in before.items())
    assert open_model("prostate", folder).manifest == stand_in.manifest


@pytest.mark.parametrize("name", ["reader.onnx", "grader.json", "novelty.npz", "ensemble.json"])
def test_a_damaged_old_model_is_named_and_not_upgraded(old, name):
    folder = old / "models" / "prostate-1"
    cut_short(folder / name)
    with pytest.raises(ModelError, match=name):
        open_model("prostate", folder)
    assert not (folder / "model.json").exists()
