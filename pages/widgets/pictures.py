"""Tissue as HTML, with its scale bar. Pictures are inline, so no cache outlives their case."""

import base64

from urolens.cases.records import Item
from urolens.figures.scale_bar import bar_length_um, length_text
from urolens.pipeline.arrays import Rgb, encode_jpeg
from urolens.server.urls import api_url


def picture_html(item: Item, rgb: Rgb, width_um: float, *, layers: str = "") -> str:
    """Part of an item, `width_um` across. `layers` is markup to lay over it."""
    bar_um = bar_length_um(width_um)
    return (
        f'<div class="ul-picture" style="--shape:{rgb.shape[1] / rgb.shape[0]:.4f}">'
        f'<img alt="Tissue" src="{data_url(encode_jpeg(rgb, quality=85), "jpeg")}">{layers}'
        f'<div class="ul-scale-bar" style="width:{bar_um / width_um:.2%}">'
        f"<span>{length_text(bar_um, assumed=item.has_assumed_scale)}</span></div></div>"
    )


def thumbnail_html(url: str) -> str:
    """A plain tile where there is no picture, as for a file that could not be read."""
    picture = f' style="background-image:url({url})"' if url else ""
    return f'<div class="ul-thumbnail"{picture}></div>'


def thumbnail_url(item: Item) -> str:
    is_drawn = item.needs_scale or item.model or (item.geometry and item.stage == "done")
    return api_url(f"items/{item.id}/thumbnail.jpg") if is_drawn else ""


def data_url(content: bytes, image_format: str) -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(content).decode()}"
