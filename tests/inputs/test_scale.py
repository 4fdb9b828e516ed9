import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.synthetic import write_slide
from urolens.pipeline.errors import NoScaleError, ScaleConflictError
from urolens.pipeline.inputs.scale import typed_um
from urolens.pipeline.inputs.slides import open_slide


def scale_of(path, stated=None, prefer=None):
    with open_slide(path, stated, prefer_scale=prefer) as slide:
        return pytest.approx(slide.um_per_px, rel=1e-4), slide.scale_origin


def test_a_slide_with_no_pixel_size_asks_for_one(tissue, tmp_path):
    path = write_slide(tmp_path / "a.tif", tissue, None)
    with pytest.raises(NoScaleError, match="µm/px"):
        open_slide(path)
    assert scale_of(path, 0.25) == (0.25, "stated")


@pytest.mark.parametrize("dpi", [1, 72, 96, 300, 600, 1200, 2400, 4800])
@pytest.mark.parametrize("suffix", ["tif", "png", "jpg", "bmp"])
def test_a_print_resolution_is_no_scale(dpi, suffix, tissue, tmp_path):
    Image.fromarray(tissue[:16, :16]).save(tmp_path / f"a.{suffix}", dpi=(dpi, dpi))
    with pytest.raises(NoScaleError):
        open_slide(tmp_path / f"a.{suffix}")


def test_a_stated_scale_that_contradicts_a_slides_is_refused_until_one_wins(tissue, tmp_path):
    path = write_slide(tmp_path / "a.tif", tissue, 0.4862)
    with pytest.raises(ScaleConflictError, match=r"gives 0\.4862 µm/px, but 0\.25 was stated"):
        open_slide(path, 0.25)
    assert scale_of(path, 0.5) == (0.4862, "file")
    assert scale_of(path, 0.25, "file") == (0.4862, "file")
    assert scale_of(path, 0.25, "stated") == (0.25, "stated")
    assert scale_of(write_slide(path, tissue, None), 0.25, "file") == (0.25, "stated")


@pytest.mark.parametrize("text", ["0.23", "0,23", " ,23 ", "0,23 µm", "0.23um/px", "2.3e-1"])
def test_a_scale_as_people_type_it(text):
    assert typed_um(text) == 0.23


@pytest.mark.parametrize(
    "unit", ["micron", "Microns", "um", "\\u00B5m", "\\u03BCm", "µm", "μm", "micrometer"]
)
def test_imagejs_spellings(unit, tissue, tmp_path):
    description = f"ImageJ=1.54f\nunit={unit}\n".encode()
    options = {"resolution": (2.5, 2.5), "resolutionunit": "NONE", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", tissue, description=description, **options)
    assert scale_of(tmp_path / "a.tif") == (0.4, "file")


@pytest.mark.parametrize(("unit", "um"), [("nm", 1e-3), ("mm", 1e3), ("inch", 25_400)])
def test_imagejs_other_units(unit, um, tissue, tmp_path):
    options = {"imagej": True, "resolution": (um / 0.4,) * 2, "metadata": {"unit": unit}}
    tifffile.imwrite(tmp_path / "a.tif", tissue, **options)
    assert scale_of(tmp_path / "a.tif") == (0.4, "file")


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
def test_the_users_scale_beats_a_flat_pictures(suffix, tissue, tmp_path):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(tissue).save(path, dpi=(50_800, 50_800))
    assert scale_of(path) == (0.5, "file")
    assert scale_of(path, 0.25) == (0.25, "stated")


@pytest.mark.parametrize(
    "options",
    [
        {"ome": True, "metadata": {"PhysicalSizeX": 0.4, "PhysicalSizeY": 0.4}},
        {"ome": True, "metadata": {"PhysicalSizeX": 400, "PhysicalSizeXUnit": "nm"}},
        {"imagej": True, "resolution": (2.5, 2.5), "metadata": {"unit": "micron"}},
        {
            "description": "Aperio Image Library\n320x256|AppMag = 20|MPP = 0.4000",
            "metadata": None,
            "tile": (64, 64),
            "compression": "jpeg",
        },
    ],
)
def test_scales_in_metadata(options, tissue, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", tissue, **options)
    assert scale_of(tmp_path / "a.tif") == (0.4, "file")


@pytest.mark.parametrize("tile", [None, (64, 64)])
@pytest.mark.parametrize("factors", [(1, 2), (1.25, 1)])
def test_oblong_pixels_are_made_square(factors, tile, tissue, tmp_path):
    soft = cv2.GaussianBlur(tissue, (0, 0), 2)
    stored = cv2.resize(soft, None, fx=1 / factors[0], fy=1 / factors[1])
    resolution = [20_000 / factor for factor in factors]
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, stored, tile=tile, resolution=resolution, resolutionunit="CENTIMETER")
    with open_slide(path) as slide:
        assert (slide.size_px, slide.um_per_px) == ((320, 256), 0.5)
        part = slide.read((101, 57), (200, 190), 0.5)
    assert np.abs(part.astype(int) - soft[57:247, 101:301]).mean() < 1


@pytest.mark.parametrize("stated", [0, -0.5, float("nan"), float("inf"), 1e-9, 352.8])
def test_an_impossible_scale_is_refused(stated, tissue, tmp_path):
    Image.fromarray(tissue).save(tmp_path / "a.png")
    with pytest.raises(NoScaleError, match="for a microscope"):
        open_slide(tmp_path / "a.png", stated)
