"""Field maps drawn as text, a character a field."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from urolens.pipeline.fields import MAP_PX, FieldMap, Layout, Readings, State
from urolens.pipeline.tiling import MIN_TISSUE_SHARE

FIELD_UM = 250.0
DRAWN_UM_PER_PX = 7.0
UNASSESSED = {"b": State.BLURRED, "x": State.UNREADABLE}


def field_map(drawing, class_count=4, *, buds_um=(), sureness=0.94):
    """Digits are class indices, `b` blurred, `x` unreadable, a space glass. A line is a fragment,
    and lines lie apart."""
    marks = [
        (column, 3 * row, mark)
        for row, line in enumerate(drawing.split("\n"))
        for column, mark in enumerate(line)
        if mark != " "
    ]
    cells = np.array([mark[:2] for mark in marks])
    layout = Layout(
        kind="slide",
        field_um=(FIELD_UM, FIELD_UM),
        grid=tuple((cells.max(axis=0) + 1).tolist()),
        cells=cells,
        tissue_mm2=np.full(len(cells), FIELD_UM**2 / 1e6),
        fragments=cells[:, 1] // 3 + 1,
    )
    blank = Readings.blank(len(cells), class_count, "slide", State.GRADED)
    for index, (*_, mark) in enumerate(marks):
        if mark in UNASSESSED:
            blank.states[index] = UNASSESSED[mark]
        else:
            blank.probabilities[index] = (1 - sureness) / (class_count - 1)
            blank.probabilities[index, int(mark)] = sureness
    buds = np.array(buds_um, np.float32).reshape(-1, 2)
    return FieldMap(layout, replace(blank, landmarks_um=buds))


def drawn_slide(tissue, classes, *, epithelium=None, logit=6.0):
    """A prostate slide from pictures at DRAWN_UM_PER_PX: its tissue, and each pixel's class."""
    side = MAP_PX["slide"]

    def tiles(image):
        return image.reshape(-1, side, image.shape[1] // side, side).swapaxes(1, 2)

    shares = tiles(tissue).mean(axis=(2, 3))
    kept = shares >= MIN_TISSUE_SHARE
    masks, labels = tiles(tissue)[kept], tiles(classes)[kept]
    field_um = side * DRAWN_UM_PER_PX
    layout = Layout(
        kind="slide",
        field_um=(field_um, field_um),
        grid=kept.shape[::-1],
        cells=np.argwhere(kept)[:, ::-1],
        tissue_mm2=shares[kept] * field_um**2 / 1e6,
        fragments=np.ones(kept.sum(), int),
        tissue=masks,
    )
    readings = Readings.blank(len(layout), 4, "slide", State.GRADED)
    cams = logit * (labels[:, None] == np.arange(4)[:, None, None])
    readings.cams[:] = cams[..., 1::2, 1::2]
    means = (cams * masks[:, None]).sum(axis=(2, 3)) / masks.sum(axis=(1, 2))[:, None]
    readings.probabilities[:] = softmax(means, axis=1)
    if epithelium is not None:
        readings.epithelium[:] = 255 * tiles(epithelium)[kept]
    return FieldMap(layout, readings)
