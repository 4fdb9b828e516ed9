"""Names for the array types that cross module borders, and pictures as bytes."""

import io
from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import PlainValidator


def encode_jpeg(rgb: NDArray[np.uint8], *, quality: int = 90) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


_AS_IT_IS = PlainValidator(lambda value: np.asarray(value))

Rgb: TypeAlias = Annotated[NDArray[np.uint8], _AS_IT_IS]
"""An sRGB image (height, width, 3), or a stack of them."""

Rgba: TypeAlias = NDArray[np.uint8]
Mask: TypeAlias = Annotated[NDArray[np.bool_], _AS_IT_IS]
Floats: TypeAlias = Annotated[NDArray[np.floating], _AS_IT_IS]
Ints: TypeAlias = Annotated[NDArray[np.integer], _AS_IT_IS]
