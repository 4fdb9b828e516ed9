"""Synthetic teaching images: schematic growth patterns, stained by the Beer–Lambert law.

They show the dashboard and the idea of each pattern. They say nothing of a model's accuracy.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.density import transmitted

UM_PER_PX = 1.0
GLASS = np.array([244, 243, 245], np.float32)
# Optical densities in red, green and blue.
HAEMATOXYLIN, EOSIN = (0.62, 0.78, 0.34), (0.15, 0.8, 0.4)
COUNTERSTAIN, DAB = (0.72, 0.62, 0.30), (0.33, 0.56, 0.78)


class Section:
    """A piece of stroma on which epithelium is drawn. A pixel is a micrometre."""

    def __init__(self, size_um: tuple[int, int], seed: int) -> None:
        self.size_um, self.random = size_um, np.random.default_rng(seed)
        self.epithelium, self.lumina, self.nuclei = np.zeros((3, *size_um[::-1]), np.uint8)

    def noise(self, grain_um: float, *, stretch: float = 1) -> Floats:
        """Smooth, of about unit spread, and `stretch` times longer from left to right."""
        width, height = self.size_um
        shape = round(height / grain_um) + 2, round(width / grain_um / stretch) + 2
        coarse = self.random.standard_normal(shape, np.float32)
        return np.asarray(
            cv2.resize(coarse, self.size_um, interpolation=cv2.INTER_CUBIC), np.float32
        )

    def bend(self, texture: Floats) -> Floats:
        """Make level fibres wave."""
        places = np.indices(texture.shape, np.float32)
        places[0] += 14 * self.noise(70) + 2 * self.noise(14)
        bent = cv2.remap(texture, places[1], places[0], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        return np.asarray(bent, np.float32)

    def sites(self, spacing_um: float, within: Mask, *, jitter: float = 0.2) -> Iterator[Floats]:
        """The points of a shaken hexagonal lattice that lie in a region."""
        width, height = self.size_um
        rows, columns = np.mgrid[
            : int(height / spacing_um / 0.87) + 2, : int(width / spacing_um) + 2
        ]
        lattice = np.column_stack([(columns + rows % 2 / 2).ravel(), 0.87 * rows.ravel()])
        points = (lattice + self.random.uniform(-jitter, jitter, lattice.shape)) * spacing_um
        x, y = np.clip(points, 0, (width - 1, height - 1)).astype(int).T
        yield from points[within[y, x]]

    def outline(self, centre: Floats, radius_um: float, *, folds: float = 0.0) -> Floats:
        """(n, 2) points a micrometre apart around an uneven oval; `folds` makes it undulate."""
        angles = np.linspace(0, math.tau, max(12, int(math.tau * radius_um)), endpoint=False)
        waves = {2: 0.14, 3: 0.07, 7: folds, 11: folds / 2}
        radii = 1 + sum(
            depth * np.sin(count * angles + self.random.uniform(0, math.tau))
            for count, depth in waves.items()
        )
        return centre + radius_um * np.column_stack(
            [radii * np.cos(angles), radii * np.sin(angles)]
        )

    def nucleus(self, centre: Floats, size_um: tuple[float, float], angle: float) -> None:
        axes = np.multiply(size_um, self.random.uniform(0.8, 1.2))
        box = (centre[0], centre[1]), (axes[0], axes[1]), angle
        cv2.ellipse(self.nuclei, box, int(self.random.uniform(170, 255)), -1, cv2.LINE_AA)

    def fill(self, layer: np.ndarray, outline: Floats) -> None:
        cv2.fillPoly(layer, [outline.round().astype(np.int32)], 255, cv2.LINE_AA)

    def crowd(self, within: Mask, spacing_um: float, size_um: tuple[float, float]) -> None:
        """Nuclei all through the epithelium of a region."""
        for site in self.sites(spacing_um, within & (self.epithelium > self.lumina), jitter=0.3):
            self.nucleus(site, size_um, self.random.uniform(0, 180))


Growth = Callable[[Section, Mask], None]
"""Draws one pattern into a region of a section."""


@dataclass(frozen=True)
class Drawing:
    """`growths` follow one another from left to right. A slide has glass around its tissue."""

    size_um: tuple[int, int]
    growths: tuple[Growth, ...]
    keratin: bool = False
    on_glass: bool = False

    def render(self) -> Rgb:
        section = Section(self.size_um, seed=1)
        width, height = self.size_um
        y, x = np.ogrid[:height, :width]
        tissue = np.ones((height, width), bool)
        if self.on_glass:
            reach = np.abs(2 * x / width - 1) ** 8 + np.abs(2 * y / height - 1) ** 4
            tissue = reach + 0.05 * section.noise(300) + 0.01 * section.noise(30) < 0.4
        zones = np.minimum(x * len(self.growths) // width, len(self.growths) - 1)
        for index, growth in enumerate(self.growths):
            growth(section, tissue & (zones == index))
        for site in section.sites(24, section.epithelium == 0, jitter=0.5):
            section.nucleus(site, (11, 3.6), section.random.normal(0, 25))
        return _stain(section, tissue, keratin=self.keratin)


def _stain(section: Section, tissue: Mask, *, keratin: bool) -> Rgb:
    cells, lumina, nuclei = (
        layer / np.float32(255) for layer in (section.epithelium, section.lumina, section.nuclei)
    )
    grain = section.noise(1.6)
    fibres = 1 + section.bend(
        0.3 * section.noise(2.5, stretch=7) + 0.2 * section.noise(9, stretch=4)
    )
    stroma = (1 - cells) * (fibres + 0.12 * section.noise(60) + 0.12 * grain).clip(0)
    cytoplasm = cells * (1 - lumina) * (1 - nuclei) * (1 + 0.2 * grain + 0.2 * section.noise(5))
    chromatin = nuclei * (1 + 0.22 * grain)
    if keratin:
        amounts = [0.75 * chromatin + 0.14 * stroma, 1.35 * cytoplasm + 0.02 * stroma]
    else:
        amounts = [
            1.35 * chromatin + 0.2 * cytoplasm + 0.07 * stroma,
            0.3 * cytoplasm + 0.52 * stroma + 0.15 * nuclei,
        ]
    stains = np.array((COUNTERSTAIN, DAB) if keratin else (HAEMATOXYLIN, EOSIN), np.float32)
    density = cv2.GaussianBlur(np.dstack(amounts) * tissue[..., None], (0, 0), 0.5) @ stains
    return transmitted(density, GLASS)
