"""Analysis: arrays in, typed results out."""
