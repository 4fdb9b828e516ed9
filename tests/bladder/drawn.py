"""Synthetic keratin fields at 2 µm per pixel, with tumour where a test puts it."""

import cv2
import numpy as np

from tests.synthetic import COUNTERSTAIN, DAB, GLASS

RED = np.array([0.25, 0.85, 0.45])


def discs(*circles_um, size_px=(128, 128)):
    """A mask of (x, y, diameter) discs."""
    rows, columns = (np.indices(size_px) + 0.5) * 2
    mask = np.zeros(size_px, bool)
    for x, y, diameter in circles_um:
        mask |= np.hypot(columns - x, rows - y) <= diameter / 2
    return mask


def stained(tumour, *, colour=DAB, strength=1.6, counterstain=0.9, seed=0):
    """The tumour in a chromogen, among scattered nuclei."""
    seeds = np.random.default_rng(seed).random(tumour.shape) < 0.015
    nuclei = cv2.dilate(seeds.astype(np.uint8), np.ones((3, 3), np.uint8)) * ~(tumour > 0)
    density = (counterstain * (nuclei + 0.15))[..., None] * COUNTERSTAIN
    density += strength * tumour[..., None] * colour
    return (GLASS * np.exp(-density)).round().astype(np.uint8)


def scattered_buds(step_um, size_px=(128, 128)):
    places = np.arange(step_um / 2 + 8, 2 * min(size_px) - 16, step_um)
    return discs(*((x, y, 20) for x in places for y in places), size_px=size_px)


NOTHING = discs()
NEST = discs((128, 128, 110))
BUDS = discs((60, 70, 20), (180, 90, 22), (110, 200, 18))
