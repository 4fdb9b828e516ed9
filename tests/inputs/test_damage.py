"""Bad files get a message that names the cause, and never the file."""

import struct
import zipfile
import zlib

import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.synthetic import write_slide
from urolens.pipeline.errors import UnreadableError, UroLensError
from urolens.pipeline.inputs.slides import open_slide

FORMS = ["png", "jpg", "webp", "bmp", "tif", "pyramid", "ome.tif", "scn", "dcm", "zip"]
NAME = "Smith-1953"


@pytest.fixture(scope="module", params=FORMS)
def sample(request, tissue, tmp_path_factory, write_leica, write_dicom):
    """A path to overwrite, and the bytes of a good file."""
    form, rgb = request.param, tissue[:96, :96]
    path = tmp_path_factory.mktemp("damage") / f"{NAME}.{form}"
    if form == "pyramid":
        write_slide(path, rgb, 0.5, tile_px=64, levels=1)
    elif form == "ome.tif":
        tifffile.imwrite(path, rgb, tile=(64, 64), compression="zlib")
    elif form == "scn":
        write_leica(path, rgb)
    elif form == "dcm":
        path.write_bytes(write_dicom(path.parent / "series", rgb)[0].read_bytes())
    elif form == "zip":
        with zipfile.ZipFile(path, "w") as archive, archive.open(f"{NAME}.png", "w") as member:
            Image.fromarray(rgb).save(member, "PNG")
    else:
        Image.fromarray(rgb).save(path)
    return path, path.read_bytes()


def read(path):
    with open_slide(path, 0.5) as slide:
        return slide.read((0, 0), (96, 96), 0.5)


@settings(max_examples=15)
@given(share=st.floats(0.02, 0.9))
def test_a_file_that_is_cut_short_says_so(sample, share):
    path, content = sample
    path.write_bytes(content[: max(140, round(share * len(content)))])
    with pytest.raises(UnreadableError, match="cut short") as refusal:
        read(path)
    assert NAME not in str(refusal.value)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=30)
@given(offset=st.integers(0, 600) | st.integers(0, 30_000), junk=st.binary(min_size=1, max_size=12))
def test_a_damaged_file_is_read_or_gets_a_message(sample, offset, junk):
    path, content = sample
    offset %= len(content)
    path.write_bytes(content[:offset] + junk + content[offset + len(junk) :])
    try:
        outcome = read(path).shape
    except UroLensError as error:
        outcome = str(error)
    assert outcome == (96, 96, 3) or (outcome.endswith(".") and NAME not in outcome)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b"file,label\n", "not an image"), (b"%PDF-1.7" * 99, "not an image")],
)
def test_files_that_are_no_image(content, cause, tmp_path):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UnreadableError, match=cause):
        open_slide(tmp_path / "a.png", 0.5)


def test_a_missing_file(tmp_path):
    with pytest.raises(UnreadableError, match="does not exist"):
        open_slide(tmp_path / "a.png", 0.5)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side_px", [21_000, 200_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(side_px, tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "a.png")
    content = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side_px, side_px) + content[24:29]
    checksum = struct.pack(">I", zlib.crc32(header))
    (tmp_path / "a.png").write_bytes(content[:12] + header + checksum + content[33:])
    with pytest.raises(UnreadableError, match=r"too large.*400,000,000"):
        open_slide(tmp_path / "a.png", 0.5)


@pytest.mark.parametrize(
    "tags",
    [
        {"ImageWidth": 60_000, "ImageLength": 60_000, "TileWidth": 60_000, "TileLength": 60_000},
        {"ImageWidth": 2_000_000, "ImageLength": 2_000_000},
    ],
)
def test_a_slide_past_a_limit_is_refused_from_its_header(tags, tissue, tmp_path):
    path = write_slide(tmp_path / "a.tif", tissue[:64, :64], 0.5, levels=1)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name, value in tags.items():
            tiff.pages.first.tags[name].overwrite(value)
    with pytest.raises(UnreadableError, match="too large"):
        open_slide(path)


def test_no_file_name_reaches_the_log(tissue, tmp_path, caplog):
    path = write_slide(tmp_path / f"{NAME}.tif", tissue, 0.5)
    with tifffile.TiffFile(path) as tiff:
        second_page = tiff.pages[1].offset
    path.write_bytes(path.read_bytes()[:second_page])
    assert read(path).shape == (96, 96, 3)
    assert NAME not in caplog.text


def test_a_header_that_crashes_openslide_only_gets_a_message(tissue, tmp_path, write_leica):
    path = write_leica(tmp_path / "a.scn", tissue)
    path.write_bytes(path.read_bytes().replace(b"objective>", b"subjectiv>"))
    with pytest.raises(UnreadableError, match="damaged"):
        open_slide(path)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_picture_with_a_hole_in_it_is_not_filled_in(suffix, tissue, tmp_path):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(tissue).save(path)
    content = path.read_bytes()
    path.write_bytes(content[:4096] + bytes(4096) + content[8192:])
    with pytest.raises(UnreadableError, match="damaged"):
        read(path)
