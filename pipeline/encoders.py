"""Encoders: frozen ONNX graphs, each with a manifest, named by their hash. All heavy work is here.

An encoder is two files, `<key>.onnx` and `<key>.json`. Models that name the same key share one
loaded graph, and the features that it gave.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self
from weakref import WeakValueDictionary

from numpy.typing import NDArray
from pydantic import BaseModel, PositiveFloat, PositiveInt

from urolens.pipeline.errors import ModelError
from urolens.pipeline.files import writing_whole
from urolens.pipeline.runtime import Network

InputForm = Literal["rgb", "standardised colour", "chromogen", "tumour cells", "tree features"]
"""`rgb` and `standardised colour`: uint8 (n, h, w, 3). `chromogen` and `tumour cells`: uint8
(n, h, w, 2), that map and its objects."""

_loaded: WeakValueDictionary[str, Network] = WeakValueDictionary()


class DataCredit(BaseModel):
    """A data set, or public weights, that a model learned from."""

    name: str
    credit: str
    terms: str


class EncoderManifest(BaseModel):
    """What a graph does not say of itself."""

    name: str
    um_per_px: PositiveFloat
    input: InputForm = "rgb"
    side_px: PositiveInt | None = None
    """For a graph that takes squares of one size only."""
    side_step_px: PositiveInt = 1
    """For a graph that takes multiples of this only."""
    outputs: list[str]
    credit: list[DataCredit] = []
    cpu_only: bool = False
    """It is too small to gain from a GPU, or has no kernels there."""


@dataclass(frozen=True, eq=False)
class Encoder:
    """Safe to call from several threads at once. The graph is loaded on the first call."""

    graph: bytes
    manifest_json: bytes
    """As it was hashed: a later release's defaults must not change an encoder's key."""

    @classmethod
    def of(cls, graph: bytes, manifest: EncoderManifest) -> Self:
        return cls(graph, manifest.model_dump_json().encode())

    @classmethod
    def read(cls, folder: Path, key: str) -> Self:
        try:
            found = cls(*((folder / f"{key}.{kind}").read_bytes() for kind in ("onnx", "json")))
        except OSError as error:
            raise ModelError.of_file(f"encoder {key}", "missing") from error
        if found.key != key:
            raise ModelError.of_file(f"encoder {key}", "damaged or cut short")
        return found

    def write(self, folder: Path) -> None:
        for kind, content in (("onnx", self.graph), ("json", self.manifest_json)):
            with writing_whole(folder / f"{self.key}.{kind}") as file:
                file.write(content)

    @cached_property
    def key(self) -> str:
        return digest(self.graph, self.manifest_json)

    @cached_property
    def manifest(self) -> EncoderManifest:
        return EncoderManifest.model_validate_json(self.manifest_json)

    @cached_property
    def network(self) -> Network:
        if (network := _loaded.get(self.key)) is None:
            network = _loaded[self.key] = Network(self.graph, cpu_only=self.manifest.cpu_only)
        return network

    def __call__(self, batch: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The manifest's outputs for a batch in its input form, at its scale."""
        names = self.manifest.outputs
        return dict(zip(names, self.network(batch, names), strict=True))


def digest(*parts: bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part)
    return hashed.hexdigest()[:16]
