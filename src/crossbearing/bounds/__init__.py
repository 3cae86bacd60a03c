"""Cramér-Rao bounds, which also give the error bars."""
