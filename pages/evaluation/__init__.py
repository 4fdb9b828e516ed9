"""The parts of the Performance page and of a lab’s own check."""
