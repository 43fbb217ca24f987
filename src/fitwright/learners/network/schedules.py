"""The learning rate at each step. It is computed on the host, so schedules share one program."""

import numpy as np

from fitwright.recipe.options import TrainOptions


def learning_rates(
    options: TrainOptions, progress: np.ndarray, step: float, epoch: int, drops: int
) -> np.ndarray:
    """For steps that start at `progress`, from 0 to 1, and each add `step` to it.

    `epoch` counts from 0, and `drops` is how many plateaus there have been.
    """
    falling = np.clip((progress - options.warmup) / (1 - options.warmup), 0, 1)
    match options.schedule:
        case "constant":
            share = np.ones_like(progress)
        case "linear":
            share = 1 - falling
        case "cosine":
            share = (1 + np.cos(np.pi * falling)) / 2
        case "step":
            every = options.step_every or -(-options.epochs // 3)
            share = np.full_like(progress, options.drop_factor ** -(epoch // every))
        case "plateau":
            share = np.full_like(progress, options.drop_factor**-drops)
    rising = np.minimum(1, (progress + step) / options.warmup) if options.warmup else 1
    return options.lr * rising * share
