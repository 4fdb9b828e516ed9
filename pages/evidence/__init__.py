"""The tabs of a close-up: one module for each kind of evidence."""
