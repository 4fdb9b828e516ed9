"""The real images behind the input checks, split into those learned from and those held out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import skimage.data
from sklearn.datasets import load_sample_images

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.quality.stain import Stain
from urolens.training.patches import cut_patches

FIELD_UM = 256
PATTERNS = ("benign", "G3", "G4", "G5", "non-tumour", "mild", "infiltrative")
RED_SOURCE = "pancreas"
CORE_UM_PER_PX = 0.9
ASSUMED_UM_PER_PX = 0.5
"""For the two pictures that come with no scale, judged by the size of their nuclei."""


@dataclass(frozen=True)
class Source:
    """Good tissue from one place, as patches at 1 µm/px."""

    name: str
    stain: Stain
    patches: list[Rgb]


def learned_sources(data: Path) -> Iterator[Source]:
    """What the network is trained on, and what the rules' thresholds were chosen on."""
    gleason, nuclei, keratin = (_table(data / name) for name in ("gleason", "nuclei", "keratin"))
    for lab in ("karolinska", "radboud"):
        yield _cut(lab, "H&E", [one for one in gleason if one.source == lab])
    monuseg = [one for one in nuclei if one.path.parent.name == "monuseg"]
    yield _cut("MoNuSeg", "H&E", [one for one in monuseg if one.split == "develop"])
    yield _cut("TNBC", "H&E", _tnbc(nuclei, half=0))
    for slide in (RED_SOURCE, "lymph"):
        mine = [one for one in keratin if one.group.startswith(slide) and one.split == "develop"]
        yield _cut(slide, "IHC", mine)
    yield _cut("HER2 cores", "IHC", _cores(data)[::2])


def held_out_sources(data: Path) -> Iterator[Source]:
    """Labs that the network never saw, then unseen parts of those that it did."""
    gleason, nuclei, keratin = (_table(data / name) for name in ("gleason", "nuclei", "keratin"))
    files = data / "files"
    yield _cut("Zurich prostate", "H&E", [one for one in gleason if one.source == "zurich"])
    monuseg = [one for one in nuclei if one.path.parent.name == "monuseg"]
    yield _cut("MoNuSeg, other organs", "H&E", [one for one in monuseg if one.split == "report"])
    others = [Example(files / name) for name in ("skin-he.svs", "he.ome.tif")]
    others.append(Example(files / "no-scale.jpeg", ASSUMED_UM_PER_PX))
    yield _cut("Three other scanners", "H&E", others)
    dab = _cut("Two other labs, DAB", "IHC", [Example(files / "ihc-jpeg2000.svs")], stride_um=96)
    colon = resample(skimage.data.immunohistochemistry(), ASSUMED_UM_PER_PX, 1)
    yield replace(dab, patches=[*dab.patches, colon])
    yield _cut("TNBC, with saffron (lab seen)", "H&E", _tnbc(nuclei, half=1))
    yield _cut("HER2 cores (lab seen)", "IHC", _cores(data)[1::2])
    yield _cut("Keratin (slides seen)", "IHC", [one for one in keratin if one.split == "report"])


def further_labs(data: Path) -> Iterator[Source]:
    """Prostate with blood, secretions and inflammation, which no network here learned from."""
    yield _cut("TCGA prostate, 20 sites", "H&E", _table(data / "tcga"))
    yield _cut("RINGS prostate", "H&E", _table(data / "rings"))


def learned_photographs() -> list[Rgb]:
    """Grey ones among them: training tints them."""
    grey = "brick", "grass", "gravel", "camera", "coins", "moon", "page", "text"
    return [
        *load_sample_images().images,
        skimage.data.stereo_motorcycle()[0],
        *(np.dstack([getattr(skimage.data, name)()] * 3) for name in grey),
    ]


def held_out_photographs() -> list[Rgb]:
    names = "astronaut", "chelsea", "coffee", "rocket", "retina", "hubble_deep_field", "colorwheel"
    return [getattr(skimage.data, name)() for name in names] + [skimage.data.logo()[..., :3]]


def _table(folder: Path) -> list[Example]:
    return find_examples([folder / "labels.csv"], PATTERNS)


def _tnbc(nuclei: list[Example], *, half: int) -> list[Example]:
    """Every other patient."""
    examples = [one for one in nuclei if one.path.parent.name == "tnbc"]
    patients = sorted({one.group for one in examples})[half::2]
    return [one for one in examples if one.group in patients]


def _cores(data: Path) -> list[Example]:
    return find_examples([data / "keratin" / "dab-cores"], PATTERNS, CORE_UM_PER_PX)


def _cut(name: str, stain: Stain, examples: list[Example], stride_um: int = FIELD_UM) -> Source:
    patches = [patch.rgb for one in examples for patch in cut_patches(one, FIELD_UM, 1, stride_um)]
    return Source(name, stain, patches)
