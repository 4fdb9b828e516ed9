"""The bladder paper's study on a lab's own slides: cluster, look, name, and have a model."""
