import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.synthetic import GLASS, damage_tile, write_slide, write_sparse_slide
from urolens.pipeline.errors import NoScaleError, UnreadableError
from urolens.pipeline.inputs import levels
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.inputs.slides import open_slide

WAVE_PX = 300


def waves(x_px, y_px):
    """Red tells x and green tells y, so a misplaced read shows."""
    phases = np.stack([x_px, y_px, x_px + y_px], axis=-1) * 2 * np.pi / WAVE_PX
    return 128 + 110 * np.sin(phases)


@pytest.fixture(scope="module", params=["zlib", "jpeg"])
def wave_slide(request, tmp_path_factory):
    rgb = waves(*np.meshgrid(np.arange(1203) + 0.5, np.arange(1001) + 0.5)).round().astype(np.uint8)
    path = tmp_path_factory.mktemp("waves") / "a.tif"
    with open_slide(write_slide(path, rgb, 0.5, compression=request.param)) as slide:
        yield slide


@settings(max_examples=40)
@given(x=st.floats(20, 500), y=st.floats(20, 300), um_per_px=st.floats(0.2, 9))
def test_reads_are_at_exactly_the_scale_and_place_asked_for(wave_slide, x, y, um_per_px):
    centres = (np.arange(36) + 0.5) * um_per_px / 0.5
    expected = waves(*np.meshgrid(x + centres, y + centres[:30]))
    rgb = wave_slide.read((x, y), (36, 30), um_per_px)
    # A shift of half a pixel at 4 µm/px would be off by 6; JPEG's coarse chroma takes up the rest.
    assert np.abs(rgb - expected).mean() < 1 + 0.5 * um_per_px


@pytest.mark.parametrize("um_per_px", [0.3, 0.5, 0.83, 2.0, 2.9])
def test_neighbouring_reads_join_without_a_seam(um_per_px, tissue, tmp_path):
    with open_slide(write_slide(tmp_path / "a.tif", tissue, 0.5, tile_px=64)) as slide:
        both = slide.read((7, 9), (40, 20), um_per_px)
        second = slide.read((7 + 20 * um_per_px / 0.5, 9), (20, 20), um_per_px)
    assert np.abs(both[:, 20:].astype(int) - second).max() <= 2


@pytest.mark.parametrize("um_per_px", [0.25, 0.5, 0.97, 1.7, 4])
def test_a_patch_is_resampled_as_an_array_is(um_per_px, tissue, tmp_path):
    Image.fromarray(tissue).save(tmp_path / "a.png")
    with open_slide(tmp_path / "a.png", 0.5) as slide:
        rgb = slide.whole(um_per_px)
    assert rgb.shape == (round(128 / um_per_px), round(160 / um_per_px), 3)
    np.testing.assert_array_equal(rgb, resample(tissue, 0.5, um_per_px))


@pytest.mark.parametrize("step", [1.9, 2, 3.3])
def test_fine_stripes_are_averaged_not_aliased(step):
    stripes = np.zeros((90, 90, 3), np.uint8)
    stripes[:, ::2] = 200
    assert resample(stripes, 1, step)[:, 1:-1].std() < 35


def test_outside_the_slide_is_white(tissue, tmp_path):
    with open_slide(write_slide(tmp_path / "a.tif", tissue, 0.5, compression="zlib")) as slide:
        framed = slide.read((-10, -20), (340, 296), 0.5)
        assert (slide.read((5000, -5000), (8, 8), 2) == 255).all()
    np.testing.assert_array_equal(
        framed, np.pad(tissue, ((20, 20), (10, 10), (0, 0)), constant_values=255)
    )


def test_writing_to_a_result_leaves_the_slide_as_it_was(tissue, tmp_path):
    Image.fromarray(tissue).save(tmp_path / "a.png")
    with open_slide(tmp_path / "a.png", 0.5) as slide:
        slide.read((0, 0), (320, 256), 0.5)[:] = 0
        np.testing.assert_array_equal(slide.whole(0.5), tissue)


def test_coordinates_start_at_the_scanned_bounds(tissue, tmp_path, write_leica):
    with open_slide(write_leica(tmp_path / "a.scn", tissue, offset_xy=(700, 300))) as slide:
        assert (slide.size_px, slide.um_per_px) == ((320, 256), 0.5)
        np.testing.assert_array_equal(slide.read((30, 10), (50, 40), 0.5), tissue[10:50, 30:80])


def test_tiles_that_were_never_scanned_are_white(tissue, tmp_path):
    tiles = iter([tissue[:64, :64], None])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(64, 128, 3), dtype=np.uint8, tile=(64, 64))
    with open_slide(tmp_path / "a.tif", 0.5) as slide:
        assert (slide.whole(0.5)[:, 64:] == 255).all()


def test_the_label_image_is_never_what_is_read(tissue, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(np.zeros((90, 90, 3), np.uint8), metadata={"Name": "label"})
        tiff.write(tissue, tile=(64, 64), subifds=1, metadata={"PhysicalSizeX": 0.5})
        tiff.write(resample(tissue, 1, 2), tile=(64, 64), subfiletype=1)
    with open_slide(tmp_path / "a.ome.tif") as slide:
        np.testing.assert_array_equal(slide.whole(1), resample(tissue, 1, 2))


@pytest.mark.parametrize("reader", ["tifffile", "openslide"])
def test_a_damaged_tile_spoils_only_itself_in_any_thread(reader, tissue, tmp_path, write_leica):
    path = tmp_path / "a.tif"
    if reader == "tifffile":
        write_slide(path, tissue, 0.5, levels=1, tile_px=64)
    else:
        write_leica(path, tissue, compression="jpeg")
    damage_tile(path, (70, 70))

    def error_at(corner):
        try:
            rgb = slide.read(corner, (32, 32), 0.5)
        except UnreadableError:
            return None
        return np.abs(rgb - tissue[corner[1] :, corner[0] :][:32, :32].astype(int)).mean()

    with open_slide(path) as slide, ThreadPoolExecutor(4) as pool:
        errors = list(pool.map(error_at, [(80, 80), (200, 140), (10, 10)] * 10))
    assert errors[::3] == [None] * 10
    assert max(errors[1::3] + errors[2::3]) < 5


def test_a_survey_marks_the_damage_and_keeps_the_rest(tissue, tmp_path):
    path = write_slide(tmp_path / "a.tif", np.tile(tissue, (4, 4, 1)), 1, levels=1)
    damage_tile(path, (300, 600))
    with open_slide(path) as slide:
        rgb, unreadable = slide.survey(8)
        window = slide.survey(8, (-80, 560), (64, 16))
        with pytest.raises(UnreadableError, match="damaged"):
            slide.whole(8)
    assert unreadable[64:96, 32:64].all()
    assert unreadable.mean() < 0.1
    assert window[1][:, 42:].all()
    assert not window[1][:, :32].any()
    assert rgb[~unreadable].mean() < 200


def test_a_huge_slide_with_no_pyramid_is_surveyed_in_bounded_memory(tissue, tmp_path, monkeypatch):
    monkeypatch.setattr(levels, "CACHE_BYTES", 2**22)
    box = 51_200, 25_600, 61_440, 35_840
    path = write_sparse_slide(
        tmp_path / "a.tif", tissue[:, :256].repeat(4, 0).repeat(4, 1), 0.5, tissue_boxes=[box]
    )
    with open_slide(path) as slide:
        tracemalloc.start()
        rgb = slide.whole(64)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert rgb.shape == (781, 781, 3)
    assert peak_bytes < 50e6
    is_tissue = np.abs(rgb.astype(int) - GLASS).max(axis=2) > 10
    assert is_tissue[200:280, 400:480].all()
    assert is_tissue.sum() == 80 * 80


@pytest.mark.parametrize(
    ("name", "size_px", "um_per_px"),
    [
        ("prostate-4+3.tiff", (2048, 7680), 0.486),
        ("skin-he.svs", (2220, 2967), 0.499),
        ("ihc-jpeg2000.svs", (11952, 10249), 0.503),
        ("he.ome.tif", (1101, 1101), 0.227),
        ("dicom-series", (16, 16), 0.499),
        ("overview-only.dcm", (1152, 700), 28.968),
    ],
)
def test_real_files_open(name, size_px, um_per_px, real_data):
    with open_slide(real_data / "files" / name) as slide:
        assert (slide.size_px, slide.um_per_px) == (size_px, pytest.approx(um_per_px, abs=1e-3))
        assert slide.whole(32).mean() > 100


@pytest.mark.parametrize("name", ["72-dpi.tiff", "no-scale.jpeg"])
def test_real_files_with_no_scale_ask_for_one(name, real_data):
    with pytest.raises(NoScaleError):
        open_slide(real_data / "files" / name)


@pytest.mark.parametrize("name", ["prostate-4+3.tiff", "skin-he.svs"])
def test_tiles_read_directly_equal_openslides(name, real_data):
    from openslide import OpenSlide

    path = real_data / "files" / name
    with open_slide(path) as slide, OpenSlide(path) as reference:
        expected = reference.read_region((900, 1500), 0, (400, 400)).convert("RGB")
        np.testing.assert_array_equal(
            slide.read((900, 1500), (400, 400), slide.um_per_px), expected
        )
