"""From an open image to its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from urolens.pipeline.arrays import Floats
from urolens.pipeline.examination import Encoded, Examination, classify, tabulate
from urolens.pipeline.fields import FieldMap, Layout
from urolens.pipeline.grader import Grader, Reading
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.models import Model
from urolens.pipeline.opinion import give_opinion, note_gaps
from urolens.pipeline.organs import BLADDER, Organ
from urolens.pipeline.review import Review, apply_review
from urolens.pipeline.scoring import summarise_slide
from urolens.pipeline.summary import Summary
from urolens.pipeline.support import require_assessed


@dataclass(frozen=True)
class Result:
    """The opinion on one image, with the fields that it rests on."""

    summary: Summary
    fields: FieldMap


def grader_of(model: Model) -> Grader[Any]:
    """An organ's model, ready to run. Those used last stay loaded."""
    return _load_grader(model.folder, model.card.task, model.title)


@lru_cache(maxsize=4)
def _load_grader(folder: Path, task: str, _title: str) -> Grader[Any]:
    # Imported here, as neither organ should wait for the other's libraries.
    if task == BLADDER.key:
        from urolens.pipeline.bladder.grader import BladderGrader

        return BladderGrader(Model(folder))
    from urolens.pipeline.prostate.grader import ProstateGrader

    return ProstateGrader(Model(folder))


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
    return analyse_fields(examination, specimen=specimen, on_progress=on_progress)


def analyse_fields(
    examination: Examination, *, specimen: str, on_progress: Callable[[int, int], None]
) -> Result:
    organ, layout = examination.organ, examination.layout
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
    layout = examination.layout
    return score_features(examination.grader, layout, examination.encode(range(len(layout))))


def score_features(
    grader: Grader[Any], layout: Layout, encoded: Sequence[Encoded], *, specimen: str = ""
) -> Result:
    """The result from the features of all fields. It reads no pixel and runs no network."""
    organ, outcomes = grader.organ, classify(grader, encoded)
    fields = FieldMap(layout, tabulate(grader, layout, 0, outcomes))
    if layout.kind == "slide":
        return Result(summarise_slide(organ, fields, Review(specimen=specimen)), fields)
    reviewed = apply_review(organ, fields, Review())
    require_assessed(reviewed)
    readings = [outcome for outcome in outcomes if isinstance(outcome, Reading)]
    opinion = give_opinion(organ, grader, readings, layout.tissue_mm2[reviewed.counted])
    return Result(note_gaps(opinion, reviewed), fields)


def grade_field(examination: Examination, index: int) -> tuple[Summary, Floats] | None:
    """The opinion on one field of a slide, as if it were a patch, and its maps at full size."""
    (outcome,) = classify(examination.grader, examination.encode([index]))
    if not isinstance(outcome, Reading):
        return None
    return give_opinion(examination.organ, examination.grader, [outcome], np.ones(1)), outcome.cams
