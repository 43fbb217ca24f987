"""The type of an array that may be on the host or on the device."""

import numpy as np
from jax import Array

# Made in NumPy, which compiles nothing, and traced once it enters a compiled program.
Tensor = Array | np.ndarray
