"""From an open image to its result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from urolens.pipeline.arrays import Floats
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.examination import Examination
from urolens.pipeline.fields import FieldMap
from urolens.pipeline.grader import Grader, Reading
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.opinion import give_opinion, note_gaps
from urolens.pipeline.organs import Organ
from urolens.pipeline.review import Review, apply_review
from urolens.pipeline.summary import Summary
from urolens.pipeline.support import require_assessed


@dataclass(frozen=True)
class Result:
    """The opinion on one image, with the fields that it rests on."""

    summary: Summary
    fields: FieldMap


def analyse(
    slide: Slide,
    organ: Organ,
    grader: Grader[Any],
    *,
    specimen: str = "",
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Result:
    """Analyse a patch or a slide. Raises RefusedError or UnreadableError with the cause."""
    examination = Examination(slide, organ, grader)
    layout = examination.layout
    if layout.kind == "patch":
        return grade_patch(examination)
    parts, done = [], 0
    for part in examination.read_all():
        parts.append(part)
        done += len(part)
        on_progress(done, len(layout))
    fields = FieldMap.assemble(layout, parts, len(organ.classes))
    return Result(summarise_slide(organ, fields, Review(specimen=specimen)), fields)


def grade_patch(examination: Examination) -> Result:
    organ, layout = examination.organ, examination.layout
    every = range(len(layout))
    outcomes = examination.read(every)
    fields = FieldMap(layout, examination.tabulate(every, outcomes))
    reviewed = apply_review(organ, fields, Review())
    require_assessed(reviewed)
    readings = [outcome for outcome in outcomes if isinstance(outcome, Reading)]
    opinion = give_opinion(organ, examination.grader, readings, layout.tissue_mm2[reviewed.counted])
    return Result(note_gaps(opinion, reviewed), fields)


def grade_field(examination: Examination, index: int) -> tuple[Summary, Floats] | None:
    """The opinion on one field of a slide, as if it were a patch, and its maps at full size."""
    (outcome,) = examination.read([index])
    if not isinstance(outcome, Reading):
        return None
    return give_opinion(examination.organ, examination.grader, [outcome], np.ones(1)), outcome.cams


def summarise_slide(organ: Organ, fields: FieldMap, review: Review) -> Summary:
    """A slide's summary under the clinician's corrections."""
    reviewed = apply_review(organ, fields, review)
    try:
        require_assessed(reviewed)
    except RefusedError as error:
        return Summary.of_failure(error)
    return organ.summarise_slide(reviewed)
