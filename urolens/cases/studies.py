"""The record of one clustering of a lab's bladder fields: first a job, then its clusters."""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel, Field

from urolens.cases.records import Identifier, Record
from urolens.pipeline.fields import Box

WAITING = "Starting, after any other study that is running"
TISSUE_DELETED = "Some of its tissue was deleted while it ran. Start it again."


class ClusteredField(BaseModel):
    item_id: Identifier
    run: int
    """The item's, as a later analysis may lay out other fields."""
    field: int
    box: Box
    cluster: int
    map_xy: tuple[float, float]


class Naming(BaseModel):
    """What the clinician called each cluster, and the model that is to come of it."""

    name: str
    patterns: list[str]
    """A pattern's key for each cluster, or nothing for one that is left out."""
    model_folder: str = ""


class Study(Record):
    """What may identify a case stays here, and out of the models that it makes."""

    case_ids: list[Identifier]
    cluster_count: int
    model_folder: str = ""
    """The model whose embedding is clustered. Empty for the one that ships."""
    train_as: str = ""
    """The name for a DCEAC that is first trained on the fields. It becomes `model_folder`."""
    recipe: str = "default"

    stage: Literal["running", "done", "failed"] = "running"
    step: str = WAITING
    share_done: float = 0
    problem: str = ""

    fingerprint: str = ""
    """Of the model, without which the centres mean nothing."""
    centres: list[list[float]] = Field(default_factory=list)
    suggested: list[str] = Field(default_factory=list)
    """The pattern that the model gives each centre."""
    fields: list[ClusteredField] = Field(default_factory=list)
    """By cluster, and the most typical first."""
    fields_available: int = 0
    left_out: dict[str, int] = Field(default_factory=dict)
    """Images that could not be used, by cause."""
    naming: Naming | None = None

    def fail(self, problem: str) -> None:
        """Clusters that were found stay."""
        self.stage, self.problem = "done" if self.centres else "failed", problem

    def forget(self, deleted_ids: Collection[str]) -> None:
        """For one of its cases, or an item of one. No model may go on learning from it."""
        self.case_ids = [one for one in self.case_ids if one not in deleted_ids]
        self.fields = [one for one in self.fields if one.item_id not in deleted_ids]
        if self.stage == "running":
            self.fail(TISSUE_DELETED)
