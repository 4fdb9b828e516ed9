"""What is asked of a worker for one file, and what comes back. Light to import."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, get_args

from urolens.batch.rows import Row
from urolens.catalogue import open_model
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.regions import regions_beside
from urolens.pipeline.inputs.scale import ScaleOrigin
from urolens.pipeline.organs import ORGANS, Organ
from urolens.pipeline.summary import Summary


@dataclass(frozen=True)
class Request:
    """But for `scene`, the same for every file of a run."""

    organ_key: str
    model_folder: Path | None
    model_fingerprint: str
    um_per_px: float | None
    specimen: str
    with_regions: bool = True
    with_trees: bool = False
    prefer_scale: ScaleOrigin | None = None
    scene: int | None = None
    """Set for each scene in turn, where a file turns out to hold several."""

    @classmethod
    def checked(
        cls,
        organ_key: str,
        model: Path | None,
        um_per_px: float | None,
        specimen: str = "",
        *,
        with_regions: bool = True,
        with_trees: bool = False,
        prefer_scale: ScaleOrigin | None = None,
    ) -> Self:
        """From a user's words. What would fail every file fails here."""
        if organ_key not in ORGANS:
            raise UroLensError(f"The organs are: {', '.join(ORGANS)}.")
        organ = ORGANS[organ_key]
        if with_trees and not organ.has_trees:
            raise UroLensError("Trees are built from the nuclei of prostate H&E only.")
        if prefer_scale not in (None, *get_args(ScaleOrigin)):
            raise UroLensError("The scale to prefer is “file” or “stated”.")
        kind = specimen_named(organ, specimen)
        opened = open_model(organ.key, model)
        opened.verify()
        folder = model.resolve() if model else None
        return cls(
            organ.key,
            folder,
            opened.fingerprint,
            um_per_px,
            kind,
            with_regions,
            with_trees,
            prefer_scale,
        )

    @property
    def organ(self) -> Organ:
        return ORGANS[self.organ_key]

    def regions_for(self, image: Path) -> Path | None:
        return regions_beside(image, self.scene) if self.with_regions else None


@dataclass(frozen=True)
class Answer:
    summary: Summary
    columns: Row = field(default_factory=dict)
    """Its values in results.csv that are not the summary's."""
    files: dict[str, bytes] = field(default_factory=dict)
    """For a slide: what goes in its folder of results, by name."""
    trees: list[Row] = field(default_factory=list)
    """The tree features of each field, if they were asked for."""
    scene_count: int = 0
    """For a file of several scenes, of which none was asked for."""


def specimen_named(organ: Organ, word: str) -> str:
    """The kind of specimen that has this word in its name."""
    kinds = (name for name in organ.specimens if word.lower() in name.lower().split())
    if word and not (word := next(kinds, "")):
        names = ", ".join(organ.specimens) or "none"
        raise UroLensError(f"The kinds of specimen for {organ.key} are: {names}.")
    return word
