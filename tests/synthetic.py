"""Drawn tissue, and slides written from arrays, for tests and benchmarks."""

import math

import cv2
import imagecodecs
import numpy as np
import tifffile

GLASS = (243, 242, 244)
# Optical densities in red, green and blue.
HAEMATOXYLIN, EOSIN = np.array([0.65, 0.70, 0.29]), np.array([0.12, 0.95, 0.28])
COUNTERSTAIN, DAB = np.array([0.72, 0.62, 0.30]), np.array([0.33, 0.56, 0.76])


def draw_tissue(size_px=(256, 256), um_per_px=1.0, *, stain="H&E", seed=0):
    """Synthetic nuclei in fibrous stroma, as "H&E" or as "IHC" with nests in DAB."""
    random = np.random.default_rng(seed)
    width, height = size_px

    def noise(grain_um):
        coarse = [max(2, round(side * um_per_px / grain_um)) for side in (height, width)]
        values = random.standard_normal(coarse).astype(np.float32)
        return cv2.resize(values, size_px, interpolation=cv2.INTER_CUBIC)

    nuclei = np.zeros((height, width), np.uint8)
    for _ in range(round(width * height * um_per_px**2 / 250)):
        centre = random.uniform(0, size_px)
        axes = random.uniform((4.5, 6), (6, 9)) / um_per_px
        cv2.ellipse(nuclei, (centre, axes, random.uniform(0, 180)), 255, -1, cv2.LINE_AA)
    nuclear = nuclei / 255 * (1.5 + 0.25 * noise(1.5))
    fibres = (1 + 0.25 * noise(1.5) + 0.25 * noise(5) + 0.2 * noise(25)).clip(0)
    if stain == "H&E":
        parts = (nuclear + 0.1 * fibres, HAEMATOXYLIN), (0.5 * fibres, EOSIN)
    else:
        nests = (noise(40) > 0.6) * (1 - nuclei / 255) * fibres
        parts = (0.7 * nuclear + 0.12 * fibres, COUNTERSTAIN), (1.3 * nests, DAB)
    density = sum(amount[..., None] * colour for amount, colour in parts)
    return (GLASS * np.exp(-density)).round().clip(0, 255).astype(np.uint8)


def write_slide(path, rgb, um_per_px, *, levels=3, compression="jpeg", tile_px=256, **options):
    """A pyramidal tiled TIFF, each level a quarter as wide as the last. None writes no scale."""
    with tifffile.TiffWriter(path) as tiff:
        for level in range(levels):
            tiff.write(
                rgb,
                tile=(tile_px, tile_px),
                compression=compression,
                compressionargs={"level": 92} if compression == "jpeg" else None,
                subfiletype=int(level > 0),
                metadata=None,
                **_resolution(um_per_px and um_per_px * 4**level),
                **options,
            )
            if min(rgb.shape[:2]) < 64:
                break
            size = rgb.shape[1] // 4, rgb.shape[0] // 4
            rgb = cv2.resize(rgb[: size[1] * 4, : size[0] * 4], size, interpolation=cv2.INTER_AREA)
    return path


def write_sparse_slide(path, tile, um_per_px, size_px=(100_000, 100_000), tissue_boxes=None):
    """A huge one-level slide in a small file: glass, with a square `tile` repeated in some boxes.

    `tissue_boxes` are (left, top, right, bottom) in pixels; None fills the whole slide.
    """
    side = len(tile)
    columns, rows = (math.ceil(length / side) for length in size_px)
    is_tissue = np.zeros((rows, columns), int)
    for left, top, right, bottom in tissue_boxes or [(0, 0, *size_px)]:
        is_tissue[top // side : -(-bottom // side), left // side : -(-right // side)] = 1
    glass = np.full_like(tile, GLASS)
    stored = [imagecodecs.jpeg8_encode(one, level=92) for one in (glass, tile)]
    tifffile.imwrite(
        path,
        iter(stored + [b"\0"] * (rows * columns - 2)),
        shape=(size_px[1], size_px[0], 3),
        dtype=np.uint8,
        tile=(side, side),
        compression="jpeg",
        photometric="ycbcr",
        bigtiff=True,
        metadata=None,
        **_resolution(um_per_px),
    )
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name in ("TileOffsets", "TileByteCounts"):
            tag = tiff.pages.first.tags[name]
            tag.overwrite(np.array(tag.value[:2])[is_tissue.ravel()].tolist())
    return path


def damage_tile(path, level0_xy):
    """Overwrite the middle of the full-resolution tile that holds a point."""
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        columns = math.ceil(page.imagewidth / page.tilewidth)
        index = level0_xy[1] // page.tilelength * columns + level0_xy[0] // page.tilewidth
        offset, length = page.dataoffsets[index], page.databytecounts[index]
    with path.open("r+b") as file:
        file.seek(offset + length // 2)
        file.write(b"\xff\xd9" * (length // 8))


def _resolution(um_per_px):
    if um_per_px is None:
        return {}
    return {"resolution": (1e4 / um_per_px,) * 2, "resolutionunit": "CENTIMETER"}
