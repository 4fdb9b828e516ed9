"""Names for the array types that cross module borders."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Rgb: TypeAlias = NDArray[np.uint8]
"""An sRGB image (height, width, 3), or a stack of them (count, height, width, 3)."""

Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.floating]
Ints: TypeAlias = NDArray[np.integer]
