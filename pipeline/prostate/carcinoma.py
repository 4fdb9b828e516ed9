"""The two questions of a prostate opinion, in words: is it carcinoma, and if so, which pattern."""

from urolens.pipeline.arrays import Floats
from urolens.pipeline.prostate.gleason import PATTERN_NUMBERS
from urolens.pipeline.summary import CarcinomaCall, percent

TIE_RATIO = 0.25
"""A pattern with this much of the likeliest one's probability is named beside it."""

OPENINGS: dict[CarcinomaCall, str] = {
    "likely": "Carcinoma likely",
    "cannot tell": "Cannot tell if this is carcinoma",
    "unlikely": "Carcinoma unlikely",
}


def call_carcinoma(probability: float, limits: tuple[float, float]) -> CarcinomaCall:
    """`unlikely` under the first limit, and `likely` from the second."""
    if probability < limits[0]:
        return "unlikely"
    return "likely" if probability >= limits[1] else "cannot tell"


def patch_headline(call: CarcinomaCall, probabilities: Floats) -> str:
    opening = f"{OPENINGS[call]} ({percent(1 - probabilities[0])})"
    if call == "unlikely":
        return opening
    return f"{opening}{':' if call == 'likely' else '; if so,'} {name_patterns(probabilities)}"


def describe_reading(probabilities: Floats) -> str:
    """For a field or a gland, which gets no call of its own."""
    if probabilities[0] > 0.5:
        return f"Benign ({percent(probabilities[0])})"
    return f"Carcinoma ({percent(1 - probabilities[0])}): {name_patterns(probabilities)}"


def name_patterns(probabilities: Floats) -> str:
    """Such as "pattern 3 or 4", from the probabilities of benign and the three patterns."""
    is_tied = probabilities[1:] >= TIE_RATIO * probabilities[1:].max()
    *others, last = (
        str(n) for n, tied in zip(PATTERN_NUMBERS.values(), is_tied, strict=True) if tied
    )
    return f"pattern {', '.join(others)} or {last}" if others else f"pattern {last}"
