"""Validation, the method table, source counting and the result. Knows nothing of files."""
