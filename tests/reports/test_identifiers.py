"""An identifier is planted wherever a file can hold one, and looked for in every export."""

import base64
import io
import re

import numpy as np
import pytest
import tifffile
from PIL import Image
from pypdf import PdfReader

from tests.reports.made_up import SLIDE_UM_PER_PX, add_patch, add_slide
from tests.reports.reading import members_of, text_of
from tests.synthetic import draw_tissue
from urolens.cases.records import Item
from urolens.cases.transfer.packing import pack_case
from urolens.reports.formats import FORMATS

NAME, FOLDER, MODEL_FOLDER, METADATA = (
    "Okonkwo-Lindqvist",
    "Ward-Nineteen",
    "Dr-Abara",
    "MRN-5550123",
)
LABEL_COLOUR = (0, 255, 0)


@pytest.fixture
def planted(store, case, tmp_path):
    folder = tmp_path / FOLDER
    folder.mkdir()
    scan, photograph = folder / f"{NAME}.svs", folder / f"{NAME}.jpg"
    slide, patch = add_slide(store, case), add_patch(store, case)
    with tifffile.TiffWriter(scan) as tiff:
        about = f"Aperio Image Library\n|MPP = {SLIDE_UM_PER_PX}|Patient = {METADATA}"
        rgb = draw_tissue(slide.geometry.size_px, SLIDE_UM_PER_PX)
        tiff.write(rgb, tile=(256, 256), compression="jpeg", description=about, metadata=None)
        tiff.write(rgb[::8, ::8], description=about, metadata=None)
        for kind, subfiletype in (("label", 1), ("macro", 9)):
            picture = np.full((90, 90, 3), LABEL_COLOUR, np.uint8)
            about = f"Aperio Image Library\n{kind} 90x90"
            tiff.write(picture, description=about, subfiletype=subfiletype, metadata=None)
    exif = Image.Exif()
    exif[270] = METADATA
    Image.fromarray(draw_tissue()).save(photograph, exif=exif, comment=METADATA)
    for item, path in ((slide, scan), (patch, photograph)):
        with store.editing(Item, item.id) as edited:
            edited.source, edited.original_name = str(path), path.name
            edited.model_folder = MODEL_FOLDER
    return case


def identifiers_in(*contents):
    planted = (NAME, FOLDER, MODEL_FOLDER, METADATA)
    return {text for text in planted for content in contents if text.encode() in content}


def shows_label(rgb):
    return bool((np.abs(np.asarray(rgb, int) - LABEL_COLOUR).max(axis=-1) < 30).any())


@pytest.mark.parametrize("suffix", FORMATS)
def test_no_report_holds_one(space, planted, suffix):
    content = FORMATS[suffix].export(space.library, planted)
    if suffix == ".pptx":
        parts = members_of(content)
        pictures = [part for name, part in parts.items() if "media/" in name]
    elif suffix == ".pdf":
        parts = {}
        pictures = [
            one.data for page in PdfReader(io.BytesIO(content)).pages for one in page.images
        ]
    else:
        parts = {}
        pictures = list(map(base64.b64decode, re.findall(rb'src="data:[^,]+,([^"]+)', content)))
    assert not identifiers_in(
        content, text_of(content, suffix).encode(), *parts.values(), *pictures
    )
    assert len(pictures) > 3
    assert not any(shows_label(Image.open(io.BytesIO(one)).convert("RGB")) for one in pictures)


def test_a_case_file_holds_none_by_default(store, planted):
    content = b"".join(pack_case(store, planted.id))
    members = members_of(content)
    assert not identifiers_in(content, *members.values())
    assert b"NO ORIGINAL FILES" in members["README.txt"]
    with tifffile.TiffFile(io.BytesIO(members["images/1/image/pixels.tif"])) as tiff:
        assert not any(page.description or shows_label(page.asarray()) for page in tiff.pages)


def test_with_the_originals_it_says_so_and_still_names_no_folder(store, planted):
    content = b"".join(pack_case(store, planted.id, originals=True))
    members = members_of(content)
    assert identifiers_in(content, *members.values()) == {NAME, METADATA}
    assert b"holds the ORIGINAL FILES" in members["README.txt"]
    assert b'"holds_originals": true' in members["case.json"]
