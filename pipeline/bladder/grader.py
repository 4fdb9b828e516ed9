"""The growth pattern of a cytokeratin-stained field, from the DCEAC graph."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.bladder.chromogen import (
    ChromogenMap,
    StainProfile,
    chromogen_map,
    measure_stain,
)
from urolens.pipeline.bladder.findings import describe_tumour
from urolens.pipeline.bladder.morphology import bud_centres_um
from urolens.pipeline.bladder.objects import PIXEL_UM2, Objects, find_tumour, network_input
from urolens.pipeline.bladder.settings import Settings, calibrate
from urolens.pipeline.conformal import prediction_set
from urolens.pipeline.evidence import Evidence, Placement
from urolens.pipeline.fields import State
from urolens.pipeline.grader import Features, Grader, Reading, stacked
from urolens.pipeline.models import Model
from urolens.pipeline.organs import BLADDER

CAM_KNEE = 10.0
"""A lone bud carries a whole field's evidence. Above this a CAM is shown by its logarithm."""
NEIGHBOURS = 5
MAX_PATCHINESS = 0.5
HAZE_LEVEL, MAX_HAZE_SHARE = 10, 0.02
HALO = np.ones((5, 5), np.uint8)


class BladderGrader(Grader[StainProfile]):
    organ = BLADDER

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.settings = model.settings(Settings)
        self._dceac = model.encoders["dceac"]
        self._prototypes = np.array(self.settings.prototypes, np.float32)

    def profile(self, samples: Sequence[Rgb]) -> StainProfile:
        return measure_stain(samples)

    def encode(self, fields: Rgb, profile: StainProfile) -> list[Features]:
        stains = list(chromogen_map(fields, profile))
        tumours = [find_tumour(stain) for stain in stains]
        features = self._run(fields, stains, tumours)
        for found, stain, tumour in zip(features, stains, tumours, strict=True):
            is_hazy = _is_hazy(stain, tumour)
            is_faint = profile.patchiness > MAX_PATCHINESS and tumour.areas_um2.any()
            found["is_hazy"], found["is_faint"] = np.array(is_hazy), np.array(is_faint)
            # The specks of a haze would draw the hot spot away from the tumour.
            found["buds_um"] = np.empty((0, 2)) if is_hazy else bud_centres_um(tumour)
        return features

    def classify(self, features: Sequence[Features]) -> list[Reading]:
        probabilities = calibrate(stacked(features, "probabilities"), self.settings.temperature)
        cams = np.arcsinh(stacked(features, "cams") / CAM_KNEE)
        return [
            Reading(probabilities[row], cams[row], self._doubt(one), landmarks_um=one["buds_um"])
            for row, one in enumerate(features)
        ]

    def candidates(self, probabilities: Floats) -> list[int]:
        return prediction_set(probabilities, self.settings.set_threshold)

    def explain(self, rgb: Rgb, profile: StainProfile) -> Evidence:
        stain = chromogen_map(rgb, profile)
        tumour = find_tumour(stain)
        evidence = describe_tumour(rgb, stain, tumour, profile, self.settings.quantiles)
        if not self.settings.map_xy:
            return evidence
        (found,) = self._run(rgb[None], [stain], [tumour])
        return replace(evidence, placement=self._place(found["embedding"]))

    def _doubt(self, found: Features) -> State | None:
        if found["is_hazy"] or found["is_faint"]:
            return State.DIFFUSE_STAIN if found["is_hazy"] else State.FAINT_STAIN
        distance = np.linalg.norm(found["embedding"] - self._prototypes, axis=1).min()
        return State.UNFAMILIAR if distance > self.settings.novelty_distance else None

    def _run(
        self, fields: Rgb, stains: list[ChromogenMap], tumours: list[Objects]
    ) -> list[Features]:
        if self._dceac.manifest.input == "chromogen":
            fields = np.stack(list(map(network_input, stains, tumours)))
        # Much of a slide has no stain at all, and one such field answers for the others.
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


def _is_hazy(stain: ChromogenMap, tumour: Objects) -> bool:
    """Whether stain that just misses counting outweighs the tumour, as in necrosis and cautery."""
    is_tinged = stain > HAZE_LEVEL
    tumour_px = float(tumour.areas_um2.sum()) / PIXEL_UM2
    allowed_px = max(tumour_px, MAX_HAZE_SHARE * stain.size)
    if np.count_nonzero(is_tinged) <= allowed_px:
        return False
    is_apart = cv2.dilate(tumour.mask.view(np.uint8), HALO) == 0
    return bool(np.count_nonzero(is_tinged & is_apart) > allowed_px)
