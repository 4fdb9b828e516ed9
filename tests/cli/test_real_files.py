"""The shipped models on real tissue, through the command line."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.commands import analyse, read_rows, urolens
from tests.synthetic import write_slide
from urolens.catalogue import open_model


@pytest.fixture(scope="module")
def biopsy(tmp_path_factory, real_data):
    """The row and the summary of a real 4+3 biopsy."""
    out = tmp_path_factory.mktemp("biopsy")
    _, (row,) = analyse("prostate", real_data / "files/prostate-4+3.tiff", out=out)
    return row, json.loads((out / row["details"] / "summary.json").read_text("utf-8"))


def test_the_real_4_plus_3_biopsy_is_carcinoma_and_never_graded_as_another_score(biopsy):
    row, summary = biopsy
    assert row["carcinoma"] == "likely"
    assert summary["cores"]
    if row["label"] != "4+3":
        assert row["status"] == "uncertain"
        assert "4+3" in row["reason"]


@pytest.mark.xfail(
    strict=True, reason="Its pattern 3 lies in two foci that are too unsure to count"
)
def test_the_real_4_plus_3_biopsy_is_scored_as_such(biopsy):
    assert biopsy[0]["label"] == "4+3"


def test_a_slide_of_held_out_benign_patches_is_benign(tmp_path, real_data):
    held_out = open_model("prostate").card.recipe["held_out_groups"]
    rows = [row for row in read_rows(real_data / "gleason/labels.csv") if row["group"] in held_out]
    patches = [np.array(Image.open(real_data / "gleason" / row["file"])) for row in rows]
    assert len(patches) >= 40
    strips = np.array(patches[: len(patches) // 4 * 4]).reshape(4, -1, 256, 256, 3)
    write_slide(tmp_path / "benign.tiff", np.vstack([np.hstack(strip) for strip in strips]), 0.95)
    _, (row,) = analyse("prostate", tmp_path / "benign.tiff", out=tmp_path)
    assert row["label"] == "benign"


@pytest.mark.parametrize("organ", ["bladder", "prostate"])
def test_files_that_cannot_be_graded_are_not(tmp_path, real_data, organ):
    names = ["skin-he.svs", "overview-only.dcm", "72-dpi.tiff", "no-scale.jpeg"]
    _, rows = analyse(organ, *(real_data / "files" / name for name in names), out=tmp_path)
    assert rows[0]["status"] in ("refused", "uncertain")
    for row, cause in zip(rows[1:], ["too coarse", "scale", "scale"], strict=True):
        assert (row["status"], cause in row["reason"]) == ("refused", True)


def test_bladder_colon_and_stomach_are_not_graded_as_prostate(tmp_path, real_data):
    rows = read_rows(real_data / "nuclei/labels.csv")
    files = [real_data / "nuclei" / row["file"] for row in rows if row["split"] == "report"]
    _, results = analyse("prostate", *files, "--mpp=0.5", out=tmp_path)
    assert len(results) == 6
    assert all(row["status"] in ("refused", "uncertain") for row in results)


def test_evaluate_repeats_the_bladder_agreement(tmp_path, real_data):
    out = tmp_path / "evaluation.json"
    done = urolens("evaluate", "bladder", real_data / "keratin", "--split=report", "--out", out)
    assert "Accuracy" in done.stdout
    assert json.loads(out.read_text("utf-8"))["scores"][0]["overall"]["Accuracy"]["value"] >= 0.95


@pytest.mark.parametrize(("organ", "folder"), [("bladder", "keratin"), ("prostate", "tcga")])
def test_evaluate_claims_nothing_of_the_past_of_a_users_table(tmp_path, real_data, organ, folder):
    lines = [
        f"{real_data / folder / row['file']},{row['label']},{row['um_per_px']}"
        for row in read_rows(real_data / folder / "labels.csv")[:2]
    ]
    (tmp_path / "own.csv").write_text("\n".join(["file,label,um_per_px", *lines]), "utf-8")
    urolens("evaluate", organ, tmp_path / "own.csv", "--out", tmp_path / "out.json")
    evaluation = json.loads((tmp_path / "out.json").read_text("utf-8"))
    assert {one["role"] for one in evaluation["scores"] + evaluation["tables"]} == {"given"}
