"""Score a model on labelled patches, through the same path as any other input."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from urolens.pipeline.analysis import grade_patch
from urolens.pipeline.errors import RefusedError, UroLensError
from urolens.pipeline.evaluation import Evaluation, Scores, Table
from urolens.pipeline.examination import Examination
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.labels import CARCINOMA
from urolens.pipeline.metrics import TUMOUR_AUC, Predictions, score
from urolens.pipeline.organs import PROSTATE, Organ
from urolens.pipeline.summary import CarcinomaCall, Summary
from urolens.pipeline.tiling import kind_of

BENIGN = PROSTATE.classes[0]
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
        if not self.summary.has_opinion:
            return False
        if self.label == CARCINOMA:
            return self.summary.probabilities[BENIGN] >= 0.5
        return self.summary.label != self.label


def grade_example(organ: Organ, grader: Grader[Any], example: Example) -> Outcome:
    try:
        with example.open() as slide:
            if kind_of(slide) != "patch":
                raise RefusedError("This is a slide, which has no single pattern. Give patches.")
            summary = grade_patch(Examination(slide, organ, grader)).summary
    except UroLensError as error:
        summary = Summary.of_failure(error)
    return Outcome(str(example.label), example.group, summary)


def tally(organ: Organ, outcomes: Sequence[Outcome], *, command: str = "") -> Evaluation:
    """The scores of the patches that got an opinion, if any did, and how many that was."""
    answered = [outcome for outcome in outcomes if outcome.summary.probabilities]
    evaluation = Evaluation(command=command, tables=[_statuses(outcomes)])
    with_pattern = [one for one in answered if one.label != CARCINOMA]
    is_all_with_pattern = len(with_pattern) == len(answered)
    # Benign patches beside carcinomas of no stated pattern say nothing about patterns.
    if any(is_all_with_pattern or one.label != BENIGN for one in with_pattern):
        evaluation.scores.append(_pattern_scores(organ, with_pattern))
        if not is_all_with_pattern:
            evaluation.scores[0].overall.pop(TUMOUR_AUC, None)
            evaluation.scores[0].method += f" Those labelled only “{CARCINOMA}” are left out here."
    if answered and organ is PROSTATE:
        evaluation.scores.append(_carcinoma_scores(answered))
        evaluation.tables.append(_carcinoma_calls(answered))
    return evaluation


def _pattern_scores(organ: Organ, answered: Sequence[Outcome]) -> Scores:
    predictions = Predictions(
        classes=organ.classes,
        labels=np.array([organ.classes.index(one.label) for one in answered]),
        probabilities=np.array([list(one.summary.probabilities.values()) for one in answered]),
        groups=[one.group for one in answered],
    )
    return score(predictions, title="Your labelled patches", method=METHOD, role="given")


def _carcinoma_scores(answered: Sequence[Outcome]) -> Scores:
    benign = np.array([one.summary.probabilities[BENIGN] for one in answered])
    predictions = Predictions(
        classes=(BENIGN, CARCINOMA),
        labels=np.array([int(one.label != BENIGN) for one in answered]),
        probabilities=np.column_stack([benign, 1 - benign]),
        groups=[one.group for one in answered],
    )
    method = f"Every pattern counts as carcinoma, called from a probability of one half. {METHOD}"
    return score(predictions, title="Carcinoma or not", method=method, role="given")


def _carcinoma_calls(answered: Sequence[Outcome]) -> Table:
    calls = get_args(CarcinomaCall)
    counts = Counter((one.label != BENIGN, one.summary.carcinoma) for one in answered)
    return Table(
        title="The carcinoma call",
        method="What the model said of each patch that got an opinion, by your label.",
        role="given",
        columns=["Label", *(call.capitalize() for call in calls)],
        rows=[
            [name, *(counts[is_carcinoma, call] for call in calls)]
            for is_carcinoma, name in ((False, "Benign"), (True, "Carcinoma"))
        ],
    )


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
