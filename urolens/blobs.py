"""Plain values with arrays in them, as bytes: MessagePack under zlib. Decoding runs no code."""

import io
import zlib
from typing import Any

import msgpack
import numpy as np
from PIL import Image

NPY, JPEG = 1, 2
"""MessagePack's extension types for an array, and for a picture that is only for the eye."""
MAX_BYTES = 10**9
"""The results of a whole glass, covered in tissue, take half of this."""
MAX_PICTURE_PX = 8192


def encode(value: object, *, compress: bool = True) -> bytes:
    return zlib.compress(msgpack.packb(value, default=_encode_array), level=int(compress))


def decode(blob: bytes) -> Any:
    return msgpack.unpackb(inflate(blob), ext_hook=_decode_array)


def inflate(blob: bytes) -> bytes:
    """Up to MAX_BYTES, since a blob may come from an imported case."""
    inflater = zlib.decompressobj()
    content = inflater.decompress(blob, MAX_BYTES)
    if not inflater.eof:
        raise ValueError("the blob is cut short, or too large")
    return content


def decode_jpeg(jpeg: bytes) -> np.ndarray:
    picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    if max(picture.size) > MAX_PICTURE_PX:
        raise ValueError("the stored picture is too large")
    return np.asarray(picture)


def _encode_array(array: np.ndarray | np.generic) -> object:
    if isinstance(array, np.generic):
        return array.item()
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return msgpack.ExtType(NPY, buffer.getvalue())


def _decode_array(code: int, content: bytes) -> np.ndarray:
    if code == JPEG:
        return decode_jpeg(content)
    return np.asarray(np.lib.format.read_array(io.BytesIO(content)))
