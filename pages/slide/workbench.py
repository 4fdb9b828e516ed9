"""The viewer of a slide's case page, with all that can be seen and corrected on it."""

from urolens import workspace
from urolens.cases.history import can_undo
from urolens.cases.records import Item
from urolens.figures.views import HOT_SPOT_COLOUR, fragment_middles_um
from urolens.pages.meeting.views import MAX_CAPTION_LENGTH
from urolens.pages.slide.actions import Choice, actions_on, choice_on
from urolens.pages.widgets import scene
from urolens.pages.widgets.components import mount
from urolens.pages.widgets.scene import Json
from urolens.pipeline.opinion import stored_opinion
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.carcinoma import describe_reading
from urolens.pipeline.prostate.glands import reading_at
from urolens.pipeline.review import Point, Reviewed
from urolens.pipeline.summary import percent


def show_workbench(item: Item, reviewed: Reviewed | None, field: int | None) -> None:
    """Without `reviewed`, the tissue alone: nothing of the model's reaches the browser."""
    key = f"slide-{item.id}-{item.run}"
    content = {
        "key": key,
        "max_caption_length": MAX_CAPTION_LENGTH,
        "image": scene.describe_image(item),
        "result": reviewed and _describe_result(item, reviewed, field),
    }
    mount("slide/workbench", content, key=key, actions=actions_on(item))


def _describe_field(reviewed: Reviewed, index: int, choice: Choice | None = None) -> Json:
    """What the model read in one field, and in the gland clicked, and the field's correction."""
    review = reviewed.review
    opinion = stored_opinion(reviewed.organ, reviewed.fields.readings, index)
    reading = opinion.headline if opinion.has_opinion else opinion.reasons[0]
    if opinion.has_opinion and reviewed.organ is not PROSTATE:
        reading += f", {percent(opinion.probabilities[opinion.pattern])}"
    reading += ", uncertain" if opinion.status == "uncertain" else ""
    is_gland = reviewed.organ is PROSTATE and choice and not choice.is_whole_field
    return {
        "gland": _describe_gland(reviewed, choice.point_um) if choice and is_gland else None,
        "index": index,
        "box": reviewed.fields.layout.box(index),
        "reading": reading,
        "colour": reviewed.organ.patterns[max(reviewed.labels[index], 0)].colour,
        "relabelled": review.relabelled.get(index),
        "rejected": index in review.rejected,
        "by_region": _effect_of_regions(reviewed, index),
    }


def _describe_gland(reviewed: Reviewed, point_um: Point) -> Json | None:
    if not (found := reading_at(reviewed.fields, point_um)):
        return None
    return {
        "name": "This gland" if found.rings_um else "This spot",
        "reading": describe_reading(found.probabilities),
        "point_um": point_um,
        "rings_um": [ring_um.round(1).tolist() for ring_um in found.rings_um],
    }


def _effect_of_regions(reviewed: Reviewed, index: int) -> str:
    if reviewed.left_out[index] and index not in reviewed.review.rejected:
        return "left out by a region"
    if reviewed.corrected[index] and index not in reviewed.review.relabelled:
        return f"drawn as {reviewed.organ.patterns[reviewed.labels[index]].name}"
    return ""


def _describe_result(item: Item, reviewed: Reviewed, field: int | None) -> Json:
    layout, summary = reviewed.fields.layout, item.summary
    deciding = summary.deciding if summary else []
    buds = {"url": scene.result_url(item, "landmarks.json"), "colour": HOT_SPOT_COLOUR}
    return {
        "filling_in": item.is_busy,
        "patterns": [vars(pattern) for pattern in item.organ.patterns],
        "overlays": scene.describe_overlays(item, layout),
        "corrections": scene.describe_corrections(item, layout),
        "hot_spot": scene.describe_hot_spot(item),
        "buds": buds if item.organ.landmark_name else None,
        "can_undo": can_undo(workspace.current().store, item.id),
        "fragments": _describe_fragments(reviewed) if summary and summary.cores else [],
        "field": None if field is None else _describe_field(reviewed, field, choice_on(item)),
        "deciding": [_describe_field(reviewed, one.index) | {"why": one.why} for one in deciding],
    }


def _describe_fragments(reviewed: Reviewed) -> list[Json]:
    sites = {number: core.site for core in reviewed.review.cores for number in core.fragments}
    return [
        {"number": number, "site": sites.get(number, ""), "point_um": point_um.tolist()}
        for number, point_um in fragment_middles_um(reviewed.fields.layout).items()
    ]
