"""Which patterns a slide supports, and which fields decide that: the rules for every organ.

A model errs on some tiles of any slide, so a lone tile must not set the result. Nor may it be
hidden: whatever would change the result without being supported makes the result uncertain.
"""

import numpy as np
from scipy import ndimage

from urolens.pipeline.arrays import Mask
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.fields import DOUBTS, UNASSESSED, State
from urolens.pipeline.masked import masked_lines, under_pen_mm2
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import DecidingField

MIN_SUPPORT_MM2 = 0.1
SURE_TUMOUR = 0.75
SURE_PATTERN = 0.5
DOUBTFUL_SHARE = 0.25
DECIDING_PER_KIND = 4
DECIDING_TO_REVIEW = 12


def tumour_foci(reviewed: Reviewed) -> Mask:
    """Touching tumour fields whose sure part reaches MIN_SUPPORT_MM2, and the clinician's own."""
    layout = reviewed.fields.layout
    tumour = reviewed.labels > 0
    numbered, _ = ndimage.label(layout.paint(tumour), structure=np.ones((3, 3)))
    focus = numbered[layout.cells[:, 1], layout.cells[:, 0]]
    sure = tumour & (1 - reviewed.probabilities[:, 0] >= SURE_TUMOUR)
    sure_mm2 = np.bincount(focus, weights=layout.tissue_mm2 * sure)
    in_focus: Mask = tumour & ((sure_mm2[focus] >= MIN_SUPPORT_MM2) | reviewed.corrected)
    return in_focus


def supported_fields(reviewed: Reviewed, in_foci: Mask) -> Mask:
    """Within the foci, the commonest pattern counts, and any other with enough sure area."""
    sure = in_foci & (reviewed.probabilities.max(axis=1) >= SURE_PATTERN)
    areas_mm2 = list(reviewed.areas_mm2(in_foci).values())
    enough = np.array(list(reviewed.areas_mm2(sure).values())) >= MIN_SUPPORT_MM2
    enough[np.argmax(areas_mm2)] = True
    supported: Mask = in_foci & (enough[reviewed.labels] | reviewed.corrected)
    return supported


def require_assessed(reviewed: Reviewed) -> None:
    if not reviewed.counted.any():
        raise RefusedError(" ".join(["No field could be assessed.", *not_assessed(reviewed)]))


def not_assessed(reviewed: Reviewed) -> list[str]:
    tissue_mm2, kept_share = reviewed.fields.layout.tissue_mm2, reviewed.kept_share
    shares = {why: (reviewed.states == state) * kept_share for state, why in UNASSESSED.items()}
    shares["left out by the clinician"] = 1 - kept_share
    return [
        f"{max(tissue_mm2 @ share, 0.01):.2f} mm² of tissue is {why}."
        for why, share in shares.items()
        if share.any()
    ] + masked_lines(reviewed)


def pen_doubts(reviewed: Reviewed) -> list[str]:
    hidden_mm2 = under_pen_mm2(reviewed)
    share = hidden_mm2 / (hidden_mm2 + reviewed.area_mm2(~reviewed.left_out))
    return [f"Pen hides about {share:.0%} of the tissue."] if share > DOUBTFUL_SHARE else []


def coverage_doubts(reviewed: Reviewed) -> list[str]:
    """Doubts that come from how much was read, and how familiar it was, whatever the result."""
    wanted = ~reviewed.left_out
    unassessed = reviewed.area_mm2(wanted & ~reviewed.counted) / reviewed.area_mm2(wanted)
    doubts = []
    if unassessed > DOUBTFUL_SHARE or (wanted & (reviewed.states == State.UNREADABLE)).any():
        doubts.append(f"{max(unassessed, 0.01):.0%} of the tissue could not be assessed.")
    doubts += pen_doubts(reviewed)
    shares = {s: _share(reviewed, reviewed.states == s, of=reviewed.counted) for s in DOUBTS}
    if sum(shares.values()) > DOUBTFUL_SHARE:
        doubts += [
            f"{share:.0%} of the tissue is {DOUBTS[state].of_tissue}."
            for state, share in shares.items()
            if share >= 0.01
        ]
    return doubts


def slide_doubts(reviewed: Reviewed, supported: Mask, changing: Mask) -> list[str]:
    """Why a slide's result needs review. `changing` is what would change it, if it counted."""
    doubts = coverage_doubts(reviewed)
    for key, area_mm2 in reviewed.areas_mm2(changing).items():
        if area_mm2:
            doubts.append(
                f"{reviewed.organ.pattern(key).name} in {area_mm2:.2f} mm² is too scattered or too "
                "doubtful to count, but would change the result: review those fields."
            )
    unsure = reviewed.states != State.GRADED
    worst = int(reviewed.labels[supported].max(initial=0))
    if (share := _share(reviewed, unsure, of=supported if worst else reviewed.counted)) > 0.5:
        doubts.append(f"The model is unsure of the pattern in {share:.0%} of the deciding area.")
    elif worst and unsure[supported & (reviewed.labels == worst)].all():
        name = reviewed.organ.patterns[worst].name
        doubts.append(f"{name} enters the result, but the model is sure of none of its fields.")
    return doubts


def deciding_fields(reviewed: Reviewed, supported: Mask, changing: Mask) -> list[DecidingField]:
    """The surest fields of each pattern in the result, worst first, then what could change it."""

    def surest(chosen: Mask, index: int, why: str, count: int) -> list[DecidingField]:
        weight = reviewed.probabilities[:, index] * np.sqrt(reviewed.fields.layout.tissue_mm2)
        weight[np.isin(reviewed.states, list(DOUBTS))] -= 1  # Sure as it may seem, it comes last.
        ranked = np.flatnonzero(chosen)[np.argsort(-weight[chosen], kind="stable")]
        key = reviewed.organ.classes[index]
        return [DecidingField(index=i, why=why, pattern=key) for i in ranked[:count].tolist()]

    supporting, to_review = [], []
    for index, pattern in list(enumerate(reviewed.organ.patterns))[:0:-1]:
        of_pattern = reviewed.labels == index
        supporting += surest(
            supported & of_pattern, index, f"{pattern.name}, in the result", DECIDING_PER_KIND
        )
        to_review += surest(
            changing & of_pattern,
            index,
            f"{pattern.name}, would change the result",
            DECIDING_TO_REVIEW,
        )
    return supporting + to_review or least_clear_fields(reviewed)


def least_clear_fields(reviewed: Reviewed) -> list[DecidingField]:
    """What to look at first on a slide with no tumour."""
    suspicion = np.where(reviewed.counted, reviewed.probabilities[:, 0], np.inf)
    least_clear = np.argsort(suspicion)[: min(DECIDING_PER_KIND, int(reviewed.counted.sum()))]
    return [
        DecidingField(
            index=field,
            why="Least clearly free of tumour",
            pattern=reviewed.organ.classes[1 + reviewed.probabilities[field, 1:].argmax()],
        )
        for field in least_clear.tolist()
    ]


def _share(reviewed: Reviewed, chosen: Mask, *, of: Mask) -> float:
    return reviewed.area_mm2(chosen & of) / reviewed.area_mm2(of)
