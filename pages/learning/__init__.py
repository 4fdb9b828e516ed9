"""The parts of the pages that learn from a lab's labels."""
