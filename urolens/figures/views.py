"""Any view as a picture, with what is laid over it, a scale bar and a legend."""

from itertools import cycle

import numpy as np

from urolens.cases.library import CloseUp, Library
from urolens.cases.records import Item, Scale, View
from urolens.figures.canvas import Canvas
from urolens.figures.legend import Key, with_legend
from urolens.figures.style import INK
from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.evidence import Evidence, Nuclei, Outlines
from urolens.pipeline.fields import Box, Layout
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.masked import MASKED_KEY, draw_masked
from urolens.pipeline.organs import Organ
from urolens.pipeline.overlays import Overlay, colour_cams, draw_overlay, greying, is_smooth, legend
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import HotSpot
from urolens.pipeline.tiling import size_um

RELABELLED = Key("Relabelled by the clinician", "#E6007E")
FRAGMENT = Key("Fragment’s number", INK)
OUTLINE_COLOURS = ("#2BFFF1", "#0050FF", "#FF2BD6")
HOT_SPOT_COLOUR = "#0050FF"
LANDMARKS_UP_TO_UM = 2500
"""In a wider view their dots would hide the tissue."""


def draw_view(library: Library, item: Item, view: View, longest_px: int) -> Rgb:
    """The tissue's longer side is `longest_px`. An opinion that is held back stays out."""
    if item.held_back:
        view = view.model_copy(update={"overlay": "none", "outlines": []})
    slide, reviewed = library.slide(item), library.reviewed(item)
    whole = _whole(slide)
    if reviewed and view.field is not None:
        whole = reviewed.fields.layout.box(view.field)
    canvas = Canvas(slide, view.box or whole, longest_px)
    if reviewed:
        is_close = view.field is not None or not item.is_slide
        cam_class = view.cam_class or item.organ.classes[-1]
        if is_close and view.overlay == "cam":
            _lay_cam(
                canvas, item.organ, library.close_up(item, view.field), cam_class, view.opacity
            )
            if (masked := draw_masked(reviewed.fields.layout)) is not None:
                extent = reviewed.fields.layout.extent
                canvas.lay(masked, extent, [Key(*MASKED_KEY)], opacity=view.opacity, smooth=True)
        else:
            _lay_overlay(canvas, reviewed, view.overlay, cam_class, view.opacity)
        if is_close and view.outlines:
            _draw_outlines(canvas, library.close_up(item, view.field), view.outlines)
        if is_close and view.trees != "none":
            close_up = library.close_up(item, view.field)
            _draw_trees(canvas, close_up.evidence.nuclei, close_up.box, view)
        _draw_corrections(canvas, reviewed)
        if item.summary and not (item.held_back or is_close):
            _draw_hot_spot(canvas, reviewed, item.summary.hot_spot)
            if item.summary.cores and view.box is None:
                _number_fragments(canvas, reviewed.fields.layout)
    return _finish(canvas, item.geometry.scale if item.geometry else None)


def draw_overview(
    slide: Slide,
    reviewed: Reviewed,
    scale: Scale,
    *,
    hot_spot: HotSpot | None = None,
    longest_px: int = 2000,
) -> Rgb:
    """All of a slide under its map of patterns, with no store."""
    canvas = Canvas(slide, _whole(slide), longest_px)
    _lay_overlay(canvas, reviewed, "classes", "", 0.5)
    _draw_corrections(canvas, reviewed)
    _draw_hot_spot(canvas, reviewed, hot_spot)
    return _finish(canvas, scale)


def region_keys(organ: Organ) -> dict[tuple[str, str], Key]:
    """By a region's kind and pattern."""
    return {
        ("include", ""): Key("Included", "#009E73"),
        ("exclude", ""): Key("Excluded", "#000000"),
        **{("pattern", one.key): Key(f"Drawn as {one.name}", one.colour) for one in organ.patterns},
    }


def coloured_outlines(evidence: Evidence) -> list[tuple[Outlines, str]]:
    """Each kind of object keeps its colour on the page, in a picture and in presenter mode."""
    return list(zip(evidence.outlines, cycle(OUTLINE_COLOURS)))


def fragment_middles_um(layout: Layout) -> dict[int, Floats]:
    """By its number, each one's most central field: a bent core's centre is on glass."""
    centres_um, numbers = layout.centres_um, np.unique(layout.fragments).tolist()
    pieces_um = {number: centres_um[layout.fragments == number] for number in numbers}
    return {
        number: own_um[np.linalg.norm(own_um - own_um.mean(axis=0), axis=1).argmin()]
        for number, own_um in pieces_um.items()
    }


def _whole(slide: Slide) -> Box:
    return Box(0, 0, *size_um(slide))


def _finish(canvas: Canvas, scale: Scale | None) -> Rgb:
    return with_legend(canvas.rgb, canvas.um_per_px, scale, canvas.keys)


def _keys(organ: Organ, overlay: Overlay, cam_class: str) -> list[Key]:
    if overlay == "cam":
        return [Key(f"{organ.pattern(cam_class).name}: weak to strong evidence", "", "heat")]
    return [Key(*entry) for entry in legend(organ, overlay)]


def _lay_overlay(
    canvas: Canvas, reviewed: Reviewed, overlay: Overlay, cam_class: str, opacity: float
) -> None:
    if overlay != "none":
        rgba = draw_overlay(reviewed, overlay, cam_class=cam_class)
        keys, extent = _keys(reviewed.organ, overlay, cam_class), reviewed.fields.layout.extent
        canvas.grey(opacity * greying(reviewed.organ, overlay))
        canvas.lay(rgba, extent, keys, opacity=opacity, smooth=is_smooth(reviewed.organ, overlay))


def _lay_cam(
    canvas: Canvas, organ: Organ, close_up: CloseUp, cam_class: str, opacity: float
) -> None:
    rgba = colour_cams(close_up.cams, organ.classes.index(cam_class))
    canvas.lay(rgba, close_up.box, _keys(organ, "cam", cam_class), opacity=opacity, smooth=True)


def _draw_outlines(canvas: Canvas, close_up: CloseUp, names: list[str]) -> None:
    for outlines, colour in coloured_outlines(close_up.evidence):
        if outlines.name in names:
            polygons_um = [polygon_um + close_up.box[:2] for polygon_um in outlines.polygons_um]
            key = Key(f"{outlines.name}: {len(polygons_um):,}", colour)
            canvas.lines(polygons_um, key, closed=True, edging=INK, weight=0.5)


def _draw_trees(canvas: Canvas, nuclei: Nuclei | None, box: Box, view: View) -> None:
    if nuclei is None:
        canvas.keys.append(Key("No trees: the nuclei could not be measured here", "#FFFFFF"))
        return
    from urolens.figures.trees import draw_trees  # Numba is slow to import.

    draw_trees(canvas, nuclei, box, view)


def _draw_corrections(canvas: Canvas, reviewed: Reviewed) -> None:
    layout = reviewed.fields.layout
    review = reviewed.review
    squares_um = [layout.box(i).corners_um() for i in review.relabelled if reviewed.corrected[i]]
    canvas.lines(squares_um, RELABELLED, closed=True)
    for (kind, pattern), key in region_keys(reviewed.organ).items():
        regions = [one for one in review.regions if (one.kind, one.pattern) == (kind, pattern)]
        canvas.lines([np.array(one.polygon_um) for one in regions], key, closed=True)


def _number_fragments(canvas: Canvas, layout: Layout) -> None:
    """As the table of cores names them."""
    if len(middles_um := fragment_middles_um(layout)) > 1:
        canvas.labels(np.array([*middles_um.values()]), list(map(str, middles_um)), FRAGMENT)


def _draw_hot_spot(canvas: Canvas, reviewed: Reviewed, spot: HotSpot | None) -> None:
    if spot is None:
        return
    name = reviewed.organ.landmark_name
    key = Key(f"Hot spot: {spot.count} {name.lower()}", HOT_SPOT_COLOUR)
    canvas.lines([spot.outline_um()], key, closed=True)
    if max(canvas.box[2:]) <= LANDMARKS_UP_TO_UM:
        canvas.dots(reviewed.landmarks_um, Key(name, HOT_SPOT_COLOUR))
