"""Training of the tumour-cell map, the network that tells stained cells from all else."""
