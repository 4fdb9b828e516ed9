import zipfile

import pytest

from tests.synthetic import draw_tissue
from urolens.cases.intake import Order, link_in, staging, take_in
from urolens.cases.records import Case
from urolens.cases.store import Store
from urolens.pipeline.arrays import encode_png

PICTURE = encode_png(draw_tissue()[:8, :8])


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "data")


def write(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(PICTURE)
    return [folder / name for name in names]


def cases_of(store):
    return {case.alias: len(store.items(case.id)) for case in store.newest(Case)}


def dropped(store, names, **order):
    with staging(store) as folder:
        write(folder, names)
        return take_in(store, folder, Order(organ="bladder", **order))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["all/a/1.png", "all/a/deep/2.png", "all/b/1.png"], {"a": 2, "b": 1}),
        (["a/1.png", "b/1.png"], {"a": 1, "b": 1}),
        (["all/a/1.png", "all/a/2.png"], {"a": 2}),
        (["all/a/1.png", "all/x.png", "all/y.png"], {"a": 1, "x.png": 1, "y.png": 1}),
    ],
)
def test_each_sub_folder_becomes_a_case(store, names, expected):
    items = dropped(store, names, case_per_folder="named")
    assert cases_of(store) == expected
    assert sorted(item.original_name for item in items) == names


def test_numbered_cases_keep_the_folders_names_out_of_their_aliases(store):
    items = dropped(store, ["Doe/1.png", "Roe/1.png"], case_per_folder="numbered", alias="Trial")
    assert cases_of(store) == {"Trial 1": 1, "Trial 2": 1}
    assert {item.title for item in items} == {"Image 1"}


def test_a_zip_counts_as_a_folder(store):
    with staging(store) as folder:
        with zipfile.ZipFile(folder / "study.zip", "w") as archive:
            for name in ("a/1.png", "b/1.png"):
                archive.writestr(name, PICTURE)
        items = take_in(store, folder, Order(organ="bladder", case_per_folder="named"))
    assert cases_of(store) == {"a": 1, "b": 1}
    assert items[0].original_name == "study/a/1.png"


def test_slides_that_stay_in_place_are_grouped_too(store, tmp_path):
    paths = write(tmp_path / "slides", ["a/1.png", "a/2.png", "b/1.png"])
    link_in(store, paths, Order(organ="bladder", case_per_folder="named"))
    assert cases_of(store) == {"a": 2, "b": 1}
