"""The dashboard's adaptation, in a worker. It keeps nothing half done, so it can start again."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from urolens.cases.adaptations import Adaptation, Disagreement
from urolens.cases.intake import staging
from urolens.cases.store import NotFoundError, Store
from urolens.catalogue import install_model, load_grader, model_folder
from urolens.encoders.added import find_encoder
from urolens.learning.adapting import About, Adapted, adapt
from urolens.learning.added_encoder import add_encoder
from urolens.learning.ensemble import read_trees
from urolens.learning.labels import Label, gather
from urolens.learning.tissue import Loaded, load_labelled
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.gain import called
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.labels import allowed_classes
from urolens.pipeline.organs import ORGANS, Organ
from urolens.settings import Settings

REPORT_EVERY_S = 0.7
READING_SHARE = 0.7
"""Of the progress bar."""


def run_adaptation(data_dir: Path, adaptation: Adaptation) -> None:
    """Deleting its record cancels it."""
    with suppress(NotFoundError):
        _run(Store(data_dir), Settings(data_dir=data_dir), adaptation)


def _run(store: Store, settings: Settings, wanted: Adaptation) -> None:
    models_dir, addition = settings.models_dir, None
    organ, reported = ORGANS[wanted.organ_key], time.monotonic()

    def report(step: str, share_done: float) -> None:
        with store.editing(Adaptation, wanted.id) as record:
            record.step, record.share_done = step, share_done

    def report_reading(done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > REPORT_EVERY_S:
            report(f"Reading the tissue: {done:,} of {total:,}", READING_SHARE * done / total)
            reported = time.monotonic()

    grader = load_grader(organ, model_folder(wanted.start_from, models_dir))
    if wanted.encoder:
        addition = add_encoder(grader, find_encoder(wanted.encoder, settings.encoders_dir))
        grader = addition.grader
    gathered = gather(store, organ)
    labelled, left_out = load_labelled(store, grader, gathered, report_reading)
    if not labelled:
        raise UroLensError(" ".join(["There is no label to learn from.", *left_out]))

    def load_some(reader: Grader[Any], labels: list[Label]) -> Loaded[Label]:
        report("Finding nuclei, for the paper’s ensemble", READING_SHARE)
        return load_labelled(store, reader, gathered._replace(labels=labels))

    trees = read_trees(grader, labelled, load_some)
    report("Fitting, and testing on cases left out", (1 + READING_SHARE) / 2)
    command = "Adapt to my lab, in the dashboard"
    about = About(wanted.name, str(wanted.version), command, gathered.has_unnamed_patients)
    with staging(store) as folder:
        adapted = adapt(grader, list(labelled.values()), folder / "model", about, addition, trees)
        errors = sorted(_errors(organ, list(labelled), adapted), key=lambda one: -one.probability)
        with store.editing(Adaptation, wanted.id) as record:
            record.model_folder = install_model(adapted.model, models_dir)
            remaining = store.label_revisions(organ.key)
            record.errors = [error for error in errors if error.item_id in remaining]
            record.stage, record.left_out = "done", dict(left_out)


def _errors(organ: Organ, labels: Sequence[Label], adapted: Adapted) -> Iterator[Disagreement]:
    for label, before, after in zip(labels, adapted.before, adapted.after, strict=False):
        allowed, call = allowed_classes(label.key, organ.classes), called(organ, after)
        if not allowed[call]:
            yield Disagreement(
                item_id=label.item_id,
                field=label.field,
                box=label.box,
                label=label.key,
                called=organ.classes[call],
                probability=after.probabilities[organ.classes[call]],
                was_right_before=allowed[called(organ, before)],
            )
