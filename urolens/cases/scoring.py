"""Change a stored item's result. The model's summary and the corrected one share their rules."""

import shutil

from urolens.cases.records import EarlierResult, Item, Progress
from urolens.cases.store import Store
from urolens.cases.views import carry_over_views
from urolens.pipeline.fields import FieldMap
from urolens.pipeline.review import Review
from urolens.pipeline.scoring import summarise_slide
from urolens.pipeline.summary import RULES_VERSION


def score_slide(item: Item, fields: FieldMap) -> None:
    """Set both summaries, by today's rules."""
    item.original = summarise_slide(item.organ, fields, Review(specimen=item.review.specimen))
    _score_corrections(item, fields)


def follow_corrections(item: Item, fields: FieldMap, before: Review) -> None:
    """Only today's rules can score a correction, so they then score the model's own result too."""
    assert item.original
    has_other_rules = item.original.rules != RULES_VERSION
    if has_other_rules:
        item.earlier.append(EarlierResult.of(item, replaced_for="rules"))
    if has_other_rules or item.review.specimen != before.specimen:
        score_slide(item, fields)
    else:
        _score_corrections(item, fields)


def start_afresh(store: Store, item: Item, *, stretch: float = 1) -> None:
    """Queue an item that is being edited. `stretch` is its new scale over the old."""
    carry_over_views(store, item, stretch=stretch)
    item.stage, item.run, item.progress = "queued", item.run + 1, Progress()
    item.geometry = item.model = item.original = item.corrected = item.linked_file = None
    item.needs_scale, item.wanted_model, item.wanted_model_problem = False, None, ""
    item.taught = {}
    store.clear_blobs(item.id)
    shutil.rmtree(store.features / item.id, ignore_errors=True)


def _score_corrections(item: Item, fields: FieldMap) -> None:
    review = item.review
    item.corrected = summarise_slide(item.organ, fields, review) if review.has_edits else None
