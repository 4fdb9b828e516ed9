"""What a bladder model folder holds besides its card and evaluation."""

import numpy as np
from pydantic import BaseModel, Field

from urolens.pipeline.arrays import Floats

CLASSES = ("non-tumour", "mild", "infiltrative")
FIELD_PX = 128

OUTPUTS = ("probabilities", "embedding", "cams")


class Settings(BaseModel):
    """How the network's outputs become an opinion."""

    temperature: float = Field(gt=0)
    set_threshold: float = Field(ge=0, le=1)
    """The probability from which a class cannot be ruled out."""
    prototypes: list[list[float]] = Field(min_length=1)
    """Embeddings that between them cover the training fields."""
    novelty_distance: float = Field(ge=0)
    """A field that is further than this from every prototype needs review."""
    map_embeddings: list[list[float]] = []
    map_xy: list[tuple[float, float]] = []
    """The embedding and the place of each of the evaluation's map points."""
    quantiles: dict[str, dict[str, list[float]]] = {}
    """By measure and by the pattern that the model gives: its spread in the training patches."""


def calibrate(assignments: Floats, temperature: float) -> Floats:
    """Probabilities from (..., classes) soft assignments. Their order stays as it is."""
    sharpened = (assignments / assignments.max(axis=-1, keepdims=True)) ** (1 / temperature)
    return np.asarray(sharpened / sharpened.sum(axis=-1, keepdims=True))
