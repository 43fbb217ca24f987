"""The one training loop, its jobs, and where they run."""
