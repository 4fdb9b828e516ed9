"""The length and wording of a scale bar."""

import math


def bar_length_um(width_um: float) -> float:
    """The longest round length (1, 2 or 5 × 10ⁿ) within a quarter of a picture's width."""
    power = 10.0 ** math.floor(math.log10(width_um / 4))
    return power * max(step for step in (1, 2, 5) if step == 1 or step * power <= width_um / 4)


def length_text(length_um: float, *, assumed: bool = False) -> str:
    text = f"{length_um / 1000:g} mm" if length_um >= 1000 else f"{length_um:g} µm"
    return f"{text} (assumed scale)" if assumed else text
