"""Do a server's jobs in the test's own process."""

from urolens.cases.intake import Order, staging
from urolens.cases.records import Item, Scale
from urolens.jobs.work import run_item

PRESET = Scale(um_per_px=0.5, origin="assumed")


def finish(space, item):
    while (item := space.store.get(Item, item.id)).is_busy or item.wanted_model is not None:
        run_item(space.store.folder, item)
    return item


def upload(space, files, **order):
    with staging(space.store) as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        items = space.take_in(folder, Order(**{"organ": "bladder", **order}))
    return [finish(space, item) for item in items]
