"""Names for the array types that cross module borders, and how pydantic stores them as JSON."""

import base64
import io
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import PlainSerializer, PlainValidator

MAX_STORED_PICTURE_PX = 8192


def encode_jpeg(rgb: NDArray[np.uint8], *, quality: int = 90) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _encode_npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _writer(encode: Callable[[NDArray[Any]], bytes]) -> PlainSerializer:
    return PlainSerializer(lambda array: base64.b64encode(encode(array)).decode(), when_used="json")


def _reader(decode: Callable[[io.BytesIO], Any]) -> PlainValidator:
    def read(value: Any) -> NDArray[Any]:
        stored = isinstance(value, str)
        return np.asarray(decode(io.BytesIO(base64.b64decode(value))) if stored else value)

    return PlainValidator(read)


def _decode_jpeg(file: io.BytesIO) -> Image.Image:
    picture = Image.open(file, formats=["JPEG"])
    if max(picture.size) > MAX_STORED_PICTURE_PX:  # It may come from an imported case.
        raise ValueError("the stored picture is too large")
    return picture


_FROM_NPY, _TO_NPY = _reader(np.load), _writer(_encode_npy)

Rgb: TypeAlias = Annotated[NDArray[np.uint8], _reader(_decode_jpeg), _writer(encode_jpeg)]
"""An sRGB image (height, width, 3), or a stack of them. Only pictures for the eye are stored."""

Rgba: TypeAlias = NDArray[np.uint8]
Mask: TypeAlias = Annotated[NDArray[np.bool_], _FROM_NPY, _TO_NPY]
Floats: TypeAlias = Annotated[NDArray[np.floating], _FROM_NPY, _TO_NPY]
Ints: TypeAlias = Annotated[NDArray[np.integer], _FROM_NPY, _TO_NPY]
