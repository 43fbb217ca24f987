"""Sequences, windows of a series, and images: reading them, and making batches of them."""
