"""Training the prostate model."""
