"""What the clinician does to a slide from the viewer, and taking it back."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fieldmaps import FIELD_UM
from tests.reports.made_up import add_slide
from urolens import workspace
from urolens.cases.history import can_undo
from urolens.cases.records import Case, Item
from urolens.cases.transfer.labels import labelled_boxes
from urolens.cases.transfer.packing import pack_case
from urolens.cases.transfer.unpacking import import_case
from urolens.pages.slide import actions
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.review import Region
from urolens.settings import Settings

BUDS_UM = [(100, 100), (150, 100), (600, 100)]


@pytest.fixture
def space(tmp_path, monkeypatch):
    made = workspace.Workspace(Settings(data_dir=tmp_path / "data"))
    monkeypatch.setattr(workspace, "current", lambda: made)
    return made


def new_slide(space, *drawing, **changes):
    return add_slide(space.store, space.store.add(Case(alias="A")), *drawing, **changes)


def now(space, item):
    return space.store.get(Item, item.id)


def labels(space, item):
    return "".join(map(str, space.library.reviewed(now(space, item)).labels))


def around(first, last, pattern):
    """The fields of the first row from one to another."""
    left, right = first * FIELD_UM, (last + 1) * FIELD_UM
    corners = [(left, 0), (right, 0), (right, FIELD_UM), (left, FIELD_UM)]
    return Region(kind="pattern", pattern=pattern, polygon_um=corners)


def test_a_region_gives_its_fields_a_pattern_and_the_last_word_counts(space):
    item = new_slide(space, "11111111")
    actions.relabel(item, 2, "benign")
    actions.reject(item, 3)
    actions.add_region(item, around(1, 5, "G4"))
    assert labels(space, item) == "12222211"
    assert now(space, item).corrected.label == "4+3"
    actions.add_region(item, around(5, 6, "G5"))
    actions.relabel(item, 1, "benign")
    assert labels(space, item) == "10222331"
    exported = [label for *_, label in labelled_boxes(space.library, now(space, item))]
    assert exported == ["benign", "G4", "G4", "G4", "G5", "G5"]


def corner(left_um, pattern):
    """A fiftieth of a field, far from its centre."""
    corners = [(left_um, 10), (left_um + 50, 10), (left_um, 60)]
    return Region(kind="pattern", pattern=pattern, polygon_um=corners)


def test_one_gland_is_given_a_pattern_and_the_rest_of_its_field_keeps_its_own(space):
    item = new_slide(space, "0000")
    actions.relabel(item, 1, "G3")
    actions.add_region(item, corner(FIELD_UM + 10, "G5"))
    corrected = now(space, item).corrected
    assert corrected.label == "3+5"
    areas_mm2 = [corrected.areas_mm2[key] for key in ("G3", "G5")]
    assert areas_mm2 == pytest.approx([0.061, 0.0015], rel=0.15)
    assert [label for *_, label in labelled_boxes(space.library, now(space, item))] == ["G3"]


@pytest.mark.parametrize(
    ("organ", "region", "cause"),
    [
        ("bladder", corner(10, "mild"), "centre of no field"),
        ("prostate", corner(2 * FIELD_UM + 10, "G4"), "no tissue"),
        ("prostate", corner(FIELD_UM + 10, "G4"), "no tissue"),
    ],
)
def test_a_region_that_would_change_nothing_is_refused(space, organ, region, cause):
    item = new_slide(space, "11 1", organ)
    actions.reject(item, 1)
    before = now(space, item)
    with pytest.raises(UroLensError, match=cause):
        actions.add_region(item, region)
    assert now(space, item) == before


def test_buds_are_added_and_removed(space):
    item = new_slide(space, "222 2", "bladder", buds_um=BUDS_UM)
    actions.add_bud(item, (300, 50))
    actions.add_bud(item, (320, 50))
    actions.remove_bud(item, (150.004, 100))
    actions.remove_bud(item, (320, 50))
    corrected = now(space, item)
    buds_um = space.library.reviewed(corrected).landmarks_um.tolist()
    assert buds_um == [[100, 100], [600, 100], [300, 50]]
    assert corrected.review.describe() == ["Buds added: 1", "Buds removed: 1"]
    actions.add_bud(item, (320, 50))
    assert now(space, item).corrected.hot_spot.count == item.original.hot_spot.count + 1


@pytest.mark.parametrize("point_um", [(3.5 * FIELD_UM, 50), (-20, 50), (50, 50)])
def test_a_bud_that_would_not_count_is_refused(space, point_um):
    item = new_slide(space, "222 2", "bladder", buds_um=BUDS_UM)
    actions.reject(item, 0)
    with pytest.raises(UroLensError, match="not be counted"):
        actions.add_bud(item, point_um)


STEPS = [
    lambda item: actions.relabel(item, 1, "non-tumour"),
    lambda item: actions.reject(item, 1),
    lambda item: actions.restore(item, 1),
    lambda item: actions.add_region(item, around(1, 2, "mild")),
    lambda item: actions.add_bud(item, (30, 30)),
    lambda item: actions.remove_bud(item, BUDS_UM[0]),
    lambda item: actions.move_hot_spot(item, (900, 100)),
    actions.undo_all,
]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(STEPS), min_size=3, max_size=6))
def test_undo_goes_back_one_step_at_a_time(space, steps):
    states = [new_slide(space, "2222", "bladder", buds_um=BUDS_UM)]
    item = states[0]
    for step in steps:
        step(item)
        if now(space, item) != states[-1]:
            states.append(now(space, item))
    for state in reversed(states[:-1]):
        actions.undo(item)
        assert now(space, item) == state
    assert not can_undo(space.store, item.id)


def test_regions_and_buds_travel_in_a_case_file(space, tmp_path):
    item = new_slide(space, "2222", "bladder", buds_um=BUDS_UM)
    for step in STEPS[3:6]:
        step(item)
    (tmp_path / "case").write_bytes(b"".join(pack_case(space.store, item.case_id)))
    (arrived,) = space.store.items(import_case(space.store, tmp_path / "case").id)
    assert arrived.review == now(space, item).review
