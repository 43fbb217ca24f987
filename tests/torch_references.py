"""Comparing a function's values and gradients with PyTorch's."""

import jax
import numpy as np
import torch


def assert_matches_torch(ours, theirs, *arrays, tolerance=2e-5):
    """Gradients are taken along a random direction, since a plain sum hides a norm's."""
    arrays = [np.asarray(array, np.float32) for array in arrays]
    tensors = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]
    expected = theirs(*tensors)
    direction = np.random.default_rng(0).normal(size=expected.shape).astype(np.float32)
    expected.backward(torch.tensor(direction))

    @jax.jit
    def both(*arrays):
        values, backward = jax.vjp(ours, *arrays)
        return values, backward(direction)

    values, gradients = both(*arrays)
    np.testing.assert_allclose(values, expected.detach(), rtol=tolerance, atol=tolerance)
    for gradient, tensor in zip(gradients, tensors, strict=True):
        np.testing.assert_allclose(gradient, tensor.grad, rtol=tolerance, atol=tolerance)
