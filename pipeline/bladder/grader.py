"""The growth pattern of a cytokeratin-stained field, from the DCEAC graph."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.bladder.chromogen import (
    UM_PER_PX,
    ChromogenMap,
    StainProfile,
    chromogen_map,
    measure_stain,
)
from urolens.pipeline.bladder.findings import describe_tumour
from urolens.pipeline.bladder.morphology import bud_centres_um
from urolens.pipeline.bladder.objects import PIXEL_UM2, Objects, find_tumour, network_input
from urolens.pipeline.bladder.settings import (
    FIELD_PX,
    NETWORK_FILE,
    OUTPUTS,
    SETTINGS_FILE,
    Settings,
    calibrate,
)
from urolens.pipeline.conformal import prediction_set
from urolens.pipeline.evidence import Evidence, Placement
from urolens.pipeline.grader import Reading
from urolens.pipeline.models import Model, read_settings
from urolens.pipeline.runtime import Network

CAM_KNEE = 10.0
"""A lone bud carries a whole field's evidence. Above this a CAM is shown by its logarithm."""
NEIGHBOURS = 5
MAX_PATCHINESS = 0.5
HAZE_LEVEL, MAX_HAZE_SHARE = 10, 0.02
HALO = np.ones((5, 5), np.uint8)

FAINT_STAIN = "The staining is faint, so the outline of the tumour is unreliable."
HAZY_STAIN = "The staining is diffuse and hardly stands out, so no buds are counted here."
UNFAMILIAR = "The staining pattern is unlike any that the model learned from."


class BladderGrader:
    """Implements `urolens.pipeline.grader.Grader`."""

    um_per_px = UM_PER_PX
    field_px = FIELD_PX

    def __init__(self, model: Model) -> None:
        self.model = model
        self.settings = read_settings(Settings, model.folder / SETTINGS_FILE)
        self._network = Network(model.folder / NETWORK_FILE)
        self._prototypes = np.array(self.settings.prototypes, np.float32)

    def profile(self, samples: Sequence[Rgb]) -> StainProfile:
        return measure_stain(samples)

    def read(self, fields: Rgb, profile: StainProfile) -> list[Reading]:
        stains = list(chromogen_map(fields, profile))
        tumours = [find_tumour(stain) for stain in stains]
        assignments, embeddings, cams = self._run(fields, stains, tumours)
        probabilities = calibrate(assignments, self.settings.temperature)
        cams = np.arcsinh(cams / CAM_KNEE)
        novelty = np.linalg.norm(embeddings[:, None] - self._prototypes, axis=-1).min(axis=1)
        readings = []
        for index, (stain, tumour) in enumerate(zip(stains, tumours, strict=True)):
            if _is_hazy(stain, tumour):  # Its specks would draw the hot spot away from the tumour.
                readings.append(Reading(probabilities[index], cams[index], HAZY_STAIN))
                continue
            doubt = UNFAMILIAR if novelty[index] > self.settings.novelty_distance else ""
            if profile.patchiness > MAX_PATCHINESS and tumour.areas_um2.any():
                doubt = FAINT_STAIN
            buds_um = bud_centres_um(tumour)
            readings.append(Reading(probabilities[index], cams[index], doubt, landmarks_um=buds_um))
        return readings

    def candidates(self, probabilities: Floats) -> list[int]:
        return prediction_set(probabilities, self.settings.set_threshold)

    def explain(self, rgb: Rgb, profile: StainProfile) -> Evidence:
        stain = chromogen_map(rgb, profile)
        tumour = find_tumour(stain)
        evidence = describe_tumour(rgb, stain, tumour, profile, self.settings.quantiles)
        if not self.settings.map_xy:
            return evidence
        _, (embedding,), _ = self._run(rgb[None], [stain], [tumour])
        return replace(evidence, placement=self._place(embedding))

    def _run(self, fields: Rgb, stains: list[ChromogenMap], tumours: list[Objects]) -> list[Floats]:
        if self.settings.input == "chromogen":
            fields = np.stack(list(map(network_input, stains, tumours)))
        # Much of a slide has no stain at all, and one such field answers for the others.
        kinds = np.where(fields.any(axis=(1, 2, 3)), np.arange(len(fields)), -1)
        _, distinct, of_field = np.unique(kinds, return_index=True, return_inverse=True)
        return [output[of_field] for output in self._network(fields[distinct], OUTPUTS)]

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
