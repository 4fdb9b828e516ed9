"""The whole path on a small lab's data: one source, and no pattern 5."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.synthetic import draw_tissue
from urolens.catalogue import load_grader, open_model
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.organs import PROSTATE
from urolens.training.options import TrainingOptions
from urolens.training.prostate import views
from urolens.training.prostate.card import UNGROUPED
from urolens.training.prostate.evaluate import evaluate
from urolens.training.prostate.train import train
from urolens.training.stability import read_patch

OPTIONS = TrainingOptions("own", "1", recipe="quick")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("patches"), []
    for number in range(24):
        label, path = number % 3, folder / f"{number}.png"
        Image.fromarray(draw_tissue((112, 112), 0.7 + 0.3 * label, seed=number)).save(path)
        made.append(Example(path, 1.0, PROSTATE.classes[label], f"patient Smith {number // 3}"))
    return made


@pytest.fixture(scope="module")
def folder(examples, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "own"
    train(examples, out, OPTIONS)
    return out


def test_a_class_without_examples_is_never_named_and_the_card_says_so(folder):
    grader = load_grader(PROSTATE, folder)
    reading = read_patch(grader, draw_tissue((200, 130)))
    assert reading.probabilities.sum() == pytest.approx(1)
    assert reading.probabilities[3] == 0
    assert 3 not in grader.candidates(reading.probabilities)
    assert any("pattern 5: no example" in limit for limit in grader.model.card.limits)


def test_each_method_is_scored_on_all_patches_held_out(folder):
    scores = open_model("prostate", folder).evaluation.scores
    titles = [one.title.partition(":")[0] for one in scores]
    assert titles == ["The opinion", "The shipped model", "Nuclei graph ensemble"]
    assert all(np.sum(one.confusion) == 24 for one in scores)


def test_the_folder_names_no_patient_and_no_path(folder, examples):
    for file in folder.rglob("*.*"):
        assert b"Smith" not in file.read_bytes()
        assert str(examples[0].path.parent).encode() not in file.read_bytes()


def test_no_crop_is_left_behind(folder):
    kinds = {file.name.partition("-")[0] for file in folder.with_name("own.work").iterdir()}
    assert kinds == {"nuclei", "features", "votes"}


def test_the_finished_model_passes_its_own_checks(folder, examples):
    faithfulness, stability, parity = evaluate(open_model("prostate", folder), examples[:4])
    assert sum(row[1] for row in faithfulness.rows) == 4
    assert len(stability.rows) == 4
    assert parity.rows[0][1] < 1e-4


def test_a_second_run_reads_no_patch_again_and_gives_the_same_model(folder, examples, monkeypatch):
    def written():  # The converter numbers the ensemble's ONNX nodes anew within one process.
        return [(folder / name).read_bytes() for name in ("head.npz", "ensemble.joblib")]

    first = written()
    monkeypatch.setattr(views, "encode_fields", lambda *_: pytest.fail("it read them again"))
    train(examples, folder, OPTIONS)
    assert written() == first


def test_benign_and_carcinoma_alone_make_a_model_that_names_every_pattern(examples, tmp_path):
    either = [one if one.label == "benign" else replace(one, label="carcinoma") for one in examples]
    train(either, tmp_path / "own", OPTIONS)
    grader, rgb = load_grader(PROSTATE, tmp_path / "own"), draw_tissue((112, 112), 1.3)
    benign, *patterns = read_patch(grader, rgb).probabilities
    assert benign < 0.5
    assert patterns == pytest.approx([patterns[0]] * 3)
    assert grader.explain(rgb, grader.profile([rgb])).votes
    assert grader.model.evaluation.scores[0].classes == ["benign", "carcinoma"]


def test_files_of_unknown_patients_are_never_called_a_split_by_slide(examples, folder, tmp_path):
    loose = [replace(one, group="") for one in examples]
    train(loose, tmp_path / "loose", OPTIONS)
    grouped, ungrouped = (open_model("prostate", one).card for one in (folder, tmp_path / "loose"))
    assert "split by slide" in grouped.performance
    assert UNGROUPED not in grouped.performance
    assert "split by file" in ungrouped.performance
    assert UNGROUPED in ungrouped.performance
    assert ungrouped.learned_from.endswith("24 files.")


def test_one_class_is_refused(examples, tmp_path):
    with pytest.raises(UroLensError, match="at least two classes"):
        train(examples[::3], tmp_path / "own", OPTIONS)
