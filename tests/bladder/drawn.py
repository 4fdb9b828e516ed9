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
    """Tumour cells in a chromogen, each with a paler nucleus, among the stroma's nuclei."""
    random = np.random.default_rng(seed)
    seeds = random.random(tumour.shape) < 0.015
    stromal = cv2.dilate(seeds.astype(np.uint8), np.ones((2, 3), np.uint8)) * ~(tumour > 0)
    own = _nuclei(tumour > 0, random)
    grain = random.lognormal(0, 0.15, tumour.shape)
    haematoxylin = counterstain * (stromal + 0.6 * own * (tumour > 0) + 0.15 * grain)
    chromogen = strength * tumour * (1 - 0.7 * own) * grain
    density = haematoxylin[..., None] * COUNTERSTAIN + chromogen[..., None] * colour
    return (GLASS * np.exp(-cv2.GaussianBlur(density, (0, 0), 0.5))).round().astype(np.uint8)


def _nuclei(tumour, random):
    """Each 8 µm across and ringed by cytoplasm, as far as the outline allows."""
    nuclei = np.zeros(tumour.shape, np.uint8)
    room = cv2.erode(tumour.astype(np.uint8), np.ones((4, 4), np.uint8))
    room[:3] = room[-3:] = room[:, :3] = room[:, -3:] = 0
    for row, column in random.permutation(np.argwhere(room)).tolist():
        if room[row, column]:
            cv2.circle(nuclei, (column, row), 2, 1, cv2.FILLED)
            cv2.circle(room, (column, row), 5, 0, cv2.FILLED)
    return nuclei


def scattered_buds(step_um, size_px=(128, 128)):
    places = np.arange(step_um / 2 + 8, 2 * min(size_px) - 16, step_um)
    return discs(*((x, y, 20) for x in places for y in places), size_px=size_px)


NOTHING = discs()
NEST = discs((128, 128, 110))
BUDS = discs((60, 70, 20), (180, 90, 22), (110, 200, 18))
