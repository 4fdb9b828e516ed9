"""Cases in and out as zip files: a case for a colleague, and its labels for training."""
