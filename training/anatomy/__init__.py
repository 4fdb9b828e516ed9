"""Trains the network that maps epithelium and lumen in H&E."""
