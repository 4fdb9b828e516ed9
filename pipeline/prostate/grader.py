"""The prostate opinion: an image reader and the nuclei graph ensemble, fused."""

from collections.abc import Sequence
from functools import partial
from typing import Literal
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel, Field

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.conformal import prediction_set
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.grader import Reading
from urolens.pipeline.models import Model
from urolens.pipeline.prostate.ensemble import Ensemble
from urolens.pipeline.prostate.fusion import Fusion
from urolens.pipeline.prostate.novelty import NOVELTY_FILE, Novelty
from urolens.pipeline.prostate.reader import NETWORK_FILE, OUTPUTS, at_reader_scale, read_fields
from urolens.pipeline.prostate.stains import StainProfile, measure_stain
from urolens.pipeline.runtime import Network

SETTINGS_FILE = "grader.json"
UM_PER_PX = 1.0
FIELD_PX = 224

IMAGE_READER = "Image reader"
GRAPH_ENSEMBLE = "Nuclei graph ensemble"
UNFAMILIAR = (
    "This tissue is unlike the prostate that the model learned from. "
    "Check the organ, the stain and the scale."
)


class GraderSettings(BaseModel):
    """What was fitted on held-out predictions."""

    format_version: Literal[1] = 1
    fusion: Fusion
    conformal_threshold: float = Field(ge=0, le=1)


class ProstateGrader:
    """Gleason patterns in H&E. Implements `urolens.pipeline.grader.Grader`."""

    um_per_px = UM_PER_PX
    field_px = FIELD_PX

    def __init__(self, model: Model) -> None:
        self.model = model
        try:
            self._settings = GraderSettings.model_validate_json(
                (model.folder / SETTINGS_FILE).read_bytes()
            )
            with np.load(model.folder / NOVELTY_FILE) as arrays:
                self._novelty = Novelty(**arrays)
        except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
            raise UnreadableError(
                f"The model's {SETTINGS_FILE} or {NOVELTY_FILE} is missing, damaged or from a "
                "later release."
            ) from error
        self._forward = partial(Network(model.folder / NETWORK_FILE), outputs=OUTPUTS)
        self._ensemble = Ensemble(model.folder)

    def profile(self, samples: Sequence[Rgb]) -> StainProfile:
        return measure_stain(samples)

    def read(self, fields: Rgb, profile: StainProfile) -> list[Reading]:
        reduced = np.stack([at_reader_scale(rgb, UM_PER_PX) for rgb in fields])
        seen = read_fields(self._forward, reduced)
        features = np.stack([self._ensemble.features(rgb, UM_PER_PX, profile) for rgb in fields])
        by_graph = self._ensemble.probabilities(features)
        by_image = self._settings.fusion.reader_alone(seen.logits)
        fused = self._settings.fusion(seen.logits, by_graph)
        unfamiliar = self._novelty(seen.embeddings, reduced) > 1
        return [
            Reading(
                probabilities=fused[row],
                cams=seen.cams[row],
                doubt=UNFAMILIAR if unfamiliar[row] else "",
                readers={IMAGE_READER: by_image[row], GRAPH_ENSEMBLE: by_graph[row]},
            )
            for row in range(len(fields))
        ]

    def candidates(self, probabilities: Floats) -> list[int]:
        return prediction_set(probabilities, self._settings.conformal_threshold)

    def explain(self, rgb: Rgb, profile: StainProfile) -> Evidence:
        return self._ensemble.explain(rgb, UM_PER_PX, profile)
