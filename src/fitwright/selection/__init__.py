"""Choosing among models by their out-of-fold scores."""
