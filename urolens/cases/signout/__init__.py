"""The clinician's report on a case: what they entered, its rows and totals, and its text."""
