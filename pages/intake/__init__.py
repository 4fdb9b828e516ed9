"""Bringing images in: the order, the drop zone, the slide folder and the scale."""
