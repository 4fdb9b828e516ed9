"""A slide on its case page: the viewer, its progress, summary and corrections."""
