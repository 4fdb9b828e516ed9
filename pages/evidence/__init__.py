"""The close-up of a patch or a field, with a module for each of its tabs."""
