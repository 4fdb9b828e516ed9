"""The opinion on a patch, or on one field of a slide: a pattern with its probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.fields import DOUBTS, UNASSESSED, Readings, State
from urolens.pipeline.grader import Grader, Reading
from urolens.pipeline.masked import light_facts
from urolens.pipeline.organs import PROSTATE, Organ
from urolens.pipeline.prostate.carcinoma import call_carcinoma, describe_reading, patch_headline
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import CarcinomaCall, Summary
from urolens.pipeline.support import SURE_TUMOUR, coverage_doubts, not_assessed, pen_doubts


def give_opinion(
    organ: Organ, grader: Grader[Any], readings: Sequence[Reading], tissue_mm2: Floats
) -> Summary:
    """Pool the readings of a patch's fields, and say what speaks against the result."""
    by_field = np.array([reading.probabilities for reading in readings])
    weights = tissue_mm2 * _deciding(by_field)
    probabilities = np.average(by_field, axis=0, weights=weights)
    best = int(probabilities.argmax())

    reasons = []
    doubted = weights * [reading.doubt is not None for reading in readings]
    is_doubted = doubted.sum() >= weights.sum() / 2
    if is_doubted and (doubt := readings[int(doubted.argmax())].doubt):
        reasons.append(DOUBTS[doubt].of_field)
    if others := [index for index in grader.candidates(probabilities) if index != best]:
        names = [_lower_first(organ.patterns[index].name) for index in (best, *others)]
        reasons.append(f"The model cannot decide between {_listed(names)}.")
    # A field is tumour even where its patterns share the vote so that none of them leads.
    field_patterns = np.where(by_field[:, 0] < 0.5, 1 + by_field[:, 1:].argmax(axis=1), 0)
    if (worst := int(field_patterns.max())) > max([best, *others]):
        reasons.append(f"Part of the image looks like {_lower_first(organ.patterns[worst].name)}.")

    def by_class(values: Floats) -> dict[str, float]:
        return dict(zip(organ.classes, values.tolist(), strict=True))

    opinion = Summary(
        status="uncertain" if reasons else "graded",
        label=organ.classes[best],
        headline=organ.patterns[best].name,
        pattern=organ.classes[best],
        reasons=reasons,
        probabilities=by_class(probabilities),
        readers={
            name: by_class(np.average([r.readers[name] for r in readings], axis=0, weights=weights))
            for name in readings[0].readers
        },
    )
    if organ is PROSTATE:
        call = _carcinoma_call(grader, probabilities)
        # Nothing is cleared while a part of it looks like carcinoma.
        is_open = is_doubted or (call == "unlikely" and worst > 0)
        _lead_with(opinion, "cannot tell" if is_open else call)
    return opinion


def _carcinoma_call(grader: Grader[Any], probabilities: Floats) -> CarcinomaCall:
    if grader.carcinoma_limits:
        return call_carcinoma(1 - probabilities[0], grader.carcinoma_limits)
    candidates = grader.candidates(probabilities)
    return "unlikely" if candidates == [0] else "cannot tell" if 0 in candidates else "likely"


def _lead_with(opinion: Summary, call: CarcinomaCall) -> None:
    probabilities = np.array(list(opinion.probabilities.values()))
    opinion.carcinoma, opinion.carcinoma_probability = call, float(1 - probabilities[0])
    opinion.headline = patch_headline(call, probabilities)
    if call == "cannot tell" and not opinion.reasons:
        opinion.status = "uncertain"
        opinion.reasons = ["The model can neither call carcinoma nor rule it out."]


def stored_opinion(organ: Organ, readings: Readings, index: int) -> Summary:
    """The opinion on one field from its stored reading alone, with no model at hand."""
    state, probabilities = State(readings.states[index]), readings.probabilities[index]
    if state in UNASSESSED:
        return Summary.of_failure(RefusedError(f"This field is {UNASSESSED[state]}."))
    pattern = organ.patterns[int(probabilities.argmax())]
    doubt = DOUBTS[state].of_field if state in DOUBTS else "The model was not sure of this field."
    return Summary(
        status="graded" if state == State.GRADED else "uncertain",
        label=pattern.key,
        headline=describe_reading(probabilities) if organ is PROSTATE else pattern.name,
        pattern=pattern.key,
        reasons=[] if state == State.GRADED else [doubt],
        probabilities=dict(zip(organ.classes, probabilities.tolist(), strict=True)),
    )


def note_gaps(opinion: Summary, reviewed: Reviewed) -> Summary:
    """Add what could not be assessed in a patch, and what was done to it."""
    reasons = (
        [*opinion.reasons, *pen_doubts(reviewed)] if opinion.reasons else coverage_doubts(reviewed)
    )
    status = "uncertain" if reasons else "graded"
    changes = {"status": status, "reasons": reasons, "not_assessed": not_assessed(reviewed)}
    noted = opinion.model_copy(update=changes | {"facts": light_facts(reviewed.fields.layout)})
    if noted.carcinoma == "unlikely" and coverage_doubts(reviewed):
        _lead_with(noted, "cannot tell")
    return noted


def _deciding(by_field: Floats) -> Mask:
    """Sure tumour decides a patch: the stroma around it must not average it away."""
    sure: Mask = 1 - by_field[:, 0] >= SURE_TUMOUR
    return sure if sure.any() else np.ones_like(sure)


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _lower_first(name: str) -> str:
    return name if name.startswith("Gleason") else name.lower()
