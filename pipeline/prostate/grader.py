"""The prostate opinion: an image reader and the nuclei graph ensemble, fused."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from pydantic import BaseModel, Field

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.conformal import prediction_set
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import State
from urolens.pipeline.grader import Features, Grader, Reading, stacked
from urolens.pipeline.models import Model
from urolens.pipeline.nuclei.stains import StainProfile, measure_stain
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.ensemble import Ensemble, EnsembleSettings
from urolens.pipeline.prostate.fusion import Fusion
from urolens.pipeline.prostate.novelty import Novelty, log_tissue_area
from urolens.pipeline.prostate.reader import OUTPUTS, at_reader_scale, read_fields

UM_PER_PX = 1.0
FIELD_PX = 224

IMAGE_READER = "Image reader"
GRAPH_ENSEMBLE = "Nuclei graph ensemble"


class GraderSettings(BaseModel):
    """What was fitted on held-out predictions."""

    fusion: Fusion
    conformal_threshold: float = Field(ge=0, le=1)
    ensemble: EnsembleSettings


class ProstateGrader(Grader[StainProfile]):
    """Gleason patterns in H&E."""

    organ = PROSTATE

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.settings, head = model.settings(GraderSettings), model.head
        self.ensemble = Ensemble(model, self.settings.ensemble)
        self._novelty = Novelty(head["mean"], head["whitening"], head["log_limit"])
        self._reader = model.encoders["reader"]

    def profile(self, samples: Sequence[Rgb]) -> StainProfile:
        return measure_stain(samples)

    def encode(self, fields: Rgb, profile: StainProfile) -> list[Features]:
        reduced = np.stack([at_reader_scale(rgb, self.um_per_px) for rgb in fields])
        seen = read_fields(partial(self._reader.network, outputs=OUTPUTS), reduced)
        trees = np.stack([self.ensemble.features(rgb, self.um_per_px, profile) for rgb in fields])
        columns = {
            **vars(seen),
            "log_area": log_tissue_area(reduced),
            "ensemble": self.ensemble.probabilities(trees),
        }
        return [{name: rows[row] for name, rows in columns.items()} for row in range(len(fields))]

    def classify(self, features: Sequence[Features]) -> list[Reading]:
        logits, by_graph = stacked(features, "logits"), stacked(features, "ensemble")
        by_image = self.settings.fusion.reader_alone(logits)
        fused = self.settings.fusion(logits, by_graph, self.model.head["bias"])
        novelty = self._novelty(stacked(features, "embeddings"), stacked(features, "log_area"))
        return [
            Reading(
                probabilities=fused[row],
                cams=one["cams"],
                doubt=State.UNFAMILIAR if novelty[row] > 1 else None,
                readers={IMAGE_READER: by_image[row], GRAPH_ENSEMBLE: by_graph[row]},
            )
            for row, one in enumerate(features)
        ]

    def candidates(self, probabilities: Floats) -> list[int]:
        return prediction_set(probabilities, self.settings.conformal_threshold)

    def explain(self, rgb: Rgb, profile: StainProfile) -> Evidence:
        return self.ensemble.explain(rgb, self.um_per_px, profile)
