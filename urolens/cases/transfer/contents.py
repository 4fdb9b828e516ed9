"""What a case file holds."""

from typing import Literal

from pydantic import BaseModel, PositiveInt

from urolens.cases.records import Case, Item

README, MANIFEST, RESULTS, IMAGE_FOLDER = "README.txt", "case.json", "results", "image"
REPORT = "report.txt"
"""For whoever has no UroLens. An import reads the entries from the manifest."""


class Header(BaseModel):
    """Read first, so that a file from a later release is told from a damaged one."""

    format: Literal["urolens-case"]
    format_version: PositiveInt


class Manifest(Header):
    holds_originals: bool
    case: Case
    items: list[Item]


def item_folder(position: int) -> str:
    """By the item's place in the manifest, from 0."""
    return f"images/{position + 1}"
