"""Tissue as other labs might stain it: real morphology under stains drawn at random.

Each stain is learned on the other's tissue too, so the network cannot go by the organ.
"""

import cv2
import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Floats
from urolens.training.augment import log_uniform, remix, smooth_noise

# Optical densities in red, green and blue: the two ends of each stain's range across scanners.
HAEMATOXYLIN = np.array([(0.68, 0.68, 0.27), (0.50, 0.80, 0.35)], np.float32)
COUNTERSTAIN = np.array([(0.80, 0.55, 0.17), (0.64, 0.68, 0.38)], np.float32)
EOSIN = np.array([(0.06, 0.80, 0.55), (0.30, 0.93, 0.18)], np.float32)
SAFFRON = np.array([(0.08, 0.50, 0.85), (0.10, 0.70, 0.70)], np.float32)
DAB = np.array([(0.22, 0.53, 0.82), (0.47, 0.60, 0.65)], np.float32)
RED = np.array([(0.12, 0.75, 0.65), (0.30, 0.87, 0.38)], np.float32)


def separate(density: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The amounts (height, width) of two stains, each taken at the middle of its range."""
    amounts = density @ np.linalg.pinv(np.stack([first.mean(axis=0), second.mean(axis=0)]))
    return amounts[..., 0].clip(0), amounts[..., 1].clip(0)


def rebalanced(density: Floats, second: Floats, random: Generator) -> Floats:
    """A real image with its haematoxylin and its second stain each stronger or weaker."""
    gains = np.array([log_uniform(random, 0.5, 1.6), log_uniform(random, 0.5, 1.6), 1])
    return remix(density, np.mean([HAEMATOXYLIN, second], axis=1), gains)


def as_he(nuclei: Floats, stroma: Floats, random: Generator) -> Floats:
    """Eosin everywhere, from faded to dense, and at times saffron where there are few nuclei."""
    eosin = _unit(stroma, 60) * log_uniform(random, 0.2, 1.3)
    haematoxylin = (
        _unit(nuclei, 97) * log_uniform(random, 0.4, 1.8) + eosin * random.uniform(0, 0.6) ** 2
    )
    cellularity = cv2.blur(_unit(nuclei, 97), (9, 9))
    haematoxylin = haematoxylin + cellularity * random.uniform(0, 0.7) ** 2
    saffron = eosin * (1 - 3 * cellularity).clip(0, 1) * max(0, random.uniform(-3, 0.9))
    return (
        _stained(haematoxylin, HAEMATOXYLIN, random)
        + _stained(eosin - saffron, EOSIN, random)
        + _stained(saffron, SAFFRON, random)
    )


def as_ihc(nuclei: Floats, stroma: Floats, random: Generator) -> Floats:
    """A counterstain, and four times in five a chromogen in nests, strands or membranes."""
    nuclei, stroma = _unit(nuclei, 97), _unit(stroma, 60)
    counterstain = (nuclei + stroma * random.uniform(0, 0.25)) * log_uniform(random, 0.2, 1.7)
    density = _stained(counterstain, COUNTERSTAIN, random)
    if random.random() < 0.2:
        return density
    is_red = random.random() < 0.33
    field = smooth_noise(nuclei.shape, log_uniform(random, 4, 24), random)
    field += random.uniform(0, 4) * cv2.blur(nuclei - nuclei.mean(), (7, 7))
    cover = min(1, random.uniform(0.02, 0.7 if is_red else 1.2))
    nests = ((field - np.quantile(field, 1 - cover)) * log_uniform(random, 0.7, 8)).clip(0, 1)
    cytoplasm = (0.5 * stroma + 0.4) ** random.uniform(0.6, 2)
    cytoplasm = cytoplasm * (1 - random.uniform(0.3 if is_red else -0.5, 1) * nuclei.clip(0, 1))
    strength = random.uniform(1 if is_red else 0.15, 2.6)
    background = random.uniform(0, 0.35 if is_red else 0.6) ** 2
    chromogen = nests * cytoplasm * strength + stroma * background
    if is_red:  # Or dense counterstain under red would be a purple H&E.
        density = density / max(1, float(counterstain.mean()) / 0.3)
        return density + _stained(chromogen, RED, random)
    # Cytokeratin can be stained nearly black.
    return (density + _stained(chromogen, DAB, random)) * max(1, random.uniform(-0.5, 2.2))


def with_other_chromogen(density: Floats, *, is_red: bool, random: Generator) -> Floats:
    """Real IHC with red exchanged for DAB, or DAB for red."""
    counterstain, chromogen = separate(density, COUNTERSTAIN, RED if is_red else DAB)
    return _stained(counterstain * log_uniform(random, 0.7, 2), COUNTERSTAIN, random) + _stained(
        chromogen * random.uniform(0.8, 1.8), DAB if is_red else RED, random
    )


def drawn_morphology(side_px: int, random: Generator) -> tuple[Floats, Floats]:
    """Synthetic nuclei and stroma, for cell arrangements that the real images lack."""
    nuclei = np.zeros((4 * side_px, 4 * side_px), np.uint8)
    length = log_uniform(random, 12, 26)
    for x, y, angle in random.uniform(0, 4 * side_px, (round(log_uniform(random, 8, 110)), 3)):
        axes = length * random.uniform(0.5, 1), length * random.uniform(0.8, 1.3)
        cv2.ellipse(nuclei, ((x, y), axes, angle), [int(random.integers(170, 256))], -1)
    amount = cv2.resize(nuclei, (side_px, side_px), interpolation=cv2.INTER_AREA) / np.float32(255)
    fibres = 1 + random.uniform(0, 0.4) * smooth_noise(
        amount.shape, log_uniform(random, 1, 5), random
    )
    lumina = smooth_noise(amount.shape, 16, random) > random.uniform(0.6, 3)
    return amount * ~lumina, fibres.clip(0) * ~lumina * (1 - random.random() * amount)


def _unit(amount: Floats, percentile: int) -> Floats:
    rank = amount.size * percentile // 100
    return np.asarray(amount / (np.partition(amount.ravel(), rank)[rank] + 0.08)).clip(0, 2.5)


def _stained(amount: Floats, stain: Floats, random: Generator) -> Floats:
    colour = stain[0] + random.random() * (stain[1] - stain[0]) + random.normal(0, 0.025, 3)
    return np.asarray(amount[..., None] * colour.astype(np.float32))
