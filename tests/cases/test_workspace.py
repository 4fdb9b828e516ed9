import io
import shutil
import zipfile

import numpy as np
import pytest

from tests.cases.working import PRESET, finish, upload
from tests.changed_models import changed_model, softened_model
from tests.synthetic import damage_tile, write_slide
from urolens.cases.records import Case, Item, Scale
from urolens.cases.transfer.labels import pack_labels
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.fields import State
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.organs import BLADDER
from urolens.validation import Outcome, tally
from urolens.workspace import Workspace


def test_a_missing_scale_is_asked_for_and_a_preset_is_recorded_as_assumed(space, keratin):
    (item,) = upload(space, {"a.png": encode_png(keratin)})
    assert (item.needs_scale, item.original.status) == (True, "refused")
    space.analyse_again(item.id, scale=PRESET)
    item = finish(space, item)
    assert item.original.has_opinion
    assert str(item.geometry.scale) == "0.5 µm/px, assumed"


def test_a_remembered_scale_never_overrides_the_files_own(space, tmp_path, keratin):
    write_slide(tmp_path / "a.tiff", keratin, 0.4)
    (item,) = upload(space, {"a.tiff": (tmp_path / "a.tiff").read_bytes()}, fallback_scale=PRESET)
    assert str(item.geometry.scale) == "0.4 µm/px, from the file"


@pytest.mark.parametrize("um_per_px", [0.505, 0.6])
def test_a_corrected_scale_overrides_a_slides_own(space, slide, um_per_px):
    scale = Scale(um_per_px=um_per_px, origin="measured")
    space.analyse_again(slide.id, scale=scale)
    item = finish(space, slide)
    assert item.original.has_opinion
    assert (item.geometry.scale, space.library.slide(item).um_per_px) == (scale, um_per_px)


def test_an_impossible_scale_is_asked_for_again_beside_the_image(space, keratin):
    scale = Scale(um_per_px=500, origin="entered")
    (item,) = upload(space, {"a.png": encode_png(keratin)}, fallback_scale=scale)
    assert (item.needs_scale, item.geometry) == (True, None)
    assert "too fine or too coarse" in item.original.reasons[0]
    assert space.library.slide(item).size_px == keratin.shape[1::-1]


def test_the_wrong_stain_offers_the_other_organ(space, keratin):
    (item,) = upload(space, {"a.png": encode_png(keratin)}, organ="prostate", fallback_scale=PRESET)
    space.analyse_again(item.id, organ=item.original.suggested_organ)
    assert finish(space, item).original.label in BLADDER.classes


def test_a_case_reopens_when_its_model_is_gone(space, slide_file, keratin):
    softened_model(space.settings.models_dir / "ours")
    files = {"a.png": encode_png(keratin), "b.tiff": slide_file.read_bytes()}
    patch, slide = upload(space, files, fallback_scale=PRESET, model="ours")
    assert not space.library.close_up(patch).explain().note
    shutil.rmtree(space.settings.models_dir)
    library = Workspace(space.settings).library
    assert library.close_up(patch).summary == patch.original
    evidence, note = library.close_up(patch).explain()
    assert evidence.outlines
    assert not any(measure.quantiles for measure in evidence.measures)
    assert "no longer at hand" in note
    assert library.close_up(slide, 0).summary.probabilities


def test_a_damaged_model_is_named_and_the_image_is_not_blamed(space, keratin):
    folder = changed_model("bladder", space.settings.models_dir / "ours")
    for graph in folder.rglob("*.onnx"):
        graph.write_bytes(graph.read_bytes()[:1000])
    (item,) = upload(space, {"a.png": encode_png(keratin)}, fallback_scale=PRESET, model="ours")
    assert (item.original.status, item.original.headline) == ("error", "Not analysed")
    assert "The model cannot be used" in item.original.reasons[0]


def test_a_correction_changes_the_summary_and_not_the_models_original(space, slide):
    with space.correcting(slide.id) as review:
        review.relabelled = dict.fromkeys(range(slide.progress.total), "non-tumour")
    corrected = space.store.get(Item, slide.id)
    assert corrected.summary.label == "non-tumour"
    assert corrected.original == slide.original != corrected.summary
    with pytest.raises(UroLensError, match="corrections"):
        space.analyse_again(slide.id)


def test_corrections_export_as_a_table_that_training_reads(space, slide, tmp_path):
    with space.correcting(slide.id) as review:
        review.relabelled, review.rejected = {0: "mild", 3: "infiltrative", 4: "mild"}, {4}
    archive = b"".join(pack_labels(space.library, space.store.items(slide.case_id)))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "out")
    examples = find_examples([tmp_path / "out/bladder/labels.csv"], BLADDER.classes)
    assert [(e.label, e.um_per_px) for e in examples] == [("mild", 0.5), ("infiltrative", 0.5)]


def test_an_unreadable_tile_is_unassessed(space, tmp_path, keratin):
    path = tmp_path / "damaged.tiff"
    write_slide(path, np.tile(keratin, (2, 8, 1)), 0.5, levels=1, compression="zlib")
    damage_tile(path, (700, 100))
    (item,) = upload(space, {path.name: path.read_bytes()})
    reviewed = space.library.reviewed(item)
    (index,) = reviewed.fields.layout.fields_at(np.array([(350, 50)]))
    assert (reviewed.states[index], reviewed.counted[index]) == (State.UNREADABLE, False)
    assert item.original.status == "uncertain"


def test_a_labelled_upload_is_scored(space, keratin):
    table = b"file,label,patient,um_per_px\na.png,mild,Roe,0.5\nb.png,infiltrative,Roe,0.5\n"
    files = {"labels.csv": table, "a.png": encode_png(keratin), "b.png": b""}
    items = upload(space, files, labelled=True)
    assert space.store.get(Case, items[0].case_id).is_lab_check
    evaluation = tally(BLADDER, [Outcome(i.own_opinion, i.group, i.original) for i in items])
    assert np.sum(evaluation.scores[0].confusion, axis=1).tolist() == [0, 1, 0]
    assert evaluation.tables[0].rows[-1][:2] == ["error", 1]
    assert "Roe" not in items[0].model_dump_json()


def test_a_label_table_cannot_name_a_file_outside_its_upload(space, tmp_path):
    (tmp_path / "private.png").write_bytes(b"private")
    table = f"file,label\n{tmp_path / 'private.png'},mild\n".encode()
    with pytest.raises(UroLensError, match="not an uploaded file"):
        upload(space, {"labels.csv": table}, labelled=True)
    assert (tmp_path / "private.png").exists()
