"""Networks on a CUDA card: their form for it, their batches, and the process that owns it."""
