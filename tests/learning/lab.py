"""A small lab of drawn keratin patches."""

from functools import cache

from tests.cases.working import upload
from tests.synthetic import draw_tissue
from urolens.cases.adaptations import Adaptation
from urolens.cases.records import Item, Scale
from urolens.learning.job import run_adaptation
from urolens.pipeline.arrays import encode_png

SCALE = Scale(um_per_px=1.0, origin="entered")


@cache
def patch(seed):
    return encode_png(draw_tissue(stain="IHC", seed=seed))


def add_patch(space, seed, opinion="", **order):
    (item,) = upload(space, {"patch.png": patch(seed)}, fallback_scale=SCALE, **order)
    with space.store.editing(Item, item.id) as item:
        item.give_opinion(opinion)
    return item


def adapted(space, lab, name="Our lab", **choices):
    """The record of the finished job."""
    lab.adapt(name, **choices)
    (job,) = space.store.running(Adaptation)
    run_adaptation(space.store.folder, job)
    return lab.adaptations()[0]
