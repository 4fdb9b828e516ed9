"""Read back what an export says."""

import io
import zipfile

import lxml.html
from pptx import Presentation
from pypdf import PdfReader

from urolens.reports.formats import FORMATS


def squeezed(text):
    """Lines break in other places in each format."""
    return "".join(text.split())


def frames_of(slide):
    for shape in slide.shapes:
        if shape.has_text_frame:
            yield shape.text_frame
        elif getattr(shape, "has_table", False):
            yield from (cell.text_frame for cell in shape.table.iter_cells())


def text_of(content, suffix):
    if suffix == ".pptx":
        slides = Presentation(io.BytesIO(content)).slides
        return squeezed("".join(frame.text for slide in slides for frame in frames_of(slide)))
    if suffix == ".pdf":
        return squeezed("".join(p.extract_text() for p in PdfReader(io.BytesIO(content)).pages))
    page = lxml.html.fromstring(content.decode())
    return squeezed("".join(page.xpath("//body//text()[not(parent::script)]")))


def exported_text(space, case, suffix):
    return text_of(FORMATS[suffix].export(space.library, case), suffix)


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
