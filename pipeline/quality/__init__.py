"""Whether an image is something that a model can assess at all."""

from urolens.pipeline.quality.checks import check_colour, check_image, naming_what_covers
from urolens.pipeline.quality.focus import is_blurred
from urolens.pipeline.quality.stain import Stain

__all__ = ["Stain", "check_colour", "check_image", "is_blurred", "naming_what_covers"]
