"""From a slide's fields and the clinician's corrections to its summary, by the organ's rules."""

from urolens.pipeline.bladder import budding
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.fields import FieldMap
from urolens.pipeline.masked import light_facts
from urolens.pipeline.organs import BLADDER, PROSTATE, Organ
from urolens.pipeline.prostate import scoring
from urolens.pipeline.review import Review, apply_review
from urolens.pipeline.summary import Summary
from urolens.pipeline.support import require_assessed

_SLIDE_RULES = {BLADDER: budding.summarise_slide, PROSTATE: scoring.summarise_slide}


def summarise_slide(organ: Organ, fields: FieldMap, review: Review) -> Summary:
    reviewed = apply_review(organ, fields, review)
    try:
        require_assessed(reviewed)
    except RefusedError as error:
        return Summary.of_failure(error)
    summary = _SLIDE_RULES[organ](reviewed)
    summary.facts |= light_facts(fields.layout)
    return summary
