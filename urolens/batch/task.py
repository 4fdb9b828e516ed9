"""What is asked of a worker for one file, and what comes back. Light to import."""

from dataclasses import dataclass, field
from pathlib import Path

from urolens.pipeline.summary import Summary


@dataclass(frozen=True)
class Request:
    """The same for every file of a run."""

    organ_key: str
    model_folder: Path | None
    model_fingerprint: str
    um_per_px: float | None
    specimen: str


@dataclass(frozen=True)
class Answer:
    summary: Summary
    um_per_px: float | None = None
    device: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    """For a slide: what goes in its folder of results, by name."""
