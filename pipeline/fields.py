"""The result of an analysis: a grid of fields and what was read in each.

A patch is the smallest case, often a grid of one. Positions are in µm from the top left corner of
the scanned area, so that they hold at any resolution.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import fields as dataclass_fields
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from urolens.pipeline.arrays import Floats, Ints, Mask

Kind = Literal["patch", "slide"]


class Box(NamedTuple):
    """A rectangle on the tissue."""

    x_um: float
    y_um: float
    width_um: float
    height_um: float

    def corners_um(self) -> Floats:
        """(4, 2) x and y, clockwise from the top left."""
        return np.asarray(np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)]) * self[2:] + self[:2])


class State(IntEnum):
    """How a field fared. The numbers are stored in cases."""

    GRADED = 0
    UNCERTAIN = 1
    UNFAMILIAR = 2
    BLURRED = 3
    UNREADABLE = 4
    PENDING = 5
    FAINT_STAIN = 6
    DIFFUSE_STAIN = 7
    INK = 8


class Artefact(IntEnum):
    """What covers a pixel. The numbers are stored in cases."""

    NONE = 0
    SURROUND = 1
    PEN = 2
    LINE = 3
    PANEL = 4
    PEN_ON_TISSUE = 5


class Doubt(NamedTuple):
    """Why a field needs review whatever its probabilities, in a clinician's words."""

    of_tissue: str
    """Completes "40% of the tissue is"."""
    of_field: str


DOUBTS = {
    State.UNFAMILIAR: Doubt(
        "unlike what the model learned from",
        "This tissue is unlike what the model learned from. "
        "Check the organ, the stain and the scale.",
    ),
    State.FAINT_STAIN: Doubt(
        "faintly stained", "The staining is faint, so the outline of the tumour is unreliable."
    ),
    State.DIFFUSE_STAIN: Doubt(
        "diffusely stained",
        "The staining is diffuse, as in necrosis or cautery, so no buds are counted here.",
    ),
    State.INK: Doubt(
        "under ink or dirt",
        "Ink, dirt or a drawn mark covers part of the tissue and may hide cells.",
    ),
}
UNASSESSED = {
    State.BLURRED: "out of focus",
    State.UNREADABLE: "unreadable in the file",
    State.PENDING: "not yet analysed",
}


@dataclass(frozen=True)
class Layout:
    """The fields that hold tissue, in the order in which they are read."""

    kind: Kind
    field_um: tuple[float, float]
    """Width and height."""
    grid: tuple[int, int]
    """Columns and rows, glass included."""
    cells: Ints
    """(n, 2) column and row."""
    tissue_mm2: Floats
    fragments: Ints
    """(n,) the piece of tissue that each field lies on, numbered from 1."""
    tissue: Mask | None = None
    """(n, side, side) where in each field the tissue is. None if it was not recorded."""
    covered: Ints | None = None
    """(height, width) of Artefact, spanning the extent. None if nothing is covered."""
    is_relit: bool = False
    """Whether a colour cast or shading was corrected."""

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def centres_um(self) -> Floats:
        return (self.cells + 0.5) * self.field_um

    @property
    def extent(self) -> Box:
        """What the whole grid covers, which may reach past the image's edge."""
        return Box(0, 0, self.grid[0] * self.field_um[0], self.grid[1] * self.field_um[1])

    def box(self, index: int) -> Box:
        x_um, y_um = (self.cells[index] * self.field_um).tolist()
        return Box(x_um, y_um, *self.field_um)

    def tissue_tiles(self, side_px: int, fields: Ints | slice = np.s_[:]) -> Mask:
        """(n, side_px, side_px) the tissue of some fields."""
        if self.tissue is None:
            return np.ones((len(self.cells[fields]), side_px, side_px), bool)
        nearest = (2 * np.arange(side_px) + 1) * self.tissue.shape[1] // (2 * side_px)
        return self.tissue[fields][:, nearest][:, :, nearest]

    def paint(self, values: np.ndarray, *, background: float = 0) -> np.ndarray:
        """Lay one value a field, (n, ...), out on the grid: (rows, columns, ...)."""
        painted = np.full((*self.grid[::-1], *values.shape[1:]), background, values.dtype)
        painted[self.cells[:, 1], self.cells[:, 0]] = values
        return painted

    def stitch(self, tiles: np.ndarray) -> np.ndarray:
        """Lay one picture a field, (n, side, side, ...), out as one picture of the grid."""
        grid = self.paint(tiles)
        rows, columns, side_px = grid.shape[:3]
        return grid.swapaxes(1, 2).reshape(rows * side_px, columns * side_px, *tiles.shape[3:])

    def fields_at(self, points_um: Floats) -> Ints:
        """The index of the field under each point (m, 2), or -1 on glass."""
        cells = np.floor(points_um / self.field_um).astype(int)
        columns, rows = np.clip(cells, 0, np.subtract(self.grid, 1)).T
        found = self.paint(np.arange(len(self)), background=-1)[rows, columns]
        return np.where(((cells >= 0) & (cells < self.grid)).all(axis=1), found, -1)


@dataclass(frozen=True)
class Readings:
    """What was read in a run of consecutive fields. Unassessed fields hold zeros."""

    states: Ints
    probabilities: Floats
    """(n, classes)."""
    cams: Floats
    """(n, classes, side, side)."""
    landmarks_um: Floats
    """(m, 2) the buds that were complete with these fields. Some lie in earlier ones."""
    epithelium: Ints
    """(n, side, side) of 255; all 0 from a model that does not map it."""

    def __len__(self) -> int:
        return len(self.states)

    @classmethod
    def blank(cls, count: int, class_count: int, kind: Kind, state: State) -> "Readings":
        cam_px, map_px = CAM_PX[kind], MAP_PX[kind]
        return cls(
            states=np.full(count, state, np.uint8),
            probabilities=np.zeros((count, class_count), np.float32),
            cams=np.zeros((count, class_count, cam_px, cam_px), np.float16),
            landmarks_um=np.empty((0, 2), np.float32),
            epithelium=np.zeros((count, map_px, map_px), np.uint8),
        )

    @classmethod
    def join(cls, parts: Sequence["Readings"]) -> "Readings":
        names = [column.name for column in dataclass_fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


CAM_PX: dict[Kind, int] = {"patch": 64, "slide": 16}
"""The side at which a field's class activation maps are kept."""
MAP_PX: dict[Kind, int] = {"patch": 64, "slide": 32}
"""The same for its epithelium, and so for the map of glands."""


@dataclass(frozen=True)
class FieldMap:
    """A layout with a reading for each of its fields."""

    layout: Layout
    readings: Readings

    @classmethod
    def assemble(cls, layout: Layout, parts: Sequence[Readings], class_count: int) -> "FieldMap":
        """Join the runs read so far; the remaining fields are pending."""
        remaining = len(layout) - sum(len(part) for part in parts)
        pending = Readings.blank(remaining, class_count, layout.kind, State.PENDING)
        return cls(layout, Readings.join([*parts, pending]))

    def stitched_cams(self) -> Floats:
        """(classes, h, w), spanning the layout's extent."""
        return self.layout.stitch(self.readings.cams.transpose(0, 2, 3, 1)).transpose(2, 0, 1)
