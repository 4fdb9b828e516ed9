"""Bladder: growth patterns on a cytokeratin stain (DCEAC, García et al. 2021)."""
