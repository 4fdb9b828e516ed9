from dataclasses import replace

import numpy as np
import pytest

from tests.fieldmaps import field_map
from tests.reports.made_up import SLIDE_UM_PER_PX, add_patch, add_slide
from tests.synthetic import damage_tile
from urolens.cases import views
from urolens.cases.records import Case, Item, Scale, View
from urolens.cases.views import MAX_SUGGESTED, views_of
from urolens.figures.canvas import UNREADABLE, Canvas
from urolens.figures.legend import with_legend
from urolens.figures.views import draw_view
from urolens.pipeline.fields import Box
from urolens.pipeline.organs import BLADDER
from urolens.pipeline.overlays import draw_overlay
from urolens.pipeline.review import Review, apply_review


def current(store, case):
    return views_of(store, store.get(Case, case.id))


def test_a_slide_starts_with_its_overview_and_a_deciding_field_of_each_pattern(store, case):
    add_slide(store, case)
    overview, first, second, *_ = current(store, case)
    assert (overview.overlay, overview.field) == ("classes", None)
    assert (first.cam_class, second.cam_class) == ("G4", "G3")
    assert current(store, case) == current(store, case)


def test_of_a_large_batch_only_the_worst_patches_are_suggested(store, case):
    *_, middling, worst = (add_patch(store, case, one) for one in ["benign"] * 5 + ["G3", "G5"])
    suggested = [(view.item_id, view.overlay, view.trees) for view in current(store, case)]
    assert len(suggested) == MAX_SUGGESTED
    assert suggested[:2] == [(worst.id, "cam", "none"), (worst.id, "none", "both")]
    assert suggested[2][0] == middling.id


def test_a_patch_is_suggested_with_its_glands_and_no_heat_map_of_nothing(store, case):
    with store.editing(Item, add_patch(store, case).id) as item:
        item.original.carcinoma = "likely"
    add_patch(store, case, "benign")
    overviews = [view.overlay for view in current(store, case) if view.role == "overview"]
    assert overviews == ["classes", "none"]


def test_eosin_fades_under_the_gland_map_so_that_pattern_4_shows(space, store, case):
    item = add_slide(store, case, "0022")

    def red_over_green(overlay):
        rgb = draw_view(space.library, item, View(item_id=item.id, overlay=overlay), 400)[:100]
        return [np.mean(half[..., 0] - half[..., 1].astype(int)) for half in np.hsplit(rgb, 2)]

    (eosin, _), (benign, tumour) = map(red_over_green, ("none", "classes"))
    assert benign < eosin / 3
    assert tumour > 3 * benign


def test_a_bladder_map_stops_at_the_edge_of_the_tissue():
    fields = field_map("22", 3)
    tissue = np.ones((2, 32, 32), bool)
    tissue[1, :, 16:] = False
    fields = replace(fields, layout=replace(fields.layout, tissue=tissue))
    alpha = draw_overlay(apply_review(BLADDER, fields, Review()), "classes")[..., 3]
    assert [part.mean() for part in np.hsplit(alpha, 4)] == [255, 255, 255, 0]


def test_six_cores_give_four_views_which_follow_the_worst(space, store, case):
    drawings = ["0000", "1111", "11111222", "0000", "22221111", "0000"]
    cores = [add_slide(store, case, drawing) for drawing in drawings]
    views.save_view(store, View(item_id=cores[0].id))

    def suggested():
        return [(view.item_id, view.role) for view in current(store, case) if view.suggested]

    worst = [(cores[4].id, role) for role in ("overview", "field-1", "trees")]
    assert suggested() == [*worst, (cores[2].id, "overview")]
    with space.correcting(cores[1].id) as review:
        review.relabelled = dict.fromkeys(range(4), "G5")
    assert [item_id for item_id, _ in suggested()] == [cores[4].id] + [cores[1].id] * 3


def test_a_removed_view_stays_removed_until_it_is_brought_back(space, store, case):
    item = add_slide(store, case)
    views.save_view(store, View(item_id=item.id, caption="Mine"))
    before = [view.id for view in current(store, case)]
    for view_id in (before[1], before[-1]):
        views.set_removed(store, case.id, view_id, removed=True)
    with space.correcting(item.id) as review:
        review.relabelled = {0: "G3"}
    assert [view.id for view in current(store, case)] == [before[0], *before[2:-1]]
    for view in views.removed_views(store, store.get(Case, case.id)):
        views.set_removed(store, case.id, view.id, removed=False)
    assert [view.id for view in current(store, case)] == before


def test_untouched_suggestions_follow_corrections_and_the_clinicians_stay(space, store, case):
    item = add_slide(store, case)
    described = current(store, case)[2]
    views.set_caption(store, case.id, described.id, "Mine")
    with space.correcting(item.id) as review:
        review.relabelled = dict.fromkeys(range(5, 9), "G3")
    overview, deciding, own, *_ = current(store, case)
    assert "3+3" in overview.caption
    assert deciding.field == store.get(Item, item.id).corrected.deciding[0].index
    assert (deciding.cam_class, "pattern 3" in deciding.caption) == ("G3", True)
    assert (own.caption, own.suggested, own.field) == ("Mine", False, described.field)

    views.restore_suggestions(store, case.id)
    assert [view.suggested for view in current(store, case)] == [True] * MAX_SUGGESTED + [False]


def test_the_view_of_the_hot_spot_moves_with_it(space, store, case):
    item = add_slide(store, case, "2" * 12, "bladder", buds_um=[(90, 90), (99, 99), (2600, 90)])
    views.save_view(store, View(item_id=item.id))
    with space.correcting(item.id) as review:
        review.hot_spot_um = (2600, 100)
    (view,) = (view for view in current(store, case) if view.role == "hot-spot")
    assert view.box.corners_um().mean(axis=0) == pytest.approx((2600, 100))


def test_saved_views_keep_their_tissue_and_overlays_under_a_new_scale(space, store, case):
    item = add_slide(store, case, "0123")
    blobs, field_box = store.blobs(item.id), space.library.reviewed(item).fields.layout.box(1)
    heat = {"overlay": "cam", "cam_class": "G4", "opacity": 0.8}
    for look in ({"box": Box(10, 20, 30, 40), **heat}, {"field": 1, "trees": "inter"}):
        views.save_view(store, View(item_id=item.id, **look))
    space.analyse_again(item.id, scale=Scale(um_per_px=2.2 * SLIDE_UM_PER_PX, origin="entered"))
    area, trees = current(store, case)
    assert area.box == pytest.approx((22, 44, 66, 88))
    assert area.model_dump(include=set(heat)) == heat
    assert trees.box == pytest.approx([2.2 * um for um in field_box])

    store.put_blobs(item.id, blobs)  # As the new analysis would: fields of the same size in µm.
    with store.editing(Item, item.id) as analysed:
        analysed.geometry = item.geometry
    assert [(view.field, view.trees) for view in current(store, case)][1] == (3, "inter")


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


def test_ticked_outlines_are_drawn_where_they_lie(space, store, case):
    item = add_patch(store, case)
    plain, outlined = (
        draw_view(space.library, item, View(item_id=item.id, outlines=names), 256)[:256]
        for names in ([], ["Glands"])
    )
    changed = np.argwhere((plain != outlined).any(axis=2))
    assert [*changed.min(axis=0), *changed.max(axis=0)] == pytest.approx(
        [160, 160, 220, 220], abs=3
    )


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
