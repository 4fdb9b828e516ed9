"""One input to training or evaluation."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from urolens.pipeline.inputs.scale import ScaleOrigin

if TYPE_CHECKING:
    from urolens.pipeline.inputs.slides import Slide


@dataclass(frozen=True)
class Example:
    """A patch or slide, with whatever its label table or folder says of it."""

    path: Path
    um_per_px: float | None = None
    """None leaves the scale to the file."""
    label: str | None = None
    """A pattern key, or `labels.CARCINOMA`."""
    group: str = ""
    """The patient or slide. One group never lies on both sides of a split."""
    source: str = ""
    """The lab."""
    split: str = ""
    """`develop`, `report` or empty."""
    regions: Path | None = None
    """QuPath GeoJSON; only patches over 75% inside its regions are used."""
    classes: tuple[str, ...] = ()
    """The pattern keys that a region's class may name."""
    prefer_scale: ScaleOrigin | None = None
    """Which wins where `um_per_px` contradicts the file's own."""

    def open(self) -> "Slide":
        from urolens.pipeline.inputs.slides import open_slide  # Finding examples needs no decoder.

        return open_slide(self.path, self.um_per_px, prefer_scale=self.prefer_scale)
