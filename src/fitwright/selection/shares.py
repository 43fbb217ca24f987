"""Each learner's share of the blend, fitted to out-of-fold scores.

The shares are the most likely ones under a prior that keeps them near equal. So with few rows the
blend is close to an average, and a learner that is plainly the best still takes it all.
"""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

_PRIOR_DEVIATION = 0.35  # Of a share.
_NETWORK_VOTES = 2  # In the prior, against 1 for each other learner.
_SMALLEST_SHARE = 0.03  # Less does not repay storing a member and predicting with it.
_MOST_CELLS = 300_000

# From blended scores to the mean negative log likelihood, and its gradient by the scores.
_Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


def fit_shares(
    scores: Mapping[str, np.ndarray],
    y: np.ndarray,
    weights: np.ndarray,
    likelihood: str,
    independent_rows: float,
) -> dict[str, float]:
    """`likelihood` is a task of classes or labels, or "squared" or "absolute" error."""
    rows = slice(None, None, 1 + next(iter(scores.values())).size // _MOST_CELLS)
    stacked = np.stack([own[rows] for own in scores.values()])
    y, weights = y[rows], weights[rows, None] / weights[rows].sum()
    prior = np.array([_NETWORK_VOTES if name == "network" else 1.0 for name in scores])
    prior /= prior.sum()
    if likelihood in ("squared", "absolute"):
        power = 2 if likelihood == "squared" else 1
        loss = _regression_loss(y, weights, power)
        independent_rows *= _tail_discount(np.tensordot(prior, stacked, 1) - y, power)
    else:
        loss = (_label_loss if likelihood == "multilabel" else _class_loss)(y, weights)
    pull = 1 / (_PRIOR_DEVIATION**2 * max(independent_rows, 1))

    def objective(shares: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(np.tensordot(shares, stacked, 1))
        away = shares - prior
        return value + pull * (away @ away) / 2, np.tensordot(stacked, gradient, 2) + pull * away

    found = minimize(
        objective,
        prior,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(prior),
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        options={"ftol": 1e-9},
    ).x
    # The likelihood of an exact fit is a spike, which a solver can miss.
    best = min([found, *np.eye(len(prior))], key=lambda shares: objective(shares)[0])
    best = np.where(best >= _SMALLEST_SHARE, best.round(4), 0)
    shares = zip(scores, (best / best.sum()).tolist(), strict=True)
    return {name: share for name, share in shares if share}


def _class_loss(y: np.ndarray, weights: np.ndarray) -> _Loss:
    def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        is_true = y[:, None] == np.arange(logits.shape[1])
        logs = log_softmax(logits, axis=1)
        return -(weights * is_true * logs).sum(), weights * (np.exp(logs) - is_true)

    return loss


def _label_loss(y: np.ndarray, weights: np.ndarray) -> _Loss:
    def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        value = (weights * (np.logaddexp(0, logits) - y * logits)).sum()
        return value, weights * (expit(logits) - y)

    return loss


def _regression_loss(y: np.ndarray, weights: np.ndarray, power: int) -> _Loss:
    """Normal or Laplace errors of unknown scale, so that each target counts alike in any unit."""
    floor = (1e-9 * y.std(axis=0)) ** power + 1e-300

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        errors = values - y
        sizes = (weights * np.abs(errors) ** power).sum(axis=0) + floor
        slopes = errors if power == 2 else np.sign(errors)
        return np.log(sizes).mean() / power, weights * slopes / sizes / len(sizes)

    return loss


def _tail_discount(errors: np.ndarray, power: int) -> float:
    """Where a few rows hold most of the error, the rest are little evidence. 1 if it is normal."""
    sizes = np.abs(errors / (np.abs(errors).max(axis=0) + 1e-300)) ** power
    ratios = sizes.mean(axis=0) ** 2 / (np.square(sizes).mean(axis=0) + 1e-300)
    return min(1.0, (power + 1) * float(ratios.mean()))
