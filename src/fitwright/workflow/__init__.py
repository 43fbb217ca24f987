"""The nine steps and the run folder."""
