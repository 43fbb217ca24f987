"""Columns as numbers for a learner, with statistics from training rows alone."""
