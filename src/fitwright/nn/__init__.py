"""Layers, initialisers and losses."""
