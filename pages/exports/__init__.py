"""The controls that download reports, figures and case files, and import a case."""
