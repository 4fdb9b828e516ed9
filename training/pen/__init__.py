"""The network that finds pen on a picture."""
