"""Train a neural network as a careful expert would."""
