"""Score a model on labelled patches, through the same path as any other input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pipeline.analysis import grade_patch
from pipeline.arrays import Rgb
from pipeline.errors import RefusedError, UroLensError
from pipeline.evaluation import Scores, Table
from pipeline.examination import Examination
from pipeline.grader import Grader
from pipeline.inputs.examples import Example
from pipeline.inputs.slides import open_slide
from pipeline.metrics import Predictions, score
from pipeline.organs import Organ
from pipeline.overlays import blend, colour_cams
from pipeline.parallel import map_in_order
from pipeline.summary import Summary
from pipeline.tiling import kind_of, size_um

ERROR_PICTURE_PX = 256
METHOD = (
    "The given labels against this model's result. Refused and unreadable patches are left out. "
    "If the model learned from any of these slides, the figures flatter it."
)


@dataclass(frozen=True)
class Outcome:
    """What became of one labelled patch."""

    example: Example
    summary: Summary

    @property
    def is_wrong(self) -> bool:
        return self.summary.has_opinion and self.summary.label != self.example.label


@dataclass(frozen=True)
class Validation:
    outcomes: list[Outcome]
    scores: Scores | None
    """None where no patch got an opinion."""
    statuses: Table

    @property
    def errors(self) -> list[Outcome]:
        """The most confident mistakes first."""
        wrong = [outcome for outcome in self.outcomes if outcome.is_wrong]
        return sorted(wrong, key=lambda outcome: -max(outcome.summary.probabilities.values()))


def validate(
    organ: Organ,
    grader: Grader[Any],
    examples: Sequence[Example],
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Validation:
    labelled = [example for example in examples if example.label]
    if not labelled:
        raise UroLensError(
            f"No patch has a label. Use a label table, or folders named {', '.join(organ.classes)}."
        )
    outcomes = []
    for outcome in map_in_order(lambda example: _grade(organ, grader, example), labelled):
        outcomes.append(outcome)
        on_progress(len(outcomes), len(labelled))
    answered = [outcome for outcome in outcomes if outcome.summary.has_opinion]
    return Validation(outcomes, _score(organ, answered) if answered else None, _statuses(outcomes))


def error_picture(organ: Organ, grader: Grader[Any], outcome: Outcome) -> tuple[Rgb, float]:
    """A patch under the heat map of the pattern that it was given, and the picture's µm/px."""
    with open_slide(outcome.example.path, outcome.example.um_per_px) as slide:
        cams = grade_patch(Examination(slide, organ, grader)).fields.stitched_cams()
        um_per_px = max(size_um(slide)) / ERROR_PICTURE_PX
        rgb = slide.whole(um_per_px)
    heat = colour_cams(cams, organ.classes.index(outcome.summary.label))
    return blend(rgb, np.asarray(cv2.resize(heat, rgb.shape[1::-1]), np.uint8), 0.5), um_per_px


def _grade(organ: Organ, grader: Grader[Any], example: Example) -> Outcome:
    try:
        with open_slide(example.path, example.um_per_px) as slide:
            if kind_of(slide) != "patch":
                raise RefusedError("This is a slide, which has no single pattern. Give patches.")
            return Outcome(example, grade_patch(Examination(slide, organ, grader)).summary)
    except UroLensError as error:
        return Outcome(example, Summary.of_failure(error))


def _score(organ: Organ, answered: Sequence[Outcome]) -> Scores:
    predictions = Predictions(
        classes=organ.classes,
        labels=np.array([organ.classes.index(str(one.example.label)) for one in answered]),
        probabilities=np.array([list(one.summary.probabilities.values()) for one in answered]),
        groups=[one.example.group for one in answered],
    )
    return score(predictions, title="Your labelled patches", method=METHOD, role="report")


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
        role="report",
        columns=["Status", "Patches", "Share", "Error rate"],
        rows=rows,
    )
