"""Parsing cells, and deciding what each column is."""
