"""The parts of the page that clusters a lab's bladder fields."""
