"""Choose among the images of tissue that one file holds."""

from collections.abc import Sequence
from typing import TypeVar

from urolens.pipeline.errors import SeveralScenesError, UnreadableError

MAIN_IMAGE = 0
"""In place of a scene's number: a TIFF's largest image, or all scenes of a CZI where they lie."""

Scene = TypeVar("Scene")


def choose_scene(scenes: Sequence[Scene], number: int | None, main: Scene) -> Scene:
    """Scenes are numbered from 1. Without a number there must be no choice."""
    if number is None and len(scenes) > 1:
        raise SeveralScenesError(len(scenes))
    if not number:
        return main
    if number > len(scenes):
        raise UnreadableError(f"This file has no scene {number}.")
    return scenes[number - 1]
