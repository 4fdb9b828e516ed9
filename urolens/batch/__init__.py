"""Analysing many files into a folder of results, here or on a cluster."""
