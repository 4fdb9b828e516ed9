"""Reports on cases and on models: one outline, rendered as a deck, a PDF or a web page."""
