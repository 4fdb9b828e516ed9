"""Whether an image is something that a model can assess at all."""

from pipeline.quality.checks import check_colour, check_image
from pipeline.quality.focus import is_blurred
from pipeline.quality.stain import Stain

__all__ = ["Stain", "check_colour", "check_image", "is_blurred"]
