"""The record of one adaptation of a model to the lab's labels: first a job, then its outcome."""

from typing import Literal

from pydantic import BaseModel, Field

from urolens.cases.records import Identifier, Record
from urolens.pipeline.fields import Box


class Disagreement(BaseModel):
    """A label that the model differs from, when it is adapted without that label's case."""

    item_id: Identifier
    field: int | None
    box: Box
    label: str
    called: str
    probability: float
    was_right_before: bool


class Adaptation(Record):
    """What may identify a case stays here, and out of the model's folder, which can be sent on."""

    organ_key: str
    name: str
    version: int
    start_from: str = ""
    """A model folder's name, or nothing for the model that ships."""
    encoder: str = ""
    """The name of one that was added, to go beside that model's own."""

    stage: Literal["running", "done", "failed"] = "running"
    step: str = "Starting"
    share_done: float = 0
    problem: str = ""

    model_folder: str = ""
    left_out: dict[str, int] = Field(default_factory=dict)
    """Labels that could not be used, by cause."""
    errors: list[Disagreement] = Field(default_factory=list)
    """The most confident first."""
