import pytest

from urolens.cases.labelled import find_labelled
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.organs import BLADDER

FOLDERS = {"Nodular/a.png": "", "Normal/b.png": "", "Invasive/c.png": ""}
BY_FOLDER = {"a.png": "mild", "b.png": "non-tumour", "c.png": None}


def labels(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return {path.name: one.label for path, one in find_labelled(folder, BLADDER).items()}


@pytest.mark.parametrize(
    "stray",
    [
        {},
        {"ages.csv": "name,age\nRoe,71"},
        {"Normal/empty.csv": ""},
        {"results.csv": "file,status,label,reason,opinion\nc.png,graded,mild,,Nodular"},
    ],
)
def test_every_image_is_kept_and_a_stray_table_blocks_nothing(tmp_path, stray):
    assert labels(tmp_path, FOLDERS | stray) == BY_FOLDER


def test_a_table_adds_to_the_folders(tmp_path):
    found = labels(tmp_path, FOLDERS | {"mine.csv": "file,label\nc,infiltrative\na,"})
    assert found == BY_FOLDER | {"c.png": "infiltrative"}


def test_a_faulty_table_of_these_images_is_no_stray(tmp_path):
    with pytest.raises(UnreadableError, match="“papillary” is not one pattern"):
        labels(tmp_path, FOLDERS | {"mine.csv": "file,label\nc.png,papillary"})
