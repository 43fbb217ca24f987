"""The neural network: its layers, the one training loop, and where jobs run."""
