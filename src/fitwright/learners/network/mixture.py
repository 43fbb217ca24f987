"""Quantiles and samples of a Gaussian mixture, one mixture a row."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from fitwright.errors import InputError
from fitwright.learners.network.losses import Mixture


def quantiles(mixture: Mixture, levels: Sequence[float]) -> np.ndarray:
    """[rows, targets, levels], by bisection of each target's distribution function."""
    if not all(0 < level < 1 for level in levels):
        raise InputError("A quantile or an interval is a share between 0 and 1, such as 0.9.")
    shares = np.exp(mixture.log_shares)[..., None, None]
    means, stds = mixture.means[..., None], mixture.stds[..., None]
    of_components = means + stds * ndtri(levels)
    low, high = of_components.min(1), of_components.max(1)
    for _ in range(26):
        middle = (low + high) / 2
        below = (shares * ndtr((middle[:, None] - means) / stds)).sum(1) < levels
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2


def samples(mixture: Mixture, count: int, rng: np.random.Generator) -> np.ndarray:
    """[rows, targets, count]"""
    bounds = np.cumsum(np.exp(mixture.log_shares), axis=1)[:, None, :-1]
    chosen = (rng.random((len(bounds), count, 1)) > bounds).sum(-1)
    rows = np.arange(len(bounds))[:, None]
    return rng.normal(mixture.means[rows, chosen], mixture.stds[rows, chosen]).swapaxes(1, 2)
