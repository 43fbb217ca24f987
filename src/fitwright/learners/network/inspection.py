"""What a probe saw. It stands apart so that predicting need not import the training loop."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Inspection:
    """One batch, forward and backward."""

    inputs: np.ndarray  # Of the first layer,
    augmented: np.ndarray  # and as training would change them.
    columns: np.ndarray  # The column that each input came from.
    lengths: np.ndarray | None  # Of sequences that are padded.
    by_step: np.ndarray | None  # [rows, steps]: the size of the loss's gradient by each input.
    activations: list[np.ndarray]  # [rows, units] for each hidden layer. A user's module has none.
    gradients: dict[str, np.ndarray]  # Of each layer's weights, from the first to the output.
    constant_loss: float  # Of the best constant prediction, on the watched rows,
    usual_loss: float  # and on all training rows, where the outliers are.
