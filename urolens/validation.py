"""Score a model on labelled patches, through the same path as any other input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from urolens.pipeline.analysis import grade_patch
from urolens.pipeline.errors import RefusedError, UroLensError
from urolens.pipeline.evaluation import Evaluation, Scores, Table
from urolens.pipeline.examination import Examination
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.metrics import Predictions, score
from urolens.pipeline.organs import Organ
from urolens.pipeline.summary import Summary
from urolens.pipeline.tiling import kind_of

METHOD = (
    "The given labels against this model's result. Refused and unreadable patches are left out. "
    "If the model learned from any of these slides, the figures flatter it."
)


@dataclass(frozen=True)
class Outcome:
    """What became of one labelled patch."""

    label: str
    group: str
    summary: Summary

    @property
    def is_wrong(self) -> bool:
        return self.summary.has_opinion and self.summary.label != self.label


def grade_example(organ: Organ, grader: Grader[Any], example: Example) -> Outcome:
    try:
        with open_slide(example.path, example.um_per_px) as slide:
            if kind_of(slide) != "patch":
                raise RefusedError("This is a slide, which has no single pattern. Give patches.")
            summary = grade_patch(Examination(slide, organ, grader)).summary
    except UroLensError as error:
        summary = Summary.of_failure(error)
    return Outcome(str(example.label), example.group, summary)


def tally(organ: Organ, outcomes: Sequence[Outcome], *, command: str = "") -> Evaluation:
    """The scores of the patches that got an opinion, if any did, and how many that was."""
    answered = [outcome for outcome in outcomes if outcome.summary.probabilities]
    scores = [_score(organ, answered)] if answered else []
    return Evaluation(command=command, scores=scores, tables=[_statuses(outcomes)])


def _score(organ: Organ, answered: Sequence[Outcome]) -> Scores:
    predictions = Predictions(
        classes=organ.classes,
        labels=np.array([organ.classes.index(one.label) for one in answered]),
        probabilities=np.array([list(one.summary.probabilities.values()) for one in answered]),
        groups=[one.group for one in answered],
    )
    return score(predictions, title="Your labelled patches", method=METHOD, role="given")


def _statuses(outcomes: Sequence[Outcome]) -> Table:
    rows: list[list[str | int | float | None]] = []
    for status in ("graded", "uncertain", "refused", "error"):
        chosen = [outcome for outcome in outcomes if outcome.summary.status == status]
        answered = chosen and chosen[0].summary.has_opinion
        wrong = sum(outcome.is_wrong for outcome in chosen) / len(chosen) if answered else None
        rows.append([status, len(chosen), len(chosen) / len(outcomes), wrong])
    return Table(
        title="Results by status",
        method="How often the model answers, and how often each kind of answer is wrong.",
        role="given",
        columns=["Status", "Patches", "Share", "Error rate"],
        rows=rows,
    )
