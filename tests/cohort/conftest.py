import pytest

from tests.reports.made_up import add_slide
from urolens.cases.records import Case
from urolens.settings import Settings
from urolens.workspace import Workspace


@pytest.fixture
def space(tmp_path):
    return Workspace(Settings(data_dir=tmp_path / "data"))


@pytest.fixture
def study(space):
    """One slide a case, by alias. "Trial 2" is corrected, and "Blind" is held back."""

    def add(alias, drawing, organ="prostate", **changes):
        case = space.store.add(Case(alias=alias))
        return add_slide(space.store, case, drawing, organ, **changes)

    buds_um = [(600, 100), (700, 100)]
    items = {
        "Trial 10": add("Trial 10", "222211\n000000", original_name="Müller/HE.svs"),
        "Trial 2": add("Trial 2", "1111222", "bladder", buds_um=buds_um),
        "=Clear": add("=Clear", "000000"),
        "Blurred": add("Blurred", "0000bbb"),
        "Blind": add("Blind", "333333", held_back=True),
    }
    with space.correcting(items["Trial 2"].id) as review:
        review.relabelled = dict.fromkeys([4, 5, 6], "mild")
        review.buds_added_um = [(800, 100)]
    return items
