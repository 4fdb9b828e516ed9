"""A case's views: those that the clinician saved, and those that we suggest.

A suggestion is stored as a place in the list and a role, such as the hot spot of one slide. Its
look and caption are worked out from the result each time, so both follow corrections.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from urolens.cases.records import Case, Item, Role, View, new_identifier
from urolens.cases.results import load_layout
from urolens.cases.store import Store
from urolens.pipeline.fields import Box
from urolens.pipeline.overlays import OVERLAY_NAMES
from urolens.pipeline.summary import DecidingField, Summary

MAX_SUGGESTED = 4
FIELD_CAM_OPACITY = 0.35
HOT_SPOT_MARGIN = 1.15
FIELD_ROLES: tuple[Role, ...] = ("field-1", "field-2", "field-3")
ROLE_RANKS: dict[Role | None, float] = {
    "overview": 0,
    "field-1": 0.5,
    "hot-spot": 0.75,
    "trees": 1.5,
    "field-2": 1.75,
    "field-3": 2.5,
}
"""Added to an image's rank in its case: the second image's overview precedes the first's trees."""


def views_of(store: Store, case: Case) -> list[View]:
    """In the order of presentation."""
    return [view for view in _current_views(store, case) if not view.removed]


def removed_views(store: Store, case: Case) -> list[View]:
    return [view for view in _current_views(store, case) if view.removed]


@contextmanager
def editing_views(store: Store, case_id: str) -> Iterator[list[View]]:
    """A case's views, with the removed ones, to be changed in place."""
    with store.editing(Case, case_id) as case:
        views = _current_views(store, case)
        current = {view.id for view in views}
        # A suggestion that this result does not call for may come back with the next correction.
        dormant = [v for v in case.views if v.id not in current and (v.kept or v.removed)]
        yield views
        case.views = views + dormant


def save_view(store: Store, view: View) -> None:
    own = {"id": new_identifier(), "suggested": False, "role": None}
    with editing_views(store, store.get(Item, view.item_id).case_id) as views:
        views.append(view.model_copy(update=own))


def set_caption(store: Store, case_id: str, view_id: str, caption: str) -> None:
    """A suggestion becomes the clinician's own, and stays on the tissue that they described."""
    with editing_views(store, case_id) as views:
        for view in views:
            if view.id == view_id and view.caption != caption:
                view.caption, view.suggested = caption, False


def set_removed(store: Store, case_id: str, view_id: str, *, removed: bool) -> None:
    with editing_views(store, case_id) as views:
        for view in views:
            if view.id == view_id:
                view.removed, view.kept = removed, not removed


def swap_views(store: Store, case_id: str, one: str, other: str) -> None:
    with editing_views(store, case_id) as views:
        places = [place for place, view in enumerate(views) if view.id in (one, other)]
        for place, view in zip(places, [views[place] for place in reversed(places)], strict=True):
            views[place], view.kept = view, True


def restore_suggestions(store: Store, case_id: str) -> None:
    """The suggestions as for a new case, and after them the clinician's own views."""
    with store.editing(Case, case_id) as case:
        own = [
            view.model_copy(update={"id": new_identifier(), "role": None})
            for view in case.views
            if not view.suggested
        ]
        case.views = _chosen_suggestions(store.items(case_id)) + own


def carry_over_views(store: Store, item: Item, *, stretch: float) -> None:
    """Before a new analysis, which lays a new grid and multiplies every length by `stretch`.

    A view of one field becomes a view of the tissue that the field covered.
    """
    layout = load_layout(store, item)
    with store.editing(Case, item.case_id) as case:
        for view in (view for view in case.views if view.item_id == item.id):
            if layout and view.field is not None:
                view.box = view.box or layout.box(view.field)
            view.box, view.field = view.box and Box(*(stretch * um for um in view.box)), None
            if view.cam_class not in item.organ.classes:
                view.cam_class = ""


def _current_views(store: Store, case: Case) -> list[View]:
    items = {item.id: item for item in store.items(case.id)}
    unplaced = {(view.item_id, view.role): view for view in _chosen_suggestions([*items.values()])}
    views = []
    for view in case.views:
        item, suggestion = items[view.item_id], unplaced.pop((view.item_id, view.role), None)
        if view.kept and not suggestion:
            suggestion = next((one for one in _suggestions(item) if one.role == view.role), None)
        if not view.suggested:
            views.append(_on_its_field(store, view, item))
        elif suggestion:
            place = view.model_dump(include={"id", "kept", "removed"})
            views.append(suggestion.model_copy(update=place))
    return [*views, *unplaced.values()]


def _on_its_field(store: Store, view: View, item: Item) -> View:
    """Trees and outlines belong to a field, which a slide's view loses with a new analysis."""
    needs_field = item.is_slide and view.field is None and (view.trees != "none" or view.outlines)
    if not (needs_field and (layout := load_layout(store, item))):
        return view
    centre_um = (view.box or layout.extent).corners_um().mean(axis=0)
    nearest = int(np.linalg.norm(layout.centres_um - centre_um, axis=1).argmin())
    return view.model_copy(update={"field": nearest, "box": None})


def _chosen_suggestions(items: Sequence[Item]) -> list[View]:
    """The few that most need discussing, image by image. Each organ's images rank by themselves."""
    analysed = sorted(filter(_is_analysed, items), key=_interest, reverse=True)
    ranked = [
        (rank + ROLE_RANKS[view.role], view)
        for organ in dict.fromkeys(item.organ_key for item in analysed)
        for rank, item in enumerate([i for i in analysed if i.organ_key == organ][:MAX_SUGGESTED])
        for view in _suggestions(item)
    ]
    best = {view.id for _, view in sorted(ranked, key=lambda pair: pair[0])[:MAX_SUGGESTED]}
    return [view for _, view in ranked if view.id in best]


def _is_analysed(item: Item) -> bool:
    return item.geometry is not None and item.stage == "done"


def _interest(item: Item) -> tuple[object, ...]:
    """Slides, then the patches that the clinician has written on; of each, the worst first."""
    is_noted = not item.is_slide and bool(item.own_opinion or item.notes)
    return item.is_slide, is_noted, item.severity


def _suggestions(item: Item) -> list[View]:
    """While an opinion is held back, so are the places that it would make us suggest."""
    looks = _looks(item, item.shown_summary) if _is_analysed(item) else {}
    return [
        View(
            id=hashlib.sha256(f"{item.id} {role}".encode()).hexdigest()[:16],
            created=item.created,
            item_id=item.id,
            suggested=True,
            role=role,
            **look,
        )
        for role, look in looks.items()
    ]


def _looks(item: Item, summary: Summary | None) -> dict[Role, dict[str, Any]]:
    if not (summary and summary.has_opinion):
        return {"overview": {"caption": summary.headline if summary else ""}}
    trees = {"trees": "both", "caption": "Minimum spanning trees of the nuclei"}
    looks: dict[Role, dict[str, Any]]
    if not item.is_slide:
        looks = {"overview": _look_of_patch(item, summary)}
        return looks | ({"trees": trees} if item.organ.has_trees else {})
    looks = {"overview": {"overlay": "classes", "caption": summary.qualified_headline}}
    fields = _varied(summary)
    for role, field in zip(FIELD_ROLES, fields, strict=False):
        looks[role] = {
            "field": field.index,
            "overlay": "cam",
            "cam_class": field.pattern or summary.pattern,
            "opacity": FIELD_CAM_OPACITY,
            "caption": f"Deciding field: {field.why}",
        }
    if fields and item.organ.has_trees:
        looks["trees"] = trees | {"field": fields[0].index}
    if (spot := summary.hot_spot) and spot.count:
        (x_um, y_um), reach_um = spot.centre_um, HOT_SPOT_MARGIN * spot.radius_um
        box = Box(x_um - reach_um, y_um - reach_um, 2 * reach_um, 2 * reach_um)
        looks["hot-spot"] = {"box": box, "caption": "The hot spot"}
    return looks


def _look_of_patch(item: Item, summary: Summary) -> dict[str, Any]:
    headline = summary.qualified_headline
    if summary.carcinoma:  # The models that make this call also map the glands.
        return {"overlay": "classes", "caption": headline}
    if summary.pattern == item.organ.classes[0]:  # Its heat would cover all, and point to nothing.
        return {"caption": headline}
    caption = f"{OVERLAY_NAMES['cam']}: {headline}"
    return {"overlay": "cam", "cam_class": summary.pattern, "caption": caption}


def _varied(summary: Summary) -> list[DecidingField]:
    """The first deciding field of each reason comes before the second of any."""
    reasons = [field.why for field in summary.deciding]
    turns = [reasons[:position].count(why) for position, why in enumerate(reasons)]
    return [summary.deciding[at] for at in sorted(range(len(turns)), key=turns.__getitem__)]
