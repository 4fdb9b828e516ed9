import numpy as np
import pytest

from tests.reports.made_up import add_patch, add_slide
from tests.synthetic import damage_tile
from urolens.cases.records import Case, Item, Scale, View
from urolens.cases.views import MAX_SUGGESTED_PATCHES, editing_views, views_of
from urolens.figures.canvas import UNREADABLE, Canvas
from urolens.figures.legend import with_legend
from urolens.figures.views import draw_view
from urolens.pipeline.fields import Box


def current(store, case):
    return views_of(store, store.get(Case, case.id))


def test_a_slide_starts_with_its_overview_and_a_deciding_field_of_each_pattern(store, case):
    add_slide(store, case)
    overview, first, second, *_ = current(store, case)
    assert (overview.overlay, overview.field) == ("classes", None)
    assert (first.cam_class, second.cam_class) == ("G4", "G3")
    assert current(store, case) == current(store, case)


def test_of_a_large_batch_only_the_worst_patches_are_suggested(store, case):
    patches = [add_patch(store, case, pattern) for pattern in ["benign"] * 5 + ["G5"]]
    views = current(store, case)
    assert len({view.item_id for view in views}) == MAX_SUGGESTED_PATCHES
    own = [(view.overlay, view.trees) for view in views if view.item_id == patches[-1].id]
    assert own == [("cam", "none"), ("none", "both")]


def test_removed_views_stay_removed_but_a_later_image_brings_its_own(store, case):
    add_patch(store, case)
    busy = add_patch(store, case, stage="running")
    with editing_views(store, case.id) as views:
        views.clear()
    assert current(store, case) == []
    later = add_patch(store, case)
    with store.editing(Item, busy.id) as item:
        item.stage = "done"
    assert {view.item_id for view in current(store, case)} == {busy.id, later.id}


def test_our_captions_follow_corrections_and_the_clinicians_stay(space, store, case):
    item = add_slide(store, case)
    with editing_views(store, case.id) as views:
        views[2].caption = "Mine"
    with space.correcting(item.id) as review:
        review.relabelled = dict.fromkeys(range(5, 9), "G3")
    overview, was_deciding, own, *_ = current(store, case)
    assert "3+3" in overview.caption
    assert "pattern 4" not in was_deciding.caption
    assert (own.caption, own.suggested) == ("Mine", False)


@pytest.mark.parametrize(("box", "edge_px"), [(None, 128), (Box(96, 96, 128, 128), 64)])
def test_the_heat_map_lies_where_it_was_measured(space, store, case, box, edge_px):
    item = add_patch(store, case)
    plain, hot = (
        draw_view(space.library, item, View(item_id=item.id, box=box, **look), 256)[:256]
        for look in ({}, {"overlay": "cam", "cam_class": "G4"})
    )
    rows, columns = np.nonzero((plain != hot).any(axis=2))
    assert (rows.min(), columns.min()) == (0, 0)
    assert (rows.max(), columns.max()) == pytest.approx((edge_px, edge_px), abs=4)


def test_a_held_back_opinion_is_not_drawn(space, store, case):
    item = add_slide(store, case, "0122", "bladder", buds_um=[(600, 100)], held_back=True)
    drawn = draw_view(space.library, item, View(item_id=item.id, overlay="classes"), 400)
    item.original = None
    assert np.array_equal(drawn, draw_view(space.library, item, View(item_id=item.id), 400))


def test_the_scale_bar_is_true_and_absent_without_a_scale():
    def longest_dark_run_px(scale):
        strip = with_legend(np.zeros((600, 600, 3), np.uint8), 0.8, scale, [])[600:]
        runs = (np.diff(np.flatnonzero(np.r_[True, row > 100, True])) for row in strip[..., 0])
        return max(run.max() for run in runs) - 1

    assert longest_dark_run_px(Scale(um_per_px=0.5, origin="file")) == 100 / 0.8
    assert longest_dark_run_px(None) < 20


def test_a_damaged_tile_is_marked_and_the_rest_is_drawn(space, store, case):
    item = add_slide(store, case)
    damage_tile(store.source_path(item), (10, 10))
    canvas = Canvas(space.library.slide(item), item.geometry.extent, item.geometry.size_px[0])
    assert canvas.keys == [UNREADABLE]
    assert canvas.rgb[:100, :100].std() == 0 < canvas.rgb[:100, -100:].std()
