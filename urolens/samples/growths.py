"""The growth patterns of the teaching images, each drawn into a region of a section."""

import numpy as np

from urolens.pipeline.arrays import Floats, Mask
from urolens.samples.drawing import Section

NUCLEUS_SPACING_UM = 8


def large_folded_glands(section: Section, region: Mask) -> None:
    """Wide, undulating lumina under tall cells, with a second, basal layer of nuclei."""
    for centre in section.sites(215, region, jitter=0.08):
        outline = section.outline(centre, section.random.uniform(72, 88), folds=0.07)
        _gland(section, centre, outline, wall_um=25, nucleus_um=(6.5, 5), depth_um=8)
        _line_with_nuclei(section, centre, outline, (3, 7), depth_um=1, spacing_um=13)


def small_separate_glands(section: Section, region: Mask) -> None:
    """Crowded but discrete, each with one layer of nuclei around a round lumen."""
    for centre in section.sites(68, region, jitter=0.12):
        outline = section.outline(centre, section.random.uniform(21, 29))
        _gland(section, centre, outline, wall_um=16, nucleus_um=(7.5, 6.5), depth_um=5)


def cribriform_glands(section: Section, region: Mask) -> None:
    """Fused masses of cells, pierced by small lumina."""
    for centre in section.sites(190, region, jitter=0.1):
        section.fill(section.epithelium, section.outline(centre, section.random.uniform(78, 95)))
    for centre in section.sites(38, region & (section.epithelium > 0), jitter=0.25):
        section.fill(section.lumina, section.outline(centre, section.random.uniform(5, 11)))
    section.crowd(region, 10.5, (8, 6.5))


def large_nests(section: Section, region: Mask) -> None:
    for centre in section.sites(200, region, jitter=0.15):
        outline = section.outline(centre, section.random.uniform(65, 95), folds=0.02)
        section.fill(section.epithelium, outline)
    section.crowd(region, 14, (8, 6.5))


def strands_and_buds(section: Section, region: Mask) -> None:
    """Single cells, and files of up to eight."""
    for cell in section.sites(58, region, jitter=0.5):
        heading = section.random.uniform(0, 2 * np.pi)
        for _ in range(section.random.choice([1, 1, 2, 3, 4, 8])):
            section.fill(section.epithelium, section.outline(cell, section.random.uniform(6, 8)))
            section.nucleus(cell, (6.5, 5), np.degrees(heading))
            heading += section.random.normal(0, 0.5)
            cell = cell + 10 * np.array([np.cos(heading), np.sin(heading)])


def _gland(
    section: Section,
    centre: Floats,
    outline: Floats,
    *,
    wall_um: float,
    nucleus_um: tuple[float, float],
    depth_um: float,
) -> None:
    section.fill(section.epithelium, outline)
    section.fill(section.lumina, _inset(centre, outline, wall_um))
    _line_with_nuclei(section, centre, outline, nucleus_um, depth_um, NUCLEUS_SPACING_UM)


def _line_with_nuclei(
    section: Section,
    centre: Floats,
    outline: Floats,
    size_um: tuple[float, float],
    depth_um: float,
    spacing_um: int,
) -> None:
    """Each has its first axis pointing at the centre."""
    for site in _inset(centre, outline, depth_um)[:: spacing_um + 1]:
        x_um, y_um = site - centre
        section.nucleus(
            site + section.random.normal(0, 1, 2), size_um, np.degrees(np.arctan2(y_um, x_um))
        )


def _inset(centre: Floats, outline: Floats, depth_um: float) -> Floats:
    spokes = outline - centre
    inset: Floats = outline - depth_um * spokes / np.linalg.norm(spokes, axis=1, keepdims=True)
    return inset
