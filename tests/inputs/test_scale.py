import pytest
import tifffile
from PIL import Image

from tests.synthetic import write_slide
from urolens.pipeline.errors import NoScaleError
from urolens.pipeline.inputs.slides import open_slide


def scale_of(path, stated=None):
    with open_slide(path, stated) as slide:
        return pytest.approx(slide.um_per_px, rel=1e-4), slide.scale_origin


def test_a_slide_with_no_pixel_size_asks_for_one(tissue, tmp_path):
    path = write_slide(tmp_path / "a.tif", tissue, None)
    with pytest.raises(NoScaleError, match="µm/px"):
        open_slide(path)
    assert scale_of(path, 0.25) == (0.25, "user")


@pytest.mark.parametrize("dpi", [1, 72, 96, 300, 600, 1200, 2400, 4800])
@pytest.mark.parametrize("suffix", ["tif", "png", "jpg", "bmp"])
def test_a_print_resolution_is_no_scale(dpi, suffix, tissue, tmp_path):
    Image.fromarray(tissue[:16, :16]).save(tmp_path / f"a.{suffix}", dpi=(dpi, dpi))
    with pytest.raises(NoScaleError):
        open_slide(tmp_path / f"a.{suffix}")


def test_a_slides_own_scale_beats_the_users(tissue, tmp_path):
    assert scale_of(write_slide(tmp_path / "a.tif", tissue, 0.5), 0.25) == (0.5, "file")


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
def test_the_users_scale_beats_a_flat_pictures(suffix, tissue, tmp_path):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(tissue).save(path, dpi=(50_800, 50_800))
    assert scale_of(path) == (0.5, "file")
    assert scale_of(path, 0.25) == (0.25, "user")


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


def test_oblong_pixels_are_no_scale(tissue, tmp_path):
    Image.fromarray(tissue).save(tmp_path / "a.tif", dpi=(50_800, 25_400))
    with pytest.raises(NoScaleError):
        open_slide(tmp_path / "a.tif")


@pytest.mark.parametrize("stated", [0, -0.5, float("nan"), float("inf"), 1e-9, 352.8])
def test_an_impossible_scale_is_refused(stated, tissue, tmp_path):
    Image.fromarray(tissue).save(tmp_path / "a.png")
    with pytest.raises(NoScaleError, match="for a microscope"):
        open_slide(tmp_path / "a.png", stated)
