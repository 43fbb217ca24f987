"""Compiled programs, each made once and shared by every job and thread that fits it."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import jax
import numpy as np

from fitwright.learners.network import loop
from fitwright.learners.network.loop import Blueprint, EpochInputs, EpochResult

_LOOKING_UP = threading.Lock()
# XLA's default library runs a convolution on one thread. Without it, a lone job uses every core.
_THREADED_CONVOLUTIONS: dict[str, str | bool] = {
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE"
}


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
            program.call = lowered.compile(_convolution_options() if blueprint.convolves else None)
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


@cache
def _convolution_options() -> dict[str, str | bool] | None:
    """The option is experimental, and an XLA that no longer knows it refuses to compile."""
    try:
        jax.jit(lambda: 0).lower().compile(_THREADED_CONVOLUTIONS)
    except jax.errors.JaxRuntimeError:
        return None
    return _THREADED_CONVOLUTIONS
