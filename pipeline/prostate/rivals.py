"""The other Gleason scores that a slide could have, given where the model is unsure."""

import numpy as np

from urolens.pipeline.arrays import Mask
from urolens.pipeline.fields import State
from urolens.pipeline.prostate.gleason import Score, gleason_score, severity
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import DecidingField
from urolens.pipeline.support import DECIDING_PER_KIND, MIN_SUPPORT_MM2


def find_rivals(reviewed: Reviewed, scored: Mask) -> tuple[list[Score], list[DecidingField]]:
    """Give unsure fields their runner-up pattern, closest call first, and watch the grade group.

    Returns the scores of other groups that come up, and the closest calls that lead to them.
    """
    probabilities, labels, classes = reviewed.probabilities, reviewed.labels, reviewed.organ.classes
    runner_up = 1 + np.argsort(probabilities[:, 1:], axis=1)[:, -2]
    unsure = scored & (reviewed.states != State.GRADED)
    scored_mm2 = reviewed.areas_mm2(scored)
    areas_mm2, group = np.array(list(scored_mm2.values())), severity(gleason_score(scored_mm2))[0]
    rivals, close_calls = set(), []
    for index, pattern in enumerate(reviewed.organ.patterns):
        fields = np.flatnonzero(unsure & (runner_up == index))
        leads = probabilities[fields].max(axis=1) - probabilities[fields, index]
        fields = fields[np.argsort(leads, kind="stable")]
        moves = np.eye(len(classes))[index] - np.eye(len(classes))[labels[fields]]
        moved_mm2 = np.cumsum(moves * reviewed.fields.layout.tissue_mm2[fields, None], axis=0)
        # Rounded, so that a pattern whose fields have all moved is gone.
        outcomes = (areas_mm2 + moved_mm2[moved_mm2[:, index] >= MIN_SUPPORT_MM2]).round(9).tolist()
        scores = {gleason_score(dict(zip(classes, one, strict=True))) for one in outcomes}
        if others := {score for score in scores if score and score.grade_group != group}:
            rivals |= others
            why = f"May be {pattern.name}, which would change the grade group"
            close_calls += [
                DecidingField(index=field, why=why, pattern=pattern.key)
                for field in fields[:DECIDING_PER_KIND].tolist()
            ]
    return sorted(rivals, key=severity), close_calls
