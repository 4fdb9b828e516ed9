"""What the clinician can do to a slide from the viewer. Arguments come from the browser."""

from functools import partial

import streamlit as st
from pydantic import FiniteFloat, NonNegativeInt, validate_call

from urolens import workspace
from urolens.cases.records import Item, View
from urolens.cases.views import save_view
from urolens.pages.meeting.views import SAVED
from urolens.pages.widgets.components import Actions
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.review import Region, Review

Point = tuple[FiniteFloat, FiniteFloat]


def actions_on(item: Item) -> Actions:
    each = (choose, relabel, reject, restore, add_region, remove_region, move_hot_spot, keep_view)
    return {action.__name__: partial(validate_call(action), item) for action in each}


def chosen_point(item: Item) -> Point | None:
    """Where the clinician last clicked on this slide."""
    point_um: Point | None = st.session_state.get(_chosen_key(item))
    return point_um


def choose(item: Item, point_um: Point | None) -> None:
    st.session_state[_chosen_key(item)] = point_um


def relabel(item: Item, field: NonNegativeInt, pattern: str) -> None:
    _check_field(item, field)
    with workspace.current().correcting(item.id) as review:
        review.relabelled[field] = item.organ.pattern(pattern).key
        review.rejected.discard(field)


def reject(item: Item, field: NonNegativeInt) -> None:
    _check_field(item, field)
    with workspace.current().correcting(item.id) as review:
        review.relabelled.pop(field, None)
        review.rejected.add(field)


def restore(item: Item, field: NonNegativeInt) -> None:
    with workspace.current().correcting(item.id) as review:
        review.relabelled.pop(field, None)
        review.rejected.discard(field)


def add_region(item: Item, region: Region) -> None:
    with workspace.current().correcting(item.id) as review:
        review.regions.append(region)


def remove_region(item: Item, region: Region) -> None:
    with workspace.current().correcting(item.id) as review:
        review.regions = [other for other in review.regions if other != region]


def move_hot_spot(item: Item, centre_um: Point | None) -> None:
    with workspace.current().correcting(item.id) as review:
        review.hot_spot_um = centre_um


def keep_view(item: Item, view: dict[str, object]) -> str:
    save_view(workspace.current().store, View.model_validate({**view, "item_id": item.id}))
    return SAVED


def undo_all(item: Item) -> None:
    """The kind of specimen is a fact about the slide and no correction, so it stays."""
    with workspace.current().correcting(item.id) as review:
        for name, value in Review(specimen=review.specimen):
            setattr(review, name, value)


def _check_field(item: Item, field: int) -> None:
    """A field is named by its place in one analysis, which another window may have replaced."""
    now = workspace.current().store.get(Item, item.id)
    if now.run != item.run or field >= now.progress.total:
        raise UroLensError("This slide has been analysed again. Choose the field once more.")


def _chosen_key(item: Item) -> str:
    return f"chosen-point-{item.id}"
