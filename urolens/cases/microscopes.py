"""What a camera on a microscope gives, found on one picture and kept for others."""

from typing import Literal

from urolens.cases.records import Record, Scale

RED_CELL_UM = 7.0
"""Seen face on in a paraffin section. They vary by about 1 µm."""

Change = Literal["cropped", "resized"]


class Microscope(Record):
    """One objective with one camera. It has a `name` once it is saved."""

    name: str = ""
    scale: Scale
    size_px: tuple[int, int]
    """Of the picture on which `scale` was found."""
    field_um: float | None = None
    """The width of the eyepiece's round field, which holds however far a phone is zoomed."""

    def fits(self, size_px: tuple[int, int]) -> bool:
        return sorted(size_px) == sorted(self.size_px)

    def scale_of(
        self, size_px: tuple[int, int], field_px: float | None, change: Change | None = None
    ) -> Scale | None:
        """For a picture whose round field, if it shows one, is `field_px` wide.

        One of another size has none, until `change` says how it came by that size.
        """
        if self.field_um and field_px:
            return Scale(um_per_px=self.field_um / field_px, origin="assumed")
        if self.fits(size_px) or change == "cropped":
            return self.scale
        if change == "resized":
            shrinkage = max(self.size_px) / max(size_px)
            return Scale(um_per_px=self.scale.um_per_px * shrinkage, origin="assumed")
        return None


def field_width_um(field_number_mm: float, objective: float) -> float:
    """The eyepiece's own magnification plays no part."""
    return 1000 * field_number_mm / objective
