"""Synthetic slides with nests on one side, and strands and buds on the other."""

from functools import cache
from io import BytesIO

from tests.synthetic import write_slide
from urolens.samples.drawing import UM_PER_PX
from urolens.samples.synthetic import SAMPLES


@cache
def invasive_front():
    (sample,) = (one for one in SAMPLES if one.title == "Invasive front")
    return sample.pixels()


def slide_files(*, mirrored=False):
    rgb = invasive_front()[::-1].copy() if mirrored else invasive_front()
    return {"slide.tiff": write_slide(BytesIO(), rgb, UM_PER_PX).getvalue()}
