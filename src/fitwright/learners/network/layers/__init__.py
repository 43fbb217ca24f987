"""Layers, activations and initialisers."""
