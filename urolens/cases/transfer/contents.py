"""What a case file holds. Later releases must go on reading every version written here."""

from typing import Literal

from pydantic import BaseModel

from urolens.cases.records import Case, Item
from urolens.pipeline.arrays import Rgb
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import Layout, Readings

FORMAT_VERSION = 1
README, MANIFEST, RESULTS, IMAGE_FOLDER = "README.txt", "case.json", "results.json", "image"


class Header(BaseModel):
    """Read first, so that a file from a later release is told from a damaged one."""

    format: Literal["urolens-case"]
    format_version: int


class Manifest(Header):
    holds_originals: bool
    case: Case
    items: list[Item]


class Results(BaseModel):
    """One image's bulky results, as far as its analysis got."""

    thumbnail: Rgb | None = None
    layout: Layout | None = None
    readings: Readings | None = None
    evidence: Evidence | None = None


def item_folder(position: int) -> str:
    """By the item's place in the manifest, from 0."""
    return f"images/{position + 1}"
