"""The organs that UroLens grades. A new one is an entry here, a grader and a slide summary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.fields import Kind
from urolens.pipeline.grader import Grader
from urolens.pipeline.models import SHIPPED_MODELS, Model

if TYPE_CHECKING:
    from urolens.pipeline.review import Reviewed
    from urolens.pipeline.summary import Summary

NEEDLE_BIOPSY = "Untreated needle biopsy"


@dataclass(frozen=True)
class Pattern:
    """A class: its key in files, its name on screen, and a colour-blind-safe colour."""

    key: str
    name: str
    colour: str


@dataclass(frozen=True)
class Organ:
    """All that the application knows of an organ. Its code is named, and loaded on first use."""

    key: str
    name: str
    stain: Literal["H&E", "IHC"]
    stain_name: str
    patterns: tuple[Pattern, ...]
    """From least to most severe; the first is the absence of tumour."""
    coarsest_um_per_px: float
    grader: str
    slide_summary: str
    specimen_summary: str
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

    def pattern(self, key: str) -> Pattern:
        return self.patterns[self.classes.index(key)]

    def opinions(self, kind: Kind) -> dict[str, str]:
        """What the clinician may record of a patch or a slide: names by key."""
        scores = self.scores if kind == "slide" else ()
        patterns = self.patterns[:1] if scores else self.patterns
        return {p.key: p.name for p in patterns} | {o: o for o in scores + self.other_opinions}

    def open_model(self, folder: Path | None = None) -> Model:
        """The model in a folder, or the one that ships."""
        model = Model.open(folder or SHIPPED_MODELS / self.key)
        if model.card.task != self.key:
            raise UnreadableError(f"This model is for {model.card.task}, not for {self.key}.")
        return model

    def load_grader(self, folder: Path | None = None) -> Grader[Any]:
        model = self.open_model(folder)
        return _load_grader(self.grader, model.folder, model.card.model_dump_json())

    def summarise_slide(self, reviewed: "Reviewed") -> "Summary":
        summarise: Callable[[Reviewed], Summary] = resolve_name(self.slide_summary)
        return summarise(reviewed)

    def summarise_specimen(self, slides: Sequence["Summary"]) -> str:
        """One line for several slides of one specimen."""
        summarise: Callable[[Sequence[Summary]], str] = resolve_name(self.specimen_summary)
        return summarise(slides)


@lru_cache(maxsize=4)
def _load_grader(grader_class: str, folder: Path, _card: str) -> Grader[Any]:
    # The card is in the key so that a folder that was trained again is loaded again.
    grader: Grader[Any] = resolve_name(grader_class)(Model.open(folder))
    return grader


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
    grader="urolens.pipeline.bladder.grader:BladderGrader",
    slide_summary="urolens.pipeline.bladder.budding:summarise_slide",
    specimen_summary="urolens.pipeline.bladder.budding:summarise_specimen",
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
    grader="urolens.pipeline.prostate.grader:ProstateGrader",
    slide_summary="urolens.pipeline.prostate.scoring:summarise_slide",
    specimen_summary="urolens.pipeline.prostate.scoring:summarise_specimen",
    scope="Benign means that no carcinoma was detected in the assessed area. The model does not "
    "know PIN, atypical foci, variants or benign mimics.",
    specimens=(NEEDLE_BIOPSY, "Resection or TURP", "Treated"),
    scores=("3+3", "3+4", "4+3", "4+4", "3+5", "5+3", "4+5", "5+4", "5+5"),
    other_opinions=("Atypical", "Needs immunohistochemistry"),
    findings=(
        "Cribriform growth",
        "Intraductal carcinoma",
        "Perineural invasion",
        "Extraprostatic extension",
    ),
    has_trees=True,
)

ORGANS = {organ.key: organ for organ in (BLADDER, PROSTATE)}
