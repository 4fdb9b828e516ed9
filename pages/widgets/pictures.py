"""Tissue as HTML, with its scale bar. No browser's cache keeps it, so none outlives its case."""

import base64
from html import escape

from urolens.cases.records import Item
from urolens.figures.scale_bar import bar_length_um, length_text
from urolens.pipeline.arrays import Rgb, encode_jpeg
from urolens.pipeline.fields import Box
from urolens.server.pictures import tissue_url
from urolens.server.urls import api_url


def picture_html(item: Item, rgb: Rgb, width_um: float, *, layers: str = "") -> str:
    """Part of an item, `width_um` across. `layers` is markup to lay over it."""
    url = data_url(encode_jpeg(rgb, quality=85), "jpeg")
    return _framed(item, url, rgb.shape[1] / rgb.shape[0], width_um, layers)


def fetched_picture_html(item: Item, box: Box, longest_px: int) -> str:
    """The same, fetched by the browser, so that a gallery is drawn before its pixels are read."""
    url = escape(tissue_url(item.id, box, longest_px))
    return _framed(item, url, box.width_um / box.height_um, box.width_um, "")


def _framed(item: Item, url: str, shape: float, width_um: float, layers: str) -> str:
    bar_um = bar_length_um(width_um)
    return (
        f'<div class="ul-picture" style="--shape:{shape:.4f}">'
        f'<img alt="Tissue" src="{url}">{layers}'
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
