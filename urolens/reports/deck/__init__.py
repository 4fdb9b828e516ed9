"""A report as a PowerPoint deck, with text and tables that can be edited. Lengths are in points."""
