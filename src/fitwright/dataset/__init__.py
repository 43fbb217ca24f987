"""Labelled rows: the target, splits, the sealed test, and drift."""
