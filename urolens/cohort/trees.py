"""The tree features of a stored image, as the dashboard shows them. Each is measured once."""

from collections.abc import Iterator
from contextlib import suppress

from urolens import blobs
from urolens.batch.rows import Row
from urolens.batch.trees import feature_rows, label_of
from urolens.cases import results, viewing
from urolens.cases.library import Library, in_viewer
from urolens.cases.records import Item
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import FieldMap
from urolens.pipeline.review import Review, apply_review


def labelled_features(library: Library, item: Item) -> Iterator[Row]:
    """An image that cannot be measured ends with a row that says why."""
    summary, reviewed = item.original, library.reviewed(item)
    if not (summary and summary.has_opinion and reviewed):
        yield {"reason": " ".join(summary.reasons) if summary else "Its analysis has not ended."}
        return
    uncorrected = apply_review(item.organ, reviewed.fields, Review())
    own_opinion = "" if item.is_slide else item.own_opinion
    try:
        for row in _features(library, item, reviewed.fields):
            labels = {
                "model_label": label_of(row, uncorrected, summary),
                "corrected_label": own_opinion or label_of(row, reviewed, summary),
            }
            yield row | ({"corrected_label": own_opinion} if item.is_hidden else labels)
    except UroLensError as error:
        yield {"reason": str(error)}


def _features(library: Library, item: Item, fields: FieldMap) -> Iterator[Row]:
    store = library.store
    for kept in store.blobs(item.id, results.TREES_BLOB).values():
        run, rows = blobs.decode(kept)
        if run == item.run:
            yield from rows
            return

    def explain(field: int | None) -> Evidence:
        stored = None if item.is_slide else results.load_evidence(store, item)
        return stored or in_viewer(_nuclei_alone, library.slide(item).key, field)

    assert item.geometry
    rows = []
    for row in feature_rows(fields, item.geometry.scale.um_per_px, explain):
        rows.append(row)
        yield row
    with suppress(UroLensError), store.transaction():
        store.get(Item, item.id)  # Nothing is kept of an image that was deleted meanwhile.
        store.put_blobs(item.id, {results.TREES_BLOB: blobs.encode([item.run, rows])})


def _nuclei_alone(key: viewing.ImageKey, field: int | None) -> Evidence:
    evidence, note = viewing.explain(key, field)
    if evidence.nuclei is None:
        raise UroLensError(note)
    return Evidence(nuclei=evidence.nuclei)
