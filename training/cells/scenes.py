"""Pictures whose tumour is known: real or drawn, in any stain, under any light, with artefacts."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats, Ints, Rgb
from urolens.pipeline.bladder.cells import outline_cells
from urolens.pipeline.bladder.objects import LARGEST_BUD_UM2, Objects
from urolens.training.augment import log_uniform, relight, rescan, smooth_noise
from urolens.training.bladder import artefacts
from urolens.training.bladder.drawing import draw_lone_buds, draw_tumour
from urolens.training.bladder.staining import GLASS, Style, compose, draw_cells, random_style
from urolens.training.cells.sources import Label, Source

SCENE_PX = 128
CENTRES = {Label.TUMOUR: 0.3, Label.BACKGROUND: 0.57, Label.DIFFUSE: 0.05, Label.CAUTERY: 0.08}
"""How often a scene is cut about each kind of pixel."""
DRAWN_SHARE = 0.62
"""Of the scenes that are cut about background, those that get drawn tumour."""
LONE_BUDS_SHARE = 0.2
"""Or a few round brown specks would be known as dirt by their number and outline alone."""
PLENTY = 5000
COVERS = {
    artefacts.pen: 0.13,
    artefacts.outline: 0.13,
    artefacts.dirt: 0.09,
    artefacts.furniture: 0.06,
    artefacts.surround: 0.03,
}
"""How often each is put on a scene with tumour. On one without, it is twice that."""
FAINTEST_TUMOUR = 0.2
PLAIN_WEIGHT, MIMIC_WEIGHT, SMALL_WEIGHT = 75, 200, 255


def make_scene(sources: Sequence[Source], random: Generator) -> tuple[Rgb, NDArray[np.uint8]]:
    """A picture, and its truth from 0 to 255: tumour, ink, diffuse stain and a weight."""
    about = Label(random.choice(list(CENTRES), p=list(CENTRES.values())))
    source = _choose(sources, about, random)
    layers, labels = source.crop(about, SCENE_PX, random)
    style = random_style(source.strength, random)
    if about == Label.BACKGROUND:
        if random.random() < 0.35:
            _add_stray_stain(layers, source.strength, random)
        if random.random() < DRAWN_SHARE:
            _add_tumour(layers, labels, source.strength, sources, random)
    # Ink on a margin unmixes into both stains, and stays black only while they change alike.
    if (labels == Label.CAUTERY).any() or random.random() < 0.25:
        gain = log_uniform(random, 0.75, 1.5)
        style = Style(source.colour, gain, counterstain_gain=gain, remainder=gain)
    elif about == Label.DIFFUSE:  # Or weak necrosis would be any lab's background.
        style = replace(style, gain=max(style.gain, 0.7))
    rgb = compose(layers, style)
    if random.random() < 0.2:
        least = min(FAINTEST_TUMOUR / (style.gain * source.strength), 0.9)
        rgb = artefacts.fade(rgb, random.uniform(max(least, 0.4), 1))
    rgb, truth = _cover(rgb, labels, random)
    return _photograph(rgb, 0.6 if about == Label.CAUTERY else 0.25, random), truth


def _cover(clean: Rgb, labels: Ints, random: Generator) -> tuple[Rgb, NDArray[np.uint8]]:
    rgb, tumour, ink = clean, labels == Label.TUMOUR, np.zeros(labels.shape, bool)
    for cover, share in COVERS.items():
        if random.random() < share * (1 if tumour.any() else 2):
            rgb, hidden = cover(rgb, random)
            if cover is artefacts.pen and random.random() < 0.15:  # As once it has been masked.
                rgb[hidden], tumour[hidden], labels[hidden] = GLASS, False, Label.BACKGROUND
                continue
            ink |= hidden
            tumour &= ~hidden | (cover is artefacts.pen)
    diffuse = np.isin(labels, (Label.DIFFUSE, Label.CAUTERY)) & ~ink
    is_mimic = (cv2.absdiff(rgb, clean).max(axis=2) > 12) | (labels == Label.CAUTERY)
    objects = Objects.of(tumour)
    is_small = tumour & (objects.areas_um2 <= LARGEST_BUD_UM2)[objects.of_pixel]
    weights = np.select(
        [labels == Label.UNKNOWN, is_mimic & ~tumour, is_small],
        [0, MIMIC_WEIGHT, SMALL_WEIGHT],
        PLAIN_WEIGHT,
    )
    return rgb, np.dstack([255 * tumour, 255 * ink, 255 * diffuse, weights]).astype(np.uint8)


def _choose(sources: Sequence[Source], about: Label, random: Generator) -> Source:
    # The few tumour cells of one slide must not be learned by heart.
    enough = PLENTY if about == Label.TUMOUR else 1
    plenty = np.sqrt([min(len(source.places[about]) / enough, 1) for source in sources])
    weights = plenty * [source.weight for source in sources]
    return sources[random.choice(len(sources), p=weights / weights.sum())]


def _add_tumour(
    layers: Floats, labels: Ints, strength: float, sources: Sequence[Source], random: Generator
) -> None:
    """Drawn outlines, filled with drawn cells or with the real ones of another image."""
    cells, whole = draw_tumour(SCENE_PX, random)
    if random.random() < LONE_BUDS_SHARE:
        cells = whole = draw_lone_buds(SCENE_PX, random)
    if random.random() < 0.7:
        texture = draw_cells(cells, strength, random)
    else:
        donor = _choose(sources, Label.TUMOUR, random)
        texture, own = donor.crop(Label.TUMOUR, SCENE_PX, random)
        texture[..., 1] *= strength / donor.strength
        cells = whole = outline_cells((cells & (own == Label.TUMOUR)) * np.uint8(255)).tumour.mask
    softness = random.uniform(0.25, 0.9)
    cover, cleared = (
        cv2.GaussianBlur(mask.astype(np.float32), (0, 0), softness)[..., None]
        for mask in (cells, whole)
    )
    layers *= 1 - cleared
    layers += cover * texture
    if random.random() < 0.3:  # The chromogen bleeds into the stroma.
        halo = cv2.GaussianBlur(cover[..., 0], (0, 0), random.uniform(2, 8))
        layers[..., 1] += random.uniform(0.05, 0.3) * strength * halo * ~cells
    labels[whole] = cells[whole]


def _add_stray_stain(layers: Floats, strength: float, random: Generator) -> None:
    """Chromogen where there is no tumour: a blush, on fibres, or in granules of pigment."""
    shape = layers.shape[:2]
    where = (smooth_noise(shape, log_uniform(random, 12, 70), random) + random.normal()).clip(0, 1)
    match random.integers(3):
        case 0:
            stray = random.uniform(0.08, 0.35) * np.exp(0.2 * smooth_noise(shape, 2, random))
        case 1:
            along = smooth_noise((SCENE_PX, SCENE_PX // 6), 1.5, random)
            fibres = (cv2.resize(along, shape, interpolation=cv2.INTER_CUBIC) - 0.6).clip(0, 1)
            turn = cv2.getRotationMatrix2D((SCENE_PX / 2,) * 2, random.uniform(0, 180), 1)
            stray = random.uniform(0.2, 0.6) * cv2.warpAffine(fibres, turn, shape)
        case _:
            granules = smooth_noise(shape, random.uniform(1, 2), random) - random.uniform(1.3, 2.3)
            stray = random.uniform(0.4, 1.2) * (2 * granules).clip(0, 1)
    layers[..., 1] += strength * where * stray


def _photograph(rgb: Rgb, blurred_share: float, random: Generator) -> Rgb:
    if random.random() < 0.15:
        rgb = artefacts.shade(rgb, random)
    is_cast = random.random() < 0.35
    rgb = artefacts.cast(rgb, artefacts.random_lamp(random)) if is_cast else relight(rgb, random)
    if random.random() < 0.3:  # A camera's own saturation and contrast.
        saturation = log_uniform(random, 0.6, 1.5)
        rgb = np.asarray(cv2.transform(rgb, saturation * np.eye(3) + (1 - saturation) / 3))
        curve = 255 * np.linspace(0, 1, 256) ** log_uniform(random, 0.7, 1.5)
        rgb = np.asarray(cv2.LUT(rgb, curve.astype(np.uint8)))
    return rescan(rgb, random, max_blur_px=1.5 if random.random() < blurred_share else 0.6)
