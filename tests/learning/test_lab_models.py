"""An adapted model's life: made from features, the default, undone, sent on, deleted."""

import io
import zipfile

import pytest

from tests.cases.working import finish
from tests.commands import urolens
from tests.learning.lab import adapted, add_patch, patch
from urolens.cases.adaptations import Adaptation
from urolens.cases.records import Case, Item
from urolens.learning.job import run_adaptation
from urolens.learning.lab_models import LabModels
from urolens.learning.sharing import import_model, pack_model
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.models import Model
from urolens.pipeline.organs import BLADDER
from urolens.pipeline.runtime import Network


@pytest.fixture
def items(space):
    """The same look under three labels, so that some must be got wrong."""
    return [add_patch(space, n, BLADDER.classes[n % 3], alias="Mr Smith") for n in range(4)]


def lab_of(space):
    return LabModels(space, BLADDER)


def test_adapting_needs_no_pixel_and_changes_no_case(space, items, monkeypatch):
    for item in items:
        space.store.source_path(item).unlink()
    monkeypatch.delattr(Network, "__call__")
    record = adapted(space, lab_of(space))
    lab = lab_of(space)
    model = lab.models[record.model_folder]
    assert (model.card.name, model.card.version, record.left_out) == ("Our lab", "1", {})
    assert "4 labels from 4 cases" in model.card.learned_from
    assert "too few labels" in model.card.performance
    assert model.fingerprint != lab.models[""].fingerprint
    assert space.default_model(BLADDER) == ""
    assert [space.store.get(Item, item.id) for item in items] == items

    space.score_again(
        [one.id for one in lab.scored_otherwise(record.model_folder)], record.model_folder
    )
    assert {finish(space, item).model.title for item in items} == {model.title}
    assert not lab.scored_otherwise(record.model_folder)


def test_a_label_whose_tissue_is_gone_is_counted_as_left_out(space, items):
    space.store.remove_files([items[0].id])
    ((cause, count),) = adapted(space, lab_of(space)).left_out.items()
    assert (count, "moved or deleted" in cause) == (1, True)


def test_deleting_a_case_takes_it_out_of_the_errors(space, items):
    error = adapted(space, lab_of(space)).errors[0]
    space.delete(Case, space.store.get(Item, error.item_id).case_id)
    assert error.item_id.encode() not in (space.store.folder / "cases.sqlite").read_bytes()


def test_a_job_is_started_once_and_leaves_nothing_if_cancelled(space, items):
    lab = lab_of(space)
    lab.adapt("Our lab")
    lab.adapt("From another window")
    (job,) = space.store.newest(Adaptation)
    lab.cancel(job)
    run_adaptation(space.store.folder, job)
    assert list(lab_of(space).models) == [""]


def test_defaults_are_undone_in_turn_and_no_version_comes_back(space, items):
    first, second = (adapted(space, lab_of(space), "../St. Mary’s").model_folder for _ in "12")
    assert (first, second) == ("bladder-st-mary-s-1", "bladder-st-mary-s-2")
    lab = lab_of(space)
    assert lab.starting_points == [""]
    for name in (first, second):
        lab.make_default(name)
    for _ in "two windows":
        lab.undo_default(second)
    assert space.default_model(BLADDER) == first

    item = add_patch(space, 9, model=first)
    for name in (first, second):
        lab.delete(name)
    assert lab.defaults == [""]
    assert adapted(space, lab_of(space), "../St. Mary’s").version == 3
    space.analyse_again(item.id)
    assert finish(space, item).model.fingerprint == lab.models[""].fingerprint


def test_a_model_in_use_is_not_deleted(space, items):
    name = adapted(space, lab_of(space)).model_folder
    space.score_again([items[0].id], name)
    with pytest.raises(UroLensError, match="being analysed"):
        lab_of(space).delete(name)


@pytest.fixture
def sent(space, items):
    name = adapted(space, lab_of(space)).model_folder
    model = lab_of(space).models[name]
    (model.folder / "cached tissue.npy").write_bytes(b"Mr Smith")
    return model, b"".join(pack_model(model))


def receive(content, folder):
    (file := folder / str(len(list(folder.iterdir()))) / "received").parent.mkdir()
    file.write_bytes(content)
    return import_model(file, folder / "theirs")


def test_a_colleague_gets_the_model_and_nothing_of_a_case(sent, items, tmp_path):
    model, content = sent
    for secret in ("Mr Smith", "patch.png", *(one.id for one in items), str(tmp_path)):
        assert secret.encode() not in content
    assert (
        receive(content, tmp_path) == receive(content, tmp_path) == ("bladder", model.folder.name)
    )
    (folder,) = (tmp_path / "theirs").iterdir()
    assert Model.open(folder).title == model.title


def test_a_damaged_or_foreign_file_is_refused_whole(sent, tmp_path):
    def without(ending):
        changed = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(sent[1])) as old, zipfile.ZipFile(changed, "w") as new:
            for name in old.namelist():
                new.writestr(name, b"" if name.endswith(ending) else old.read(name))
        return changed.getvalue()

    for content in (patch(0), sent[1][:9999], without(".npz"), without(".onnx"), without(".json")):
        with pytest.raises(UroLensError, match=r"not the file of a model|damaged"):
            receive(content, tmp_path)
    assert not (tmp_path / "theirs").exists()


def test_the_command_says_what_it_left_out_and_keeps_a_finished_model(tmp_path):
    files = {"nodular/a": 0, "nodular/b": 1, "nodular/copy": 1, "infiltrative/c": 2, "other/d": 3}
    for name, content in (
        {n: patch(seed) for n, seed in files.items()} | {"nodular/e": b"?"}
    ).items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / f"{name}.png").write_bytes(content)
    command = "adapt", "bladder", tmp_path / "data", "--out", tmp_path / "model", "--mpp", 1
    done = urolens(*command)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Left out 1 of 6 files") == 3
    assert "too few labels to tell" in done.stdout
    model = Model.open(tmp_path / "model", "bladder")
    assert "3 labels from 3 cases" in model.card.learned_from
    assert any("each count as a case" in limit for limit in model.card.limits)
    assert str(tmp_path) not in model.evaluation.command
    assert "holds a finished model" in urolens(*command).stderr
