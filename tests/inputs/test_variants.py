"""Files of several images, and the variants of formats that scanners and phones write."""

import numpy as np
import openslide
import pillow_heif
import pytest
import tifffile
from PIL import Image
from pylibCZIrw import czi

from urolens.pipeline.errors import SeveralScenesError, UnreadableError
from urolens.pipeline.inputs.discovery import content_hash
from urolens.pipeline.inputs.resampling import average_blocks
from urolens.pipeline.inputs.scenes import MAIN_IMAGE
from urolens.pipeline.inputs.slides import open_slide


def read(path, um_per_px=None, **options):
    with open_slide(path, um_per_px, **options) as slide:
        return slide.whole(slide.um_per_px), pytest.approx(slide.um_per_px)


def assert_alike(one, other, tolerance=0):
    assert one.shape == other.shape
    assert np.abs(one.astype(int) - other).mean() <= tolerance


def write_ome(path, *images):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for name, rgb, um in images:
            sizes = {"PhysicalSizeX": um, "PhysicalSizeY": um} if um else {}
            tiff.write(rgb, tile=(64, 64), metadata={"Name": name, **sizes})
    return path


def write_aperio(path, planes, mpp="MPP = 0.5"):
    with tifffile.TiffWriter(path) as tiff:
        for factor in (1, 4):
            for rgb in planes:
                tiff.write(
                    average_blocks(rgb, factor),
                    tile=(32, 32),
                    compression="jpeg",
                    description=f"Aperio Image Library\n320x256|AppMag = 20|{mpp}|Z = 1",
                    metadata=None,
                )
    return path


def write_czi(path, *writes, **options):
    with czi.create_czi(str(path), **options) as writer:
        for rgb, where in writes:
            writer.write(np.ascontiguousarray(rgb[..., ::-1]), **where)
        writer.write_metadata(scale_x=0.5e-6, scale_y=0.5e-6)
    return path


def test_each_scene_of_an_ome_tiff_has_its_own_pixels_and_scale(tissue, tmp_path):
    scenes = ("A", tissue, 0.5), ("label", tissue[:99], None), ("B", tissue[::-1], 0.25)
    path = write_ome(tmp_path / "a.ome.tif", *scenes)
    with pytest.raises(SeveralScenesError, match="holds 2 images"):
        open_slide(path)
    for number, (_, rgb, um_per_px) in enumerate(scenes[::2], start=1):
        pixels, scale = read(path, scene=number)
        assert_alike(pixels, rgb)
        assert scale == um_per_px
    assert_alike(read(path, scene=MAIN_IMAGE)[0], tissue)


@pytest.mark.parametrize(
    ("name", "um_per_px"), [("unlabelled core", 0.5), ("macroscopic nodule", 0.5), ("B", None)]
)
def test_no_scene_is_dropped_for_its_name_or_for_lacking_a_scale(name, um_per_px, tissue, tmp_path):
    path = write_ome(tmp_path / "a.ome.tif", ("A", tissue, 0.5), (name, tissue[::-1], um_per_px))
    assert_alike(read(path, 0.5, scene=2)[0], tissue[::-1])


def test_the_pages_of_a_plain_tiff_are_scenes_but_its_thumbnail_is_none(tissue, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for rgb in (tissue, tissue[:200], tissue[:50, :90]):
            tiff.write(rgb, metadata=None)
    with pytest.raises(SeveralScenesError, match="holds 2 images"):
        open_slide(tmp_path / "a.tif", 0.5)


@pytest.mark.parametrize(
    ("name", "factor", "um_per_px"),
    [
        ("SlidePreview", 1, 0.5),
        ("overview", 2, 0.5),
        ("Image 1", 2, 4),
        ("Image 1", 2, None),
        ("level 1", 0.5, 1),
    ],
)
def test_an_overview_or_a_smaller_copy_is_no_scene(name, factor, um_per_px, tissue, tmp_path):
    other = np.full((int(256 * factor), int(320 * factor), 3), 200, np.uint8)
    path = write_ome(tmp_path / "a.ome.tif", (name, other, um_per_px), ("20x", tissue, 0.5))
    assert_alike(read(path)[0], tissue)


@pytest.mark.parametrize("mpp", ["MPP=0.5", "MPP = 0,5000", " MPP =0.5 ", "MPP = 5e-1"])
def test_an_aperio_focus_stack_is_read_as_openslide_does(mpp, tissue, tmp_path):
    path = write_aperio(tmp_path / "a.svs", [tissue, tissue[::-1], tissue[:, ::-1]], mpp)
    pixels, scale = read(path)
    with openslide.OpenSlide(path) as theirs:
        assert_alike(pixels, np.array(theirs.read_region((0, 0), 0, (320, 256)))[..., :3], 1)
    assert scale == 0.5


def test_an_empty_tile_of_a_coarser_level_is_redrawn(tissue, tmp_path):
    path = write_aperio(tmp_path / "a.svs", [tissue])
    with tifffile.TiffFile(path, mode="r+") as tiff:
        counts = tiff.pages[1].tags["TileByteCounts"]
        counts.overwrite([0] * len(counts.value))
    with open_slide(path) as slide:
        for factor in (4, 8):
            assert_alike(slide.whole(factor / 2), average_blocks(tissue, factor), 3)


@pytest.mark.parametrize("bits", [8, 12, 14, 16])
def test_czi_of_any_depth(bits, tissue, tmp_path):
    samples = tissue if bits == 8 else (tissue * ((2**bits - 1) / 255)).round().astype(np.uint16)
    pixels, scale = read(write_czi(tmp_path / "a.czi", (samples, {"location": (-900, 70)})))
    assert_alike(pixels, tissue)
    assert scale == 0.5


def test_the_scenes_of_a_czi_and_the_middle_of_its_focus_stack(tissue, tmp_path):
    writes = [
        (rgb if z == 1 else rgb // 2, {"scene": scene, "plane": {"Z": z}, "location": (x, 0)})
        for scene, (rgb, x) in enumerate([(tissue, 0), (tissue[::-1], 20_000)])
        for z in range(3)
    ]
    path = write_czi(tmp_path / "a.czi", *writes, compression_options="zstd1:")
    with pytest.raises(SeveralScenesError):
        open_slide(path)
    assert_alike(read(path, scene=2)[0], tissue[::-1])
    with open_slide(path, scene=MAIN_IMAGE) as slide:
        overview = slide.whole(8)
    assert (overview[:, 30:1200] == 255).all()
    assert overview[:, :19].mean() == pytest.approx(tissue.mean(), abs=8)


def test_a_czi_that_is_cut_short(tissue, tmp_path):
    path = write_czi(tmp_path / "a.czi", (tissue, {}))
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(UnreadableError, match="damaged or cut short"):
        read(path)


def test_a_phones_heic_is_turned_upright(tissue, tmp_path):
    picture, path = Image.fromarray(np.rot90(tissue)), tmp_path / "a.heic"
    exif = Image.Exif()
    exif[0x0112] = 6
    pillow_heif.register_heif_opener()
    picture.save(path, quality=95, exif=exif.tobytes())
    assert_alike(read(path, 0.5)[0], tissue, 4)


def test_what_is_not_read_is_named_with_how_to_export_it(tissue, tmp_path):
    tifffile.imwrite(tmp_path / "a.vsi", tissue)
    with pytest.raises(UnreadableError, match=r"VSI is not read.*only its preview.*OME-TIFF"):
        open_slide(tmp_path / "a.vsi", 0.5)
    tifffile.imwrite(tmp_path / "a.ndpi.tif", tissue)
    with tifffile.TiffFile(tmp_path / "a.ndpi.tif", mode="r+") as tiff:
        tiff.pages.first.tags["Compression"].overwrite(tifffile.COMPRESSION.JPEGXR_NDPI)
    with pytest.raises(UnreadableError, match=r"JPEG XR.*OME-TIFF"):
        open_slide(tmp_path / "a.ndpi.tif", 0.5)


def test_a_file_past_the_limit_is_not_hashed(tmp_path, monkeypatch):
    with (tmp_path / "a.svs").open("wb") as file:
        file.truncate(65 * 10**9)
    monkeypatch.delattr("hashlib.file_digest")
    with pytest.raises(UnreadableError, match="too large"):
        content_hash(tmp_path / "a.svs")
