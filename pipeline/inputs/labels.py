"""The ways in which people spell the patterns."""

import re
import unicodedata
from collections.abc import Sequence

CARCINOMA = "carcinoma"
"""The label of prostate cancer whose pattern is not given."""
NO_TUMOUR = r"benign|normal|negative|nc|nt|(non?|not)(tumou?r(al|ous)?|cancer(ous)?)"
GLEASON = r"(g|gp|gs|gleason)?(grade|pattern|score)?{0}(\+{0})?"
SPELLINGS = {
    "benign": NO_TUMOUR + r"|0\+0",
    "G3": GLEASON.format(3),
    "G4": GLEASON.format(4),
    "G5": GLEASON.format(5),
    CARCINOMA: r"(prostat(e|ic))?((acinar)?(adeno)?carcinoma|cancer(ous)?|tumou?r(al|ous)?)s?"
    r"|malignan(t|cy)",
    "non-tumour": NO_TUMOUR,
    "mild": r"mild|nodular|trabecular|nodular(or|and)?trabecular",
    "infiltrative": r"infiltrat(ive|ing)",
}


def folded(text: str) -> str:
    """Text whatever its case and however its accents and widths are encoded."""
    return unicodedata.normalize("NFKC", text).casefold()


def squeezed(text: str) -> str:
    """Text without its case, spacing and punctuation, for comparing names."""
    return re.sub(r"[^\w+]|_", "", folded(text))


def labels_for(classes: Sequence[str]) -> tuple[str, ...]:
    """All that a patch may be labelled. Gleason patterns are all kinds of CARCINOMA."""
    return (*classes, CARCINOMA) if "G3" in classes else tuple(classes)


def allowed_classes(label: str, classes: Sequence[str]) -> list[bool]:
    """Which of `classes` a patch with this label may be."""
    return [key == label or (label == CARCINOMA and key != classes[0]) for key in classes]


def pattern_named(text: str, classes: Sequence[str]) -> str | None:
    """The one of `labels_for(classes)` that `text` spells, such as G3 for "Gleason 3", if any."""
    name = squeezed(re.sub(r"(?<=\d)[.,]0+$", "", text.strip()))
    for key in labels_for(classes):
        if name == squeezed(key) or (key in SPELLINGS and re.fullmatch(SPELLINGS[key], name)):
            return key
    return None
