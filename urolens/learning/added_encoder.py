"""Adapt a prostate model with one more encoder, and tell whether that encoder earns its time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from urolens.catalogue import ADDED_ENCODER
from urolens.pipeline.adaptation import Labelled, cross_validate
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.evaluation import Table, Verdict
from urolens.pipeline.gain import measure_gain
from urolens.pipeline.grader import Features, Grader
from urolens.pipeline.models import Card
from urolens.pipeline.prostate.grader import ProstateGrader
from urolens.pipeline.summary import Summary

VERDICTS: dict[Verdict, str] = {
    "better": "helped",
    "unclear": "made fewer errors, but that may be chance",
    "mixed": "made fewer errors, but missed more carcinoma",
    "no gain": "gained nothing",
    "worse": "made it worse",
}


@dataclass(frozen=True)
class Addition:
    """A model, and the same with an encoder that has no say yet."""

    encoder: Encoder
    without: ProstateGrader
    grader: ProstateGrader

    def compare(
        self, labelled: Sequence[Labelled], with_it: Sequence[Summary]
    ) -> tuple[str, list[Table]]:
        """A sentence and tables. `with_it` is cross-validated, and the folds are the same here."""
        if not with_it:
            return "", []
        name, without = self.encoder.manifest.name, self.without
        own = [replace(one, fields=list(map(self._own_part, one.fields))) for one in labelled]
        gain = measure_gain(without.organ, labelled, cross_validate(without, own), with_it)
        for table in gain.tables:
            table.title = f"With and without {name}, on the same folds. {table.title}"
            table.columns[2:4] = "Adapted without", "Adapted with"
        verdict = VERDICTS.get(gain.verdict)
        return f" Beside adapting without it, {name} {verdict}." if verdict else "", gain.tables

    def credit(self, card: Card) -> None:
        manifest = self.encoder.manifest
        terms = "; ".join(one.terms for one in manifest.credit)
        card.data += manifest.credit
        card.terms += f" It holds a copy of {manifest.name}, whose terms apply too: {terms}."
        card.recipe[ADDED_ENCODER] = manifest.name
        card.limits.insert(0, f"Only the lab’s labels taught it what {manifest.name} sees.")

    def _own_part(self, features: Features) -> Features:
        """What the model's own encoders found. The added one's features stand after theirs."""
        count = len(self.without.head.weights)
        return features | {name: features[name][..., :count] for name in ("mean", "step", "cells")}


def add_encoder(grader: Grader[Any], encoder: Encoder) -> Addition:
    if not isinstance(grader, ProstateGrader):
        raise UroLensError("Only a prostate model can take another encoder.")
    if encoder.key in grader.model.manifest.encoders.values():
        raise UroLensError(f"This model already has the encoder {encoder.manifest.name}.")
    return Addition(encoder, grader, grader.with_encoder(encoder))
