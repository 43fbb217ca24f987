"""One summary of a run, rendered many ways."""
