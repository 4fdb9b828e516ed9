"""The paper's method: nuclei, their cluster features, and the stacked ensemble on ONNX."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel, PositiveFloat
from scipy.special import softmax

from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.evidence import Evidence, Measure, Nuclei
from urolens.pipeline.inputs.resampling import SLACK, resample
from urolens.pipeline.models import Head, Model
from urolens.pipeline.nuclei.features import FEATURES, WINDOW_UM, graph_features
from urolens.pipeline.nuclei.segmentation import (
    UM_PER_PX,
    Method,
    locate_nuclei,
    open_segmenter,
    outline_nuclei,
    stage_pictures,
)
from urolens.pipeline.nuclei.stains import StainProfile, measure_stain
from urolens.pipeline.prostate.fitting import BIAS_PENALTY, fit_softmax, lab_weights

DETAIL_UM_PER_PX = 1.0
"""Finer detail is dropped before grading. A sharper scanner would show more, smaller nuclei,
and the features would then tell labs apart in place of grades."""

STACK, STACK_NAME = "stack", "The four classifiers, stacked"
LEARNERS = {
    "neighbours": "k-nearest neighbours",
    "forest": "Random forest",
    "boosting": "Gradient boosting",
    "xgboost": "XGBoost",
}
"""The display name of each base learner, by the name of its output in the ONNX graph."""
FEWEST_OF_A_PATTERN = 10
"""The judge is refitted when two patterns have this many labels."""
JUDGE_PENALTY = 2.0


class EnsembleSettings(BaseModel):
    """What the ONNX graph does not say of itself."""

    segmenter: Method
    cut_um: PositiveFloat
    selected: list[str]
    """The keys of the features that won the selectors' vote."""
    quantiles: dict[str, dict[str, list[float]]]
    """By feature key and then by class, as in `evidence.Measure`."""


@dataclass(frozen=True)
class LazyStain:
    """Only the nuclei need the stain, and most fields are never opened."""

    samples: Sequence[Rgb]

    @cached_property
    def measured(self) -> StainProfile:
        return measure_stain(self.samples)


def for_grading(rgb: Rgb, um_per_px: float) -> Rgb:
    """The image at the segmenters' scale, with the detail that every lab's scanner has."""
    if um_per_px * SLACK < DETAIL_UM_PER_PX:
        rgb, um_per_px = resample(rgb, um_per_px, DETAIL_UM_PER_PX), DETAIL_UM_PER_PX
    return resample(rgb, um_per_px, UM_PER_PX)


class Ensemble:
    """The ensemble of a model folder. Safe to call from several threads at once."""

    def __init__(self, model: Model, settings: EnsembleSettings) -> None:
        self.settings = settings
        self._segmenter = open_segmenter(settings.segmenter, model)
        self._stack = model.encoders["ensemble"]
        self._judge = model.head.get("judge")

    def features(self, rgb: Rgb, um_per_px: float, profile: StainProfile) -> Floats:
        """(26,) the features of one field, at the model's edge cut."""
        centres_um, _ = locate_nuclei(self._segmenter(for_grading(rgb, um_per_px), profile))
        return graph_features(centres_um, self.settings.cut_um)

    def probabilities(self, features: Floats) -> Floats:
        """(n, 26) features to the stack's (n, classes) probabilities, under equal priors."""
        if self._judge is None:
            return self._stack(features.astype(np.float32))[STACK]
        votes, logits = self._for_judge(features)
        return np.asarray(softmax(logits + votes @ self._judge[:-1] + self._judge[-1], axis=1))

    def refit(self, features: Floats, allowed: Mask) -> Head:
        """What to add to the stack's judge for a lab's labels. The base learners stay as they are.

        Empty with too few labels that name a pattern.
        """
        is_named = allowed.sum(axis=1) == 1
        if (allowed[is_named, 1:].sum(axis=0) >= FEWEST_OF_A_PATTERN).sum() < 2:
            return {}
        (votes, logits), labels = self._for_judge(features[is_named]), allowed[is_named].argmax(1)
        weights = lab_weights(labels, allowed.shape[1])
        found = fit_softmax(
            votes, labels, weights, logits, penalty=JUDGE_PENALTY, bias_penalty=BIAS_PENALTY
        )
        return {"judge": np.vstack(found)}

    def votes(self, features: Floats) -> dict[str, Floats]:
        """(n, 26) features to each base learner's (n, classes) probabilities, by display name."""
        votes = self._stack(features.astype(np.float32))
        return {name: votes[output] for output, name in LEARNERS.items()}

    def explain(self, rgb: Rgb, um_per_px: float, profile: StainProfile) -> Evidence:
        """The nuclei, features and votes behind the ensemble's reading of one field."""
        working = for_grading(rgb, um_per_px)
        labels = self._segmenter(working, profile)
        nuclei = Nuclei(*locate_nuclei(labels), self.settings.cut_um)
        features = graph_features(nuclei.centres_um, nuclei.cut_um)
        votes = {STACK_NAME: self.probabilities(features[None]), **self.votes(features[None])}
        quantiles, selected = self.settings.quantiles, self.settings.selected
        return Evidence(
            stages=stage_pictures(working, profile, labels),
            outlines=[outline_nuclei(labels)],
            measures=[
                Measure(name, value, unit, quantiles.get(key, {}), used_by_model=key in selected)
                for (key, name, unit), value in zip(FEATURES, features.tolist(), strict=True)
            ],
            measures_note=(
                f"Each is measured in squares of {WINDOW_UM:g} µm and averaged, "
                "so that it does not grow with the image."
            ),
            votes={name: vote[0] for name, vote in votes.items()},
            nuclei=nuclei,
        )

    def _for_judge(self, features: Floats) -> tuple[Floats, Floats]:
        """The base learners' probabilities side by side, and the logits that the stack gives."""
        found = self._stack(features.astype(np.float32))
        return np.hstack([found[name] for name in LEARNERS]), np.log(found[STACK] + 1e-9)
