"""The growth pattern of a cytokeratin-stained field: its tumour cells, then DCEAC."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb
from urolens.pipeline.bladder.budding import HALF
from urolens.pipeline.bladder.cells import map_cells
from urolens.pipeline.bladder.chromogen import StainProfile, map_stain, measure_stain, stain_input
from urolens.pipeline.bladder.evidence import describe_tumour
from urolens.pipeline.bladder.head import ClusterHead
from urolens.pipeline.bladder.objects import PIXEL_UM2, Mapped
from urolens.pipeline.bladder.refitting import refit_head
from urolens.pipeline.conformal import prediction_set
from urolens.pipeline.evidence import Evidence, Placement
from urolens.pipeline.fields import State
from urolens.pipeline.grader import Features, Grader, Reading, stacked
from urolens.pipeline.models import Head, Model
from urolens.pipeline.organs import BLADDER

FIELD_PX = 128
CAM_KNEE = 10.0
"""A lone bud carries a whole field's evidence. Above this a CAM is shown by its logarithm."""
NEIGHBOURS = 5
ONE_CELL_UM2, MOST_NON_TUMOUR = 120.0, 0.6


class Settings(BaseModel):
    """What a field's evidence is set beside."""

    map_embeddings: list[list[float]] = []
    map_xy: list[tuple[float, float]] = []
    """The embedding and the place of each of the evaluation's map points."""
    quantiles: dict[str, dict[str, list[float]]] = {}
    """By measure and by the pattern that the model gives: its spread in the training patches."""


class BladderGrader(Grader[StainProfile | None]):
    """Its encoders are `dceac` and, unless that reads the plain chromogen map, `cells`."""

    organ = BLADDER
    counts_buds = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.settings = model.settings(Settings)
        self._dceac, self._cells = model.encoders["dceac"], model.encoders.get("cells")
        self.head = ClusterHead.of(model.head)

    def profile(self, samples: Sequence[Rgb]) -> StainProfile | None:
        return None if self._cells else measure_stain(samples)

    def encode(self, fields: Rgb, profile: StainProfile | None) -> list[Features]:
        maps = self._map(fields, profile)
        return [
            found
            | {
                "tumour": np.packbits(mapped.tumour.mask, axis=1),
                "halves": np.packbits(
                    np.zeros(fields.shape[1:3], bool) if mapped.halves is None else mapped.halves, 1
                ),
                "width_px": np.array(fields.shape[2]),
                "doubt": np.array(mapped.doubt or 0, np.uint8),
            }
            for mapped, found in zip(maps, self._embed(fields, maps), strict=True)
        ]

    def classify(self, features: Sequence[Features]) -> list[Reading]:
        embeddings = stacked(features, "embedding")
        probabilities, novelty = self.head.probabilities(embeddings), self.head.novelty(embeddings)
        cams = self.head.activation_maps(embeddings, stacked(features, "latent"))
        cams = np.arcsinh(cams / CAM_KNEE)
        readings = []
        for row, found in enumerate(features):
            doubt = State.UNFAMILIAR if novelty[row] > self.head.novelty_distance else None
            doubt = State(int(found["doubt"])) if found["doubt"] else doubt
            tumour = np.unpackbits(found["tumour"], axis=1, count=int(found["width_px"]))
            if self._cells and np.count_nonzero(tumour) * PIXEL_UM2 >= ONE_CELL_UM2:
                probabilities[row] = _never_cleared(probabilities[row])
            # The specks of a haze would draw the hot spot away from the tumour.
            halves = np.unpackbits(found.get("halves", found["tumour"]), 1, len(tumour.T))
            counted = None if doubt == State.DIFFUSE_STAIN else tumour | HALF * (halves > tumour)
            readings.append(Reading(probabilities[row], cams[row], doubt, tumour=counted))
        return readings

    def candidates(self, probabilities: Floats) -> list[int]:
        return prediction_set(probabilities, self.head.set_threshold)

    def embed(self, features: Sequence[Features]) -> Floats:
        # A field with no tumour is at the origin, which has no direction without one more axis.
        rows = np.pad(stacked(features, "embedding"), ((0, 0), (0, 1)), constant_values=1)
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))

    def refit(self, features: Sequence[Features], labels: Mask, groups: Ints) -> Head:
        return refit_head(self.head, stacked(features, "embedding"), labels, groups).arrays()

    def explain(self, rgb: Rgb, profile: StainProfile | None) -> Evidence:
        (mapped,) = self._map(rgb[None], profile)
        name = f"Separated {profile.chromogen} chromogen" if profile else "Tumour cells"
        evidence = describe_tumour(rgb, mapped, name, self.settings.quantiles)
        if not self.settings.map_xy:
            return evidence
        (found,) = self._embed(rgb[None], [mapped])
        return replace(evidence, placement=self._place(found["embedding"]))

    def _map(self, fields: Rgb, profile: StainProfile | None) -> list[Mapped]:
        if profile:
            return map_stain(fields, profile)
        assert self._cells, "only a model with a tumour-cell map measures no stain"
        return map_cells(fields, self._cells)

    def _embed(self, fields: Rgb, maps: Sequence[Mapped]) -> list[Features]:
        if self._dceac.manifest.input != "rgb":
            fields = np.stack(
                [one.network_input if self._cells else stain_input(one) for one in maps]
            )
        # Much of a slide has no tumour at all, and one such field answers for the others.
        kinds = np.where(fields.any(axis=(1, 2, 3)), np.arange(len(fields)), -1)
        _, distinct, of_field = np.unique(kinds, return_index=True, return_inverse=True)
        outputs = self._dceac(fields[distinct])
        return [{name: rows[row] for name, rows in outputs.items()} for row in of_field]

    def _place(self, embedding: Floats) -> Placement:
        """t-SNE cannot place a new point, so it goes beside the patches that are most like it."""
        distances = np.linalg.norm(np.array(self.settings.map_embeddings) - embedding, axis=1)
        nearest = np.argsort(distances, kind="stable")[:NEIGHBOURS]
        weights = 1 / (distances[nearest] + 1e-3) ** 2
        x, y = np.average(np.array(self.settings.map_xy)[nearest], axis=0, weights=weights)
        return Placement((float(x), float(y)), nearest)


def _never_cleared(probabilities: Floats) -> Floats:
    """Tumour cells too few, or too near the edge, to show a pattern still leave tumour open."""
    if probabilities[0] <= MOST_NON_TUMOUR:
        return probabilities
    patterns = probabilities[1:] / probabilities[1:].sum()
    return np.append(MOST_NON_TUMOUR, (1 - MOST_NON_TUMOUR) * patterns)
