"""The demo: the public samples as cases on one meeting, analysed like any other image."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

from urolens.cases.intake import Order, staging, take_in
from urolens.cases.records import Case, Item, Meeting
from urolens.cases.store import NotFoundError, Store
from urolens.samples import public
from urolens.samples.public import PublicCase, public_cases
from urolens.workspace import Workspace

TITLE = "Demo: real tissue"


def _identifier(title: str) -> str:
    """The same in every data folder, so that the demo is found again, whatever it is renamed to."""
    return hashlib.sha256(title.encode()).hexdigest()[:16]


MEETING_ID = _identifier(TITLE)


def build_demo(space: Workspace, source: Path | None = None) -> Meeting:
    """Get the files, and add whatever is not there yet. The workers then analyse them."""
    store, folder = space.store, space.store.folder / "samples"
    if source:
        public.copy_from(source, folder)
    else:
        public.download(folder, space.settings.demo_mirror)
    with store.transaction():
        for sample in public_cases():
            if not demo_items(store, sample):
                _add_case(store, sample, folder)
        if not has_meeting(store):
            store.add(Meeting(id=MEETING_ID, title=TITLE))
        with store.editing(Meeting, MEETING_ID) as meeting:
            case_ids = [_identifier(sample.title) for sample in public_cases()]
            meeting.case_ids = list(dict.fromkeys(meeting.case_ids + case_ids))
    space.jobs.notify()
    return meeting


def has_meeting(store: Store) -> bool:
    with suppress(NotFoundError):
        return bool(store.get(Meeting, MEETING_ID))
    return False


def demo_items(store: Store, sample: PublicCase) -> list[tuple[str, Item]]:
    """Those of a sample's images that are stored, each after its source's label."""
    labels = {Path(image.name).name: image.label for image in sample.images}
    items = store.items(_identifier(sample.title))
    return [(labels[item.source], item) for item in items if item.source in labels]


def sample_label(item: Item) -> str:
    """What its source says of a demo image. Empty for any other."""
    images = ((sample, image) for sample in public_cases() for image in sample.images)
    labels = {(_identifier(one.title), Path(image.name).name): image.label for one, image in images}
    return labels.get((item.case_id, item.source), "")


def _add_case(store: Store, sample: PublicCase, folder: Path) -> None:
    case = Case(id=_identifier(sample.title), alias=sample.title)
    try:
        store.get(Case, case.id)
    except NotFoundError:
        store.add(case)
    order = Order(organ=sample.organ, case_id=case.id, fallback_scale=sample.scale)
    for image in sample.images:
        with staging(store) as incoming:
            shutil.copy(folder / image.name, incoming)
            (item,) = take_in(store, incoming, order)
        with store.editing(Item, item.id) as stored:
            stored.provenance = sample.provenance(image)
