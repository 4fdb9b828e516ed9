"""The steps by which a slide was corrected, so that they can be undone one at a time."""

from typing import Any

from urolens import blobs
from urolens.cases.store import Store
from urolens.pipeline.review import Review

BLOB = "history"
"""It stays on this machine: a case file carries the corrections, and not the way to them."""
MAX_STEPS = 100


def note_step(store: Store, item_id: str, before: Review, after: Review) -> None:
    """Only what the step replaced is kept. The kind of specimen is no correction."""
    changed = {name for name, value in before if value != getattr(after, name)} - {"specimen"}
    if changed:
        steps = [*_steps(store, item_id), before.model_dump(mode="json", include=changed)]
        store.put_blobs(item_id, {BLOB: blobs.encode(steps[-MAX_STEPS:])})


def take_back_step(store: Store, item_id: str, review: Review) -> Review:
    """The review as it was before its last step, which is forgotten."""
    *earlier, last = _steps(store, item_id) or [{}]
    store.put_blobs(item_id, {BLOB: blobs.encode(earlier)})
    return Review.model_validate(review.model_dump() | last)


def can_undo(store: Store, item_id: str) -> bool:
    return bool(_steps(store, item_id))


def _steps(store: Store, item_id: str) -> list[dict[str, Any]]:
    stored = store.blobs(item_id, BLOB)
    return list(blobs.decode(stored[BLOB])) if stored else []
