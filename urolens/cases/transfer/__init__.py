"""A case as one file, to be opened on a colleague’s machine. docs/exports.md has the format."""
