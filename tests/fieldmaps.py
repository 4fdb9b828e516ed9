"""Field maps drawn as text, a character a field."""

import numpy as np

from urolens.pipeline.fields import CAM_PX, FieldMap, Layout, Readings, State

FIELD_UM = 250.0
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
    blank = Readings.blank(len(cells), class_count, CAM_PX["slide"], State.GRADED)
    for index, (*_, mark) in enumerate(marks):
        if mark in UNASSESSED:
            blank.states[index] = UNASSESSED[mark]
        else:
            blank.probabilities[index] = (1 - sureness) / (class_count - 1)
            blank.probabilities[index, int(mark)] = sureness
    buds = np.array(buds_um, np.float32).reshape(-1, 2)
    return FieldMap(layout, Readings(blank.states, blank.probabilities, blank.cams, buds))
