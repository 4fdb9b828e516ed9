"""Prostate: Gleason patterns on H&E (nuclei MST ensemble, Bhattacharjee et al.)."""
