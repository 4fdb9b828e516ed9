"""The same tissue, however it was saved, gives the same pixels."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

from tests.synthetic import write_slide
from urolens.pipeline.errors import RefusedError, UnreadableError
from urolens.pipeline.inputs.slides import open_slide


def pixels(path):
    with open_slide(path, 0.5) as slide:
        return slide.whole(0.5)


def with_pillow(mode, file_format, **options):
    return lambda path, rgb: Image.fromarray(rgb).convert(mode).save(path, file_format, **options)


def with_tifffile(convert=lambda rgb: rgb, photometric="rgb", **options):
    return lambda path, rgb: tifffile.imwrite(
        path, convert(rgb), photometric=photometric, **options
    )


def deep(bits):
    return lambda rgb: (rgb / 255 * (2**bits - 1)).round().astype(np.uint16)


def deep_png(bits):
    return lambda path, rgb: path.write_bytes(imagecodecs.png_encode(deep(bits)(rgb)))


def planes(rgb):
    return rgb.transpose(2, 0, 1)


LOSSLESS = {
    "png": with_pillow("RGB", "PNG"),
    "rgba png": with_pillow("RGBA", "PNG"),
    "bmp": with_pillow("RGB", "BMP"),
    "webp": with_pillow("RGB", "WEBP", lossless=True),
    "lzw tiff": with_pillow("RGB", "TIFF", compression="tiff_lzw"),
    "rgba tiff": with_pillow("RGBA", "TIFF"),
    "cmyk tiff": with_pillow("CMYK", "TIFF"),
    "16-bit png": deep_png(16),
    "12 bits in a png": deep_png(12),
    "16-bit tiff": with_tifffile(deep(16), byteorder=">"),
    "12 bits in a tiled tiff": with_tifffile(deep(12), tile=(64, 64)),
    "8 bits in 16": with_tifffile(deep(8)),
    "float tiff": with_tifffile(lambda rgb: (rgb / 255).astype(np.float32)),
    "planar tiff": with_tifffile(planes, planarconfig="separate", rowsperstrip=50),
    "bigtiff": with_tifffile(bigtiff=True, tile=(48, 112), compression="zstd"),
    "ome": with_tifffile(ome=True, tile=(64, 64)),
    "ome in channels": with_tifffile(planes, "minisblack", ome=True, metadata={"axes": "CYX"}),
}
LOSSY = {
    "jpeg": with_pillow("RGB", "JPEG", quality=95),
    "progressive jpeg": with_pillow("RGB", "JPEG", quality=95, progressive=True),
    "cmyk jpeg": with_pillow("CMYK", "JPEG", quality=95),
    "lossy webp": with_pillow("RGB", "WEBP", quality=95),
    "palette png": lambda path, rgb: Image.fromarray(rgb).quantize().save(path, "PNG"),
    "palette tiff": lambda path, rgb: Image.fromarray(rgb).quantize().save(path, "TIFF"),
    "jpeg in strips": with_tifffile(compression="jpeg", rowsperstrip=48),
    "jpeg in strips, coded as rgb": with_pillow("RGB", "TIFF", compression="jpeg", quality=95),
    "jpeg 2000 tiles": with_tifffile(compression="jpeg2000", tile=(128, 128)),
    "pyramid": lambda path, rgb: write_slide(path, rgb, 0.5),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_give_identical_pixels(form, tissue, tmp_path):
    LOSSLESS[form](tmp_path / "image", tissue)
    np.testing.assert_array_equal(pixels(tmp_path / "image"), tissue)


@pytest.mark.parametrize("form", LOSSY)
def test_lossy_forms_give_close_pixels(form, tissue, tmp_path):
    LOSSY[form](tmp_path / "image", tissue)
    assert np.abs(pixels(tmp_path / "image") - tissue.astype(int)).mean() < 4


@pytest.mark.parametrize("name", ["a.PNG", "a.jpg", "a.svs", "a.zip", "пациент 1.tif"])
def test_the_name_plays_no_part(name, tissue, tmp_path):
    Image.fromarray(tissue).save(tmp_path / name, "PNG")
    np.testing.assert_array_equal(pixels(tmp_path / name), tissue)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(file_format, orientation, tissue, tmp_path):
    image = Image.fromarray(tissue[:40, :64])
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    image.save(tmp_path / "image", file_format, exif=exif, quality=100, subsampling=0)
    expected = np.asarray(ImageOps.exif_transpose(image), int)
    assert np.abs(pixels(tmp_path / "image") - expected).mean() < 1


@pytest.mark.parametrize("form", ["PNG", "TIFF", "WEBP", "16-bit", "premultiplied"])
def test_transparent_areas_are_white_not_black(form, tissue, tmp_path):
    rgba = np.dstack([tissue, np.full(tissue.shape[:2], 255, np.uint8)])
    rgba[:, :100] = 0
    path = tmp_path / "image"
    if form == "16-bit":
        deep_png(16)(path, rgba)
    elif form == "premultiplied":
        tifffile.imwrite(path, rgba, photometric="rgb", extrasamples=["assocalpha"], tile=(64, 64))
    else:
        Image.fromarray(rgba).save(path, form, lossless=True)
    rgb = pixels(path)
    assert (rgb[:, :100] == 255).all()
    np.testing.assert_array_equal(rgb[:, 100:], tissue[:, 100:])


def test_16_bit_grey_does_not_turn_white(tissue, tmp_path):
    Image.fromarray(deep(16)(tissue[..., 1])).save(tmp_path / "grey.png")
    np.testing.assert_array_equal(pixels(tmp_path / "grey.png")[..., 0], tissue[..., 1])


@pytest.mark.parametrize("form", ["picture", "tiff", "openslide"])
def test_the_icc_profile_is_applied(form, tissue, tmp_path, write_dicom):
    swapped = swapped_profile()
    stored, path = np.ascontiguousarray(tissue[..., ::-1]), tmp_path / "image"
    if form == "picture":
        Image.fromarray(stored).save(path, "PNG", icc_profile=swapped)
    elif form == "tiff":
        write_slide(path, stored, 0.5, compression="zlib", iccprofile=swapped)
    else:
        write_dicom(path, stored, icc_profile=swapped)
    assert np.abs(pixels(path) - tissue.astype(int)).max() <= 2


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    profile = imagecodecs.cms_profile("srgb")
    return profile.replace(b"rXYZ", b"tmp_").replace(b"bXYZ", b"rXYZ").replace(b"tmp_", b"bXYZ")


def test_a_broken_icc_profile_is_passed_over(tissue, tmp_path):
    Image.fromarray(tissue).save(tmp_path / "a.png", icc_profile=b"not a profile")
    np.testing.assert_array_equal(pixels(tmp_path / "a.png"), tissue)


@pytest.mark.parametrize(
    ("axes", "error", "cause"),
    [("CYX", RefusedError, "fluorescence"), ("ZYX", UnreadableError, "stack of 5")],
)
def test_channels_and_stacks_are_not_taken_for_colour(axes, error, cause, tmp_path):
    path = tmp_path / "a.ome.tif"
    tifffile.imwrite(path, np.ones((5, 32, 32), np.uint16), metadata={"axes": axes})
    with pytest.raises(error, match=cause):
        pixels(path)
