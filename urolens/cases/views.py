"""A case's views: those that the clinician saved, and those that we suggest."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from urolens.cases.records import Case, Item, View
from urolens.cases.store import Store
from urolens.pipeline.fields import Box
from urolens.pipeline.overlays import OVERLAY_NAMES
from urolens.pipeline.summary import DecidingField, Summary

MAX_SUGGESTED_PATCHES = 4
MAX_SUGGESTED_FIELDS = 3
FIELD_CAM_OPACITY = 0.35
HOT_SPOT_MARGIN = 1.15


def views_of(store: Store, case: Case) -> list[View]:
    """The saved views, then our suggestions for each image that the clinician has not yet seen to.

    Our captions are written afresh each time, so they follow corrections.
    """
    items = {item.id: item for item in store.items(case.id)}
    views = (case.views or []) + _suggestions(_unedited(case, list(items.values())))
    return [_captioned(view, items[view.item_id]) for view in views if view.item_id in items]


@contextmanager
def editing_views(store: Store, case_id: str) -> Iterator[list[View]]:
    """The list that `views_of` gives, to be changed in place. A changed caption is the user's."""
    with store.editing(Case, case_id) as case:
        views = views_of(store, case)
        ours = {view.id: view.caption for view in views if view.suggested}
        yield views
        for view in views:
            view.suggested &= view.caption == ours.get(view.id, view.caption)
        case.suggested_for += [item.id for item in _unedited(case, store.items(case_id))]
        case.views = views


def without_opinion(view: View) -> View:
    """The same tissue with nothing on or under it that tells the model's opinion."""
    caption = "" if view.suggested else view.caption
    return view.model_copy(update={"overlay": "none", "cam_class": "", "caption": caption})


def shown_view(view: View, item: Item) -> View | None:
    """While an opinion is held back, so are the places that it made us suggest."""
    if not item.held_back:
        return view
    is_suggested_place = view.suggested and (view.box or view.field is not None)
    return None if is_suggested_place else without_opinion(view)


def _unedited(case: Case, items: Sequence[Item]) -> list[Item]:
    """An image that is still being analysed gets its turn later."""
    settled = [item for item in items if item.geometry and item.stage == "done"]
    return [item for item in settled if item.id not in case.suggested_for]


def _suggestions(items: Sequence[Item]) -> list[View]:
    """Of a batch of patches, only those that most need discussing."""
    patches = [item for item in items if not item.is_slide]
    passed_over = {item.id for item in sorted(patches, key=_priority)[MAX_SUGGESTED_PATCHES:]}
    return [
        View(
            id=_stable_id(item, look), created=item.created, item_id=item.id, suggested=True, **look
        )
        for item in items
        if item.id not in passed_over
        for look in _looks(item)
    ]


def _looks(item: Item) -> list[dict[str, Any]]:
    summary = item.summary
    if not (summary and summary.has_opinion):
        return [{}]
    if not item.is_slide:
        trees = [{"trees": "both"}] if item.organ.has_trees else []
        return [{"overlay": "cam", "cam_class": summary.pattern}, *trees]
    fields = _varied(summary.deciding)[:MAX_SUGGESTED_FIELDS]
    looks: list[dict[str, Any]] = [{"overlay": "classes"}]
    for field in fields:
        heat = {"overlay": "cam", "cam_class": field.pattern or summary.pattern}
        looks.append({"field": field.index, "opacity": FIELD_CAM_OPACITY, **heat})
    if fields and item.organ.has_trees:
        looks.append({"field": fields[0].index, "trees": "both"})
    if box := _hot_spot_box(summary):
        looks.append({"box": box})
    return looks


def _varied(fields: Sequence[DecidingField]) -> list[DecidingField]:
    """The first field of each reason comes before the second of any."""
    reasons = [field.why for field in fields]
    turns = [reasons[:position].count(why) for position, why in enumerate(reasons)]
    return [fields[position] for position in sorted(range(len(fields)), key=turns.__getitem__)]


def _hot_spot_box(summary: Summary) -> Box | None:
    if not (spot := summary.hot_spot) or not spot.count:
        return None
    reach_um = HOT_SPOT_MARGIN * spot.radius_um
    return Box(spot.centre_um[0] - reach_um, spot.centre_um[1] - reach_um, *[2 * reach_um] * 2)


def _captioned(view: View, item: Item) -> View:
    return view.model_copy(update={"caption": _caption(view, item)}) if view.suggested else view


def _caption(view: View, item: Item) -> str:
    summary = item.summary
    if summary is None:
        return ""
    if view.trees != "none":
        return "Minimum spanning trees of the nuclei"
    if view.field is not None:
        reasons = (one.why for one in summary.deciding if one.index == view.field)
        why = next(reasons, None)
        return f"Deciding field: {why}" if why else "A field that no longer decides the result"
    if view.box:
        return "The hot spot" if view.box == _hot_spot_box(summary) else "An earlier hot spot"
    headline = summary.headline + (" (uncertain)" if summary.status == "uncertain" else "")
    return f"{OVERLAY_NAMES['cam']}: {headline}" if view.overlay == "cam" else headline


def _priority(item: Item) -> tuple[bool, int, bool]:
    """Lowest first. The choice must not give away an opinion that is held back."""
    untouched = not (item.own_opinion or item.notes)
    if item.held_back or not (item.summary and item.summary.has_opinion):
        return untouched, 1, True
    severity = item.organ.classes.index(item.summary.pattern)
    return untouched, -severity, item.summary.status == "graded"


def _stable_id(item: Item, look: dict[str, Any]) -> str:
    return hashlib.sha256(f"{item.id} {item.run} {look}".encode()).hexdigest()[:16]
