import shutil

from tests.commands import urolens
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.organs import PROSTATE


def test_a_real_slide_and_its_mask_become_a_label_table(tmp_path, real_data):
    for folder, source, name in [
        ("train_images", "prostate-4+3.tiff", "a.tiff"),
        ("train_label_masks", "prostate-4+3.mask.tiff", "a_mask.tiff"),
    ]:
        (tmp_path / folder).mkdir()
        shutil.copy(real_data / "files" / source, tmp_path / folder / name)
    table = "image_id,data_provider,gleason_score\na,radboud,4+3\nunmasked,karolinska,0+0\n"
    (tmp_path / "train.csv").write_text(table)

    assert urolens("cut-panda", tmp_path, tmp_path / "out").returncode == 0

    examples = find_examples([tmp_path / "out"], PROSTATE.classes)
    assert "G4" in {one.label for one in examples} <= {"benign", "G3", "G4"}
    assert {(one.group, one.source, one.um_per_px) for one in examples} == {("a", "radboud", 1)}
