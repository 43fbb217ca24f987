"""Compiled programs, each made once and shared by every job and thread that fits it."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, cast

import jax
import numpy as np

from fitwright.learners.network import loop
from fitwright.learners.network.architecture import PaddedSource
from fitwright.learners.network.buckets import Buckets
from fitwright.learners.network.loop import Blueprint, EpochInputs, EpochResult, Rows

_LOOKING_UP = threading.Lock()
# XLA's default library runs a convolution on one thread. Without it, a lone job uses every core.
_THREADED_CONVOLUTIONS = "xla_cpu_experimental_ynn_fusion_type", "LIBRARY_FUSION_TYPE_REDUCE"
# XLA's older code generator takes 40% less time, and its steps take 10% more.
_QUICK_TO_COMPILE = "xla_cpu_use_fusion_emitters", False


class _Program:
    def __init__(self) -> None:
        self.compiling = threading.Lock()
        self.call: Callable[..., Any] | None = None


# Bounded, so that a long search or many fits in one process keep memory flat.
@lru_cache(maxsize=16)
def _program(*identity: object) -> _Program:
    return _Program()


def signature(arguments: object) -> tuple[object, ...]:
    leaves, treedef = jax.tree.flatten(arguments)
    return treedef, *((leaf.shape, leaf.dtype) for leaf in leaves)


def compiled(
    function: Callable[..., Any], blueprint: Blueprint, *arguments: object, stacked: bool = False
) -> Callable[..., Any]:
    """`function` for arguments like these; if `stacked`, mapped over their first axis."""
    with _LOOKING_UP:
        program = _program(function, blueprint, signature(arguments), stacked)
    with program.compiling:
        if program.call is None:
            bound = partial(function, blueprint)
            lowered = jax.jit(jax.vmap(bound) if stacked else bound).lower(*arguments)
            program.call = lowered.compile(_compiler_options(blueprint))
        return program.call


def epoch_program(blueprint: Blueprint, like: EpochInputs) -> Callable[[EpochInputs], EpochResult]:
    """`loop.epoch`. XLA's CPU convolutions are 15 times slower in a loop, so the host loops."""
    if not blueprint.convolves:
        return compiled(loop.epoch, blueprint, like)
    carry, settings, data, steps, _, evaluated = like
    train = compiled(loop.train_step, blueprint, carry, settings, data, steps.at(0))
    evaluate = compiled(
        loop.evaluate, blueprint, carry.used, settings, data, np.asarray(evaluated)[0]
    )

    def epoch(inputs: EpochInputs) -> EpochResult:
        carry, settings, data, steps, step_count, evaluated = inputs
        total = 0.0
        for index in range(step_count):
            carry, loss = train(carry, settings, data, steps.at(index))
            total += float(loss)
        blocks = [evaluate(carry.used, settings, data, rows) for rows in np.asarray(evaluated)]
        return EpochResult(carry, np.asarray(total), *map(np.stack, zip(*blocks, strict=True)))

    return epoch


def bucketed_epoch_program(
    blueprint: Blueprint, like: EpochInputs, buckets: Buckets
) -> Callable[[EpochInputs], EpochResult]:
    """`loop.epoch` with a program for each bucket. Each step's rows are all of one bucket."""
    carry, settings, data, steps, *_ = like
    batch_size, places = steps.rows.shape[1], data.weights.shape[1:]
    widths = [buckets.width(bucket, batch_size) for bucket in range(len(buckets.steps))]
    parts, trains, evaluations = [], [], []
    for length, width in zip(buckets.steps, widths, strict=True):
        # A batch's loss is its mean, which would give a lone long sequence a whole batch's say.
        parts.append(part := _shortened(data, length, width / batch_size))
        step = steps.at(0)._replace(rows=steps.rows[0, :width])
        trains.append(compiled(loop.train_step, blueprint, carry, settings, part, step))
        evaluations.append(
            compiled(loop.evaluate, blueprint, carry.used, settings, part, step.rows)
        )

    def epoch(inputs: EpochInputs) -> EpochResult:
        carry, settings, _, steps, step_count, evaluated = inputs
        total = 0.0
        for step in map(steps.at, range(step_count)):
            bucket = buckets.of_example[step.rows[0]]
            step = step._replace(rows=step.rows[: widths[bucket]])
            carry, loss = trains[bucket](carry, settings, parts[bucket], step)
            total += float(loss) * batch_size / widths[bucket]
        examples, at = np.unique(evaluated, return_inverse=True)
        outputs = np.zeros((len(examples), *places, blueprint.head.width), np.float32)
        losses = np.zeros((len(examples), *places), np.float32)
        for block in buckets.batches(examples, batch_size):
            bucket = buckets.of_example[block[0]]
            rows = np.resize(block, widths[bucket])
            found = evaluations[bucket](carry.used, settings, parts[bucket], rows)
            for whole, own in zip((outputs, losses), found, strict=True):
                filled = whole[:, : buckets.steps[bucket]] if places else whole
                filled[np.searchsorted(examples, block)] = np.asarray(own)[: len(block)]
        return EpochResult(carry, np.asarray(total), outputs[at], losses[at])

    return epoch


def _shortened(data: Rows, steps: int, weight: float) -> Rows:
    y, weights = np.asarray(data.y), np.asarray(data.weights) * np.float32(weight)
    if weights.ndim > 1:  # Each step has its own label.
        y, weights = y[:, :steps], weights[:, :steps]
    return jax.device_put(Rows(cast(PaddedSource, data.source).padded_to(steps), y, weights))


def _compiler_options(blueprint: Blueprint) -> dict[str, str | bool] | None:
    if blueprint.convolves:
        return _if_known(*_THREADED_CONVOLUTIONS)
    return _if_known(*_QUICK_TO_COMPILE) if blueprint.is_small else None


@cache
def _if_known(option: str, value: str | bool) -> dict[str, str | bool] | None:
    """Such options come and go, and an XLA that does not know one refuses to compile."""
    try:
        jax.jit(lambda: 0).lower().compile({option: value})
    except jax.errors.JaxRuntimeError:
        return None
    return {option: value}
