"""Encoders that a lab brings in, such as pathology foundation models."""
