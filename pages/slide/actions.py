"""What the clinician can do to a slide from the viewer. Arguments come from the browser."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import streamlit as st
from pydantic import NonNegativeInt, validate_call

from urolens import workspace
from urolens.cases.records import Item, View
from urolens.cases.views import save_view
from urolens.pages.meeting.views import SAVED
from urolens.pages.widgets.components import Actions
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.review import (
    SAME_BUD_UM,
    Point,
    Region,
    Review,
    Reviewed,
    apply_review,
    regions_by_field,
)


def actions_on(item: Item) -> Actions:
    on_fields = choose, relabel, reject, restore
    drawn = add_region, remove_region, add_bud, remove_bud, move_hot_spot
    return {
        action.__name__: partial(validate_call(action), item)
        for action in (*on_fields, *drawn, undo, keep_view)
    }


class Choice(NamedTuple):
    """Where the clinician last clicked on a slide. A step of the tour means all of the field."""

    point_um: Point
    is_whole_field: bool


def choice_on(item: Item) -> Choice | None:
    choice: Choice | None = st.session_state.get(_chosen_key(item))
    return choice


def choose(item: Item, point_um: Point | None, is_whole_field: bool = False) -> None:
    st.session_state[_chosen_key(item)] = point_um and Choice(point_um, is_whole_field)


def relabel(item: Item, field: NonNegativeInt, pattern: str) -> None:
    with _correcting(item, field) as review:
        review.relabelled[field] = item.organ.pattern(pattern).key
        review.rejected.discard(field)


def reject(item: Item, field: NonNegativeInt) -> None:
    with _correcting(item, field) as review:
        review.relabelled.pop(field, None)
        review.rejected.add(field)


def restore(item: Item, field: NonNegativeInt) -> None:
    with _correcting(item, field) as review:
        review.relabelled.pop(field, None)
        review.rejected.discard(field)


def add_region(item: Item, region: Region) -> None:
    with _correcting(item) as review:
        if region.kind == "pattern":
            region.pattern = item.organ.pattern(region.pattern).key
            _give_way(review, _reviewed(item), region)
        review.regions.append(region)


def _give_way(review: Review, reviewed: Reviewed, region: Region) -> None:
    """A region's pattern replaces what was said of single fields, as far as it covers them."""
    organ, layout = reviewed.organ, reviewed.fields.layout
    _, covered = regions_by_field(organ, layout, [region.model_copy(update={"kind": "include"})])
    review.rejected = {index for index in review.rejected if covered[index] <= 0.5}
    if not covered[~apply_review(organ, reviewed.fields, review).left_out].any():
        raise UroLensError(
            "This outline holds no tissue that counts."
            if organ is PROSTATE
            else "This outline holds the centre of no field that counts. Draw it larger."
        )
    for index in [index for index in review.relabelled if covered[index]]:
        key, square_um = review.relabelled.pop(index), layout.box(index).corners_um().tolist()
        if covered[index] < 1:
            review.regions.append(Region(kind="pattern", pattern=key, polygon_um=square_um))


def remove_region(item: Item, region: Region) -> None:
    with _correcting(item) as review:
        review.regions = [other for other in review.regions if other != region]


def add_bud(item: Item, point_um: Point) -> None:
    with _correcting(item) as review:
        reviewed, points_um = _reviewed(item), np.array([point_um])
        is_on_tissue = reviewed.fields.layout.fields_at(points_um)[0] >= 0
        if not (is_on_tissue and reviewed.counts_buds_at(points_um)[0]):
            raise UroLensError(
                "A bud here would not be counted: this is glass, or tissue that you ruled out."
            )
        review.buds_added_um.append(point_um)


def remove_bud(item: Item, point_um: Point) -> None:
    def elsewhere(points_um: list[Point]) -> list[Point]:
        return [other for other in points_um if math.dist(other, point_um) > SAME_BUD_UM]

    with _correcting(item) as review:
        if (others := elsewhere(review.buds_added_um)) != review.buds_added_um:
            review.buds_added_um = others
        elif elsewhere(review.buds_removed_um) == review.buds_removed_um:
            review.buds_removed_um.append(point_um)


def move_hot_spot(item: Item, centre_um: Point | None) -> None:
    with _correcting(item) as review:
        review.hot_spot_um = centre_um


def undo(item: Item) -> None:
    workspace.current().undo_correction(item.id)


def keep_view(item: Item, view: dict[str, object]) -> str:
    save_view(workspace.current().store, View.model_validate({**view, "item_id": item.id}))
    return SAVED


def undo_all(item: Item) -> None:
    """The kind of specimen is a fact about the slide and no correction, so it stays."""
    with workspace.current().correcting(item.id) as review:
        for name, value in Review(specimen=review.specimen):
            setattr(review, name, value)


@contextmanager
def _correcting(item: Item, field: int = 0) -> Iterator[Review]:
    """Fields and places are those of one analysis, which another window may have replaced."""
    space = workspace.current()
    with space.correcting(item.id) as review:
        now = space.store.get(Item, item.id)
        if now.run != item.run or field >= now.progress.total:
            raise UroLensError("This slide has been analysed again. Make the correction once more.")
        yield review


def _reviewed(item: Item) -> Reviewed:
    space = workspace.current()
    reviewed = space.library.reviewed(space.store.get(Item, item.id))
    assert reviewed is not None
    return reviewed


def _chosen_key(item: Item) -> str:
    return f"chosen-point-{item.id}"
