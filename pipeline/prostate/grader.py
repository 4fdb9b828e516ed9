"""The prostate opinion: frozen encoders under a linear head, beside the paper's nuclei ensemble."""

from collections.abc import Sequence
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, NonNegativeFloat

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.errors import ModelError
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import State
from urolens.pipeline.grader import Features, Grader, Reading, stacked
from urolens.pipeline.models import Head, Model
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate import fitting
from urolens.pipeline.prostate.ensemble import Ensemble, EnsembleSettings, LazyStain
from urolens.pipeline.prostate.features import encode_fields
from urolens.pipeline.prostate.head import LinearHead

UM_PER_PX = 1.0
FIELD_PX = 224

IMAGE_NETWORK = "Image network"
GRAPH_ENSEMBLE = "Nuclei graph ensemble"
SOFTENING = 0.02
"""Added to the ensemble's probabilities, so that it can never veto a class."""


class GraderSettings(BaseModel):
    ensemble: EnsembleSettings
    ensemble_weight: NonNegativeFloat = 0
    """Of its log-probabilities in the head's logits. At 0 it runs only when it is looked at."""


class ProstateGrader(Grader[LazyStain]):
    """Carcinoma and its Gleason patterns in H&E."""

    organ = PROSTATE

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.settings = model.settings(GraderSettings)
        self.head = LinearHead(*(model.head[one.name] for one in dataclass_fields(LinearHead)))
        self.carcinoma_limits = tuple(self.head.carcinoma_limits.tolist()) or None
        self._encoders = {
            role: one for role, one in model.encoders.items() if "cells" in one.manifest.outputs
        }

    @cached_property
    def ensemble(self) -> Ensemble:
        return Ensemble(self.model, self.settings.ensemble)

    @property
    def features_key(self) -> str:
        deciding = self.model.encoders if self.settings.ensemble_weight else self._encoders
        return self.model.features_key(*deciding)

    def profile(self, samples: Sequence[Rgb]) -> LazyStain:
        return LazyStain(samples)

    def encode(self, fields: Rgb, profile: LazyStain) -> list[Features]:
        features = encode_fields(list(self._encoders.values()), fields, self.um_per_px)
        if self.settings.ensemble_weight:
            trees = np.stack([self.trees(rgb, profile) for rgb in fields])
            for one, vote in zip(features, self.ensemble.probabilities(trees), strict=True):
                one["ensemble"] = vote
        return features

    def trees(self, rgb: Rgb, profile: LazyStain) -> Floats:
        """(26,) the paper's features of one field."""
        return self.ensemble.features(rgb, self.um_per_px, profile.measured)

    def classify(self, features: Sequence[Features]) -> list[Reading]:
        head, logits = self.head, self.head.logits(stacked(features, "mean"))
        methods = {}
        if self.settings.ensemble_weight:
            votes = stacked(features, "ensemble")
            methods = {IMAGE_NETWORK: head.probabilities(logits), GRAPH_ENSEMBLE: votes}
        logits = logits + self._ensembles_say(features)
        probabilities = head.probabilities(logits)
        cams = head.cams(logits, *(stacked(features, n) for n in ("cells", "step", "weights")))
        is_familiar = head.is_familiar(_embeddings(features))
        return [
            Reading(
                probabilities=probabilities[row],
                cams=cams[row],
                doubt=None if is_familiar[row] else State.UNFAMILIAR,
                readers={name: opinions[row] for name, opinions in methods.items()},
                anatomy=one.get("anatomy"),
            )
            for row, one in enumerate(features)
        ]

    def candidates(self, probabilities: Floats) -> list[int]:
        return self.head.candidates(probabilities)

    def explain(self, rgb: Rgb, profile: LazyStain) -> Evidence:
        return self.ensemble.explain(rgb, self.um_per_px, profile.measured)

    def embed(self, features: Sequence[Features]) -> Floats:
        whitened = self.head.whiten(_embeddings(features)) - self.head.familiar_centres[0]
        return np.asarray(whitened / np.linalg.norm(whitened, axis=1, keepdims=True), np.float32)

    def refit(self, features: Sequence[Features], labels: Mask, groups: Ints) -> Head:
        self._require_refittable()
        means, added = stacked(features, "mean"), self._ensembles_say(features)
        head = fitting.refit(self.head, means, labels, groups, added)
        return self.model.head | vars(head)

    def refit_ensemble(self, trees: Floats, labels: Mask) -> Head | None:
        """This head with the ensemble's judge fitted to a lab's (n, 26) `trees`, if enough of their
        labels name a pattern."""
        judge = self.ensemble.refit(trees, labels)
        return self.model.head | judge if judge else None

    def with_encoder(self, encoder: Encoder) -> Self:
        """One more encoder beside this model's own. It has no say until the head is refitted."""
        self._require_refittable()
        blank = np.zeros((1, self.field_px, self.field_px, 3), np.uint8)
        added = len(encode_fields([encoder], blank, self.um_per_px)[0]["mean"])
        head = replace(
            self.head,
            weights=np.pad(self.head.weights, ((0, added), (0, 0))),
            centre=np.pad(self.head.centre, (0, added)),
            spread=np.pad(self.head.spread, (0, added)),
        )
        encoders = self.model.encoders | {f"added {len(self._encoders)}": encoder}
        return type(self)(self.model.replace(head=self.model.head | vars(head), encoders=encoders))

    def _ensembles_say(self, features: Sequence[Features]) -> Floats | float:
        weight = self.settings.ensemble_weight
        return weight and weight * ensemble_logits(self.head, stacked(features, "ensemble"))

    def _require_refittable(self) -> None:
        if not self.head.asks_twice:
            raise ModelError(
                "This model keeps no features that a new head could learn from. Start from the "
                "model that ships with UroLens, or train this one again."
            )


def ensemble_logits(head: LinearHead, votes: Floats) -> Floats:
    """The ensemble's (n, 4) probabilities, as logits that add to the head's."""
    logits = np.log(votes + SOFTENING)
    if head.asks_twice:
        logits[:, 0] -= np.log(votes[:, 1:].sum(axis=1) + SOFTENING)
    return np.asarray(logits)


def _embeddings(features: Sequence[Features]) -> Floats:
    return stacked(features, "embedding" if "embedding" in features[0] else "mean")
