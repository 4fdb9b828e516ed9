"""The nuclei of H&E, their minimum spanning trees, and the 26 features of those."""
