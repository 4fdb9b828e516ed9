"""Many cases at once: finding them, and their results as tables."""
