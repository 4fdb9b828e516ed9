"""The clinician's report on a case."""
