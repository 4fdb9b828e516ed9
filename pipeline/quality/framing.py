"""What a camera or a screen adds to tissue: an eyepiece's surround, panels and drawn lines.

Most sizes are in pixels, as these things are made in pixels whatever the scale.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb

DARKEST_FIELD = 90
GREYEST_SURROUND = 0.45
"""Of the light in the field."""
MIN_SURROUND_SHARE = 0.005
RIM_SHARE = 0.02
"""Of the field's diameter: its rim is blurred and fringed with colour."""

FLAT_LEVELS = 5
EDGE_LEVELS = 12
MIN_PANEL_PX = 12
MAX_PANEL_SHARE = 0.3

LINE_COLOURS = ((255, 0, 0), (200, 0, 0), (255, 0, 255), (0, 0, 255), (255, 128, 0), (0, 0, 0))
"""Those that viewers draw in and that a stain may come near."""
LINE_TOLERANCES = (45, 80, 115)
MIN_LINE_PX = 40
MAX_LINE_WIDTH_PX = 12
PURE_GREENNESS = 150
LONGEST_FIBRE_UM = 45
"""A spindle nucleus or a stained membrane is as smooth and dark as a line, but only so far."""
EDGE_PX = 6


def find_surround(rgb: Rgb) -> Mask:
    """The dark around an eyepiece's field, if the image (height, width, 3) is such a picture."""
    field = _field_of_view(rgb)
    if field is None:
        return np.zeros(rgb.shape[:2], bool)
    depth = cv2.distanceTransform(field.view(np.uint8), cv2.DIST_L2, 5)
    if circle := _circle(field):  # Its rim darkens the image's edge from just outside, too.
        (y, x), radius_px = circle
        rows, columns = np.ogrid[: len(field), : field.shape[1]]
        depth = np.minimum(depth, radius_px - np.hypot(rows - y, columns - x))
    return np.asarray(depth <= 1 + RIM_SHARE * 2 * np.sqrt(field.sum() / np.pi))


def field_diameter_px(rgb: Rgb) -> float | None:
    """The width of an eyepiece's round field, of which the image may show only arcs."""
    field = _field_of_view(rgb)
    circle = None if field is None else _circle(field)
    return 2 * circle[1] if circle else None


def _field_of_view(rgb: Rgb) -> Mask | None:
    """The one light, convex part of an image that is dark around it. Fluorescence has none."""
    brightest = np.asarray(cv2.blur(_brightest(rgb), (5, 5)), np.uint8)
    light = np.percentile(brightest[::4, ::4], 95)
    if light < DARKEST_FIELD:
        return None
    # A corner of dense tissue is dark too, but not so black.
    field = _hull(brightest > 0.3 * light)
    if field is not None and np.percentile(brightest[~field], 75) < 0.22 * light:
        return field
    # Stray light greys a surround, which is then still more even and round than any tissue.
    field = _hull(brightest > GREYEST_SURROUND * light)
    if field is None or not _circle(field):
        return None
    return field if np.ptp(np.percentile(brightest[~field], (20, 70))) < 0.08 * light else None


def _hull(is_lit: Mask) -> Mask | None:
    """Around the large lit parts, if they fill most of it and leave a surround."""
    if is_lit.mean() > 1 - MIN_SURROUND_SHARE:
        return None
    outlines = cv2.findContours(is_lit.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    field = np.zeros(is_lit.shape, np.uint8)
    lit = [one for one in outlines[0] if cv2.contourArea(one) > 0.03 * field.size]
    if not lit:
        return None
    inside = cv2.fillConvexPoly(field, cv2.convexHull(np.concatenate(lit)), (1,)) > 0
    return None if inside.mean() > 1 - MIN_SURROUND_SHARE or is_lit[inside].mean() < 0.6 else inside


def _circle(field: Mask) -> tuple[Floats, float] | None:
    """The centre, as row and column, and the radius of the one that its rim follows, if any."""
    rim = field & ~cv2.erode(field.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    points = np.argwhere(rim).astype(float)
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(terms, (points**2).sum(axis=1))[0][:2]
    radii = np.hypot(*(points - centre).T)
    is_round = radii.std() < 0.02 * radii.mean() and radii.mean() < max(field.shape)
    return (centre, float(radii.mean())) if is_round else None


def find_panels(rgb: Rgb) -> Mask:
    """Toolbars, side panels, overview insets and the box of a scale bar: upright and flat."""
    spread = _brightest(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)))
    is_flat, is_edge = spread <= FLAT_LEVELS, spread > EDGE_LEVELS
    panels = np.zeros(is_flat.shape, bool)
    for turns in range(4):
        turned = np.rot90(rgb, turns), np.rot90(is_flat, turns), np.rot90(is_edge, turns)
        np.rot90(panels, turns)[: _margin_px(*turned)] = True

    # JPEG ripples a flat colour near lettering, but white stays nearly white.
    is_white = cv2.inRange(rgb, np.full(3, 246), np.full(3, 255)) > 0
    for fill in (is_flat & ~panels, is_white & ~panels):
        _, numbers, stats, _ = cv2.connectedComponentsWithStats(fill.view(np.uint8), connectivity=4)
        for number in np.flatnonzero((stats[1:, 2:4] >= MIN_PANEL_PX).all(axis=1)) + 1:
            x, y, width, height, _ = stats[number]
            box = np.s_[y : y + height, x : x + width]
            is_small = width * height < MAX_PANEL_SHARE * panels.size
            in_corner = {x, x + width} & {0, rgb.shape[1]} and {y, y + height} & {0, len(rgb)}
            if is_small and _is_box(numbers[box] == number, rgb[box], whole=bool(in_corner)):
                panels[max(y - 4, 0) : y + height + 4, max(x - 4, 0) : x + width + 4] = True
    return panels


def _is_box(flat: Mask, rgb: Rgb, *, whole: bool) -> bool:
    """Whether a flat colour runs all round its bounds, with lettering or a picture inside."""
    rims = sorted(np.rot90(flat, turns)[:3].any(axis=0).mean() for turns in range(4))
    # An overview's tissue may reach one of its sides. So may real tissue, on glass in a corner.
    is_framed = rims[0] > (0.9 if whole else 0.4) and rims[1] > 0.85 and rims[2] > 0.95
    return is_framed and not _is_glass(rgb[2:-2, 2:-2])


def _margin_px(rgb: Rgb, is_flat: Mask, is_edge: Mask) -> int:
    """The depth of a mostly flat band along the top that ends in a straight edge."""
    rows = int(MAX_PANEL_SHARE * len(rgb))
    flat_so_far = is_flat[:rows].mean(axis=1).cumsum() / np.arange(1, rows + 1)
    ends = np.flatnonzero((is_edge[:rows].mean(axis=1) > 0.6) & (flat_so_far > 0.6))
    # Tissue is all edges, so the band ends at the first that has no flat rows just below.
    for end in ends[ends > 3]:
        is_sudden = is_flat[max(end - 3, 0) : end].mean(axis=1).max() > 0.75
        if is_sudden and is_flat[end + 2 : end + 10].mean() < 0.6:
            band = rgb[: end - 2]
            return 0 if _is_glass(band) or _is_filler(band) else int(end) + 3
    return 0


def _is_filler(rgb: Rgb) -> bool:
    """A scanner's pure white beside scraps of tissue, which are coloured as lettering is not."""
    darkest = rgb.min(axis=2)
    return bool(np.median(darkest) >= 250 and np.median(np.ptp(rgb[darkest < 200], axis=1)) > 30)


def _is_glass(rgb: Rgb) -> bool:
    """Light, with no lettering or picture on it."""
    return not rgb.size or bool(np.mean(rgb.min(axis=2) < 200) < 0.01)


def find_lines(rgb: Rgb, um_per_px: float) -> Mask:
    """Outlines, arrows and rulers: long, thin, smooth and of one pure colour.

    Short pieces, such as a label's letters, count only in an image that has surely been drawn on.
    """
    red, green, blue = (one.astype(np.int16) for one in cv2.split(rgb))
    # Yellow, green and cyan: stains absorb green at least as much as the other two together.
    greenness = np.where(green > np.maximum(red, blue) - 30, 2 * green - red - blue, 0)
    pieces = []
    for piece in _thin_pieces(greenness > 30, min_px=10):
        if (strength := np.percentile(greenness[piece], 90)) > 70:
            pieces.append((piece, strength > PURE_GREENNESS))
    # Azure and violet: haematoxylin is as blue only where it is dark.
    is_bright_blue = (blue > 185) & (blue - np.maximum(red, green) > 60)
    found = _thin_pieces(is_bright_blue, min_px=MIN_LINE_PX, smooth=True)
    pieces += [(piece, False) for piece in found]
    for colour in LINE_COLOURS:
        distance = _brightest(cv2.absdiff(rgb, np.array([*colour, 0.0])))
        for tolerance in LINE_TOLERANCES:
            is_pure = any(colour) and tolerance == LINE_TOLERANCES[0]
            found = _thin_pieces(distance < tolerance, min_px=MIN_LINE_PX, smooth=True)
            pieces += [(piece, is_pure) for piece in found]

    lines = np.zeros(greenness.shape, np.uint8)
    longer_than_cells_px = max(LONGEST_FIBRE_UM / um_per_px, 1.5 * MIN_LINE_PX)
    if any(
        _reach_px(piece, lines.shape) >= (MIN_LINE_PX / 2 if is_pure else longer_than_cells_px)
        for piece, is_pure in pieces
    ):
        for piece, _ in pieces:
            lines[piece] = 1
    # JPEG bleeds a line's colour into its neighbours.
    return np.asarray(cv2.dilate(lines, np.ones((7, 7), np.uint8)) > 0)


def _reach_px(piece: tuple[Ints, Ints], shape: tuple[int, ...]) -> int:
    """A piece's extent, away from the image's edge, where cutting and coding leave lines too."""
    points = np.column_stack(piece)
    inner = points[((points >= EDGE_PX) & (points < np.subtract(shape, EDGE_PX))).all(axis=1)]
    return int(np.ptp(inner, axis=0).max()) if len(inner) else 0


def _thin_pieces(mask: Mask, *, min_px: int, smooth: bool = False) -> Iterator[tuple[Ints, Ints]]:
    """The rows and columns of each piece of a mask that is long and thin."""
    if np.count_nonzero(mask) < min_px:
        return
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for number in np.flatnonzero(stats[1:, 2:4].max(axis=1) >= min_px) + 1:
        x, y, width, height, area = stats[number]
        piece = numbers[y : y + height, x : x + width] == number
        outlines = cv2.findContours(piece.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        length = sum(cv2.arcLength(outline, closed=True) for outline in outlines) / 2
        if area > MAX_LINE_WIDTH_PX * length:
            continue
        if smooth:
            corners = sum(len(cv2.approxPolyDP(one, 1.5, closed=True)) for one in outlines)
            if length < 8 * corners or length**2 < 20 * area:
                continue
        rows, columns = np.nonzero(piece)
        yield rows + y, columns + x


def _brightest(rgb: cv2.typing.MatLike) -> Rgb:
    red, green, blue = cv2.split(rgb)
    return np.asarray(cv2.max(cv2.max(red, green), blue), np.uint8)
