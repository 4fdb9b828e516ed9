"""The organs that UroLens grades: their classes, stains and the words of their reports."""

from dataclasses import dataclass
from typing import Literal

from urolens.pipeline.fields import Kind
from urolens.pipeline.inputs.labels import CARCINOMA, labels_for

NEEDLE_BIOPSY = "Untreated needle biopsy"


@dataclass(frozen=True)
class Pattern:
    """A class: its key in files, its name on screen, and a colour-blind-safe colour."""

    key: str
    name: str
    colour: str


ANY_PATTERN = Pattern(CARCINOMA, "Carcinoma", "#CC79A7")


@dataclass(frozen=True)
class Organ:
    """All that the application knows of an organ."""

    key: str
    name: str
    stain: Literal["H&E", "IHC"]
    stain_name: str
    patterns: tuple[Pattern, ...]
    """From least to most severe; the first is the absence of tumour."""
    coarsest_um_per_px: float
    scope: str
    """What the result does and does not mean."""
    specimens: tuple[str, ...] = ()
    """The kinds of specimen to ask for, where that changes the reporting rules."""
    scores: tuple[str, ...] = ()
    """What a slide with tumour gets in place of a pattern."""
    other_opinions: tuple[str, ...] = ()
    """What the clinician may record besides the patterns."""
    findings: tuple[str, ...] = ()
    """What only the clinician can assess."""
    landmark_name: str = ""
    """What a slide's hot spot counts."""
    has_trees: bool = False
    """Its evidence holds nuclei, from which trees are drawn."""

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(pattern.key for pattern in self.patterns)

    @property
    def labels(self) -> dict[str, Pattern]:
        """All that a patch or a field may be labelled, by key."""
        known = {one.key: one for one in (*self.patterns, ANY_PATTERN)}
        return {key: known[key] for key in labels_for(self.classes)}

    def pattern(self, key: str) -> Pattern:
        return self.patterns[self.classes.index(key)]

    def opinions(self, kind: Kind) -> dict[str, str]:
        """What the clinician may record of a patch or a slide: names by key."""
        scores = self.scores if kind == "slide" else ()
        patterns = self.patterns[:1] if scores else self.labels.values()
        return {p.key: p.name for p in patterns} | {o: o for o in scores + self.other_opinions}

    def opinion_name(self, opinion: str) -> str:
        return self.labels[opinion].name if opinion in self.labels else opinion


BLADDER = Organ(
    key="bladder",
    name="Bladder",
    stain="IHC",
    stain_name="cytokeratin stain (DAB or red)",
    patterns=(
        Pattern("non-tumour", "Non-tumour", "#56B4E9"),
        Pattern("mild", "Nodular/trabecular", "#E69F00"),
        Pattern("infiltrative", "Infiltrative", "#882255"),
    ),
    coarsest_um_per_px=2.5,
    scope="A growth pattern of cancer already diagnosed as muscle-invasive, not a WHO grade or a "
    "stage. Keratin also stains normal urothelium and necrosis: exclude those regions.",
    landmark_name="Candidate buds",
)

PROSTATE = Organ(
    key="prostate",
    name="Prostate",
    stain="H&E",
    stain_name="H&E",
    patterns=(
        Pattern("benign", "Benign", "#56B4E9"),
        Pattern("G3", "Gleason pattern 3", "#F0E442"),
        Pattern("G4", "Gleason pattern 4", "#D55E00"),
        Pattern("G5", "Gleason pattern 5", "#332288"),
    ),
    coarsest_um_per_px=2.05,
    scope="Benign means that no carcinoma was detected in the assessed area. The model does not "
    "know PIN, atypical foci, variants or benign mimics.",
    specimens=(NEEDLE_BIOPSY, "Resection or TURP", "Treated"),
    scores=("3+3", "3+4", "4+3", "4+4", "3+5", "5+3", "4+5", "5+4", "5+5"),
    other_opinions=("Atypical", "Needs immunohistochemistry"),
    findings=(
        "Cribriform growth",
        "Intraductal carcinoma",
        "Perineural invasion",
        "Lymphovascular invasion",
        "Seminal vesicle invasion",
        "Extraprostatic extension",
        "High-grade PIN",
    ),
    has_trees=True,
)

ORGANS = {organ.key: organ for organ in (BLADDER, PROSTATE)}
