"""Compiled programs, each made once and shared by every job and thread that fits it."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import jax
import numpy as np

from fitwright.learners.network import loop
from fitwright.learners.network.loop import Blueprint, Carry, EpochPlan, EpochResult, Rows
from fitwright.learners.network.settings import Settings

_LOOKING_UP = threading.Lock()
# XLA's default library runs a convolution on one thread. Without it, a lone job uses every core.
_THREADED_CONVOLUTIONS = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE"}


class _Program:
    def __init__(self) -> None:
        self.compiling = threading.Lock()
        self.call: Callable[..., Any] | None = None


# Bounded, so that a long search or many fits in one process leave memory level.
@lru_cache(maxsize=16)
def _program(*identity: object) -> _Program:
    return _Program()


def signature(arguments: Any) -> tuple[Any, ...]:
    leaves, treedef = jax.tree.flatten(arguments)
    return treedef, *((leaf.shape, leaf.dtype) for leaf in leaves)


def compiled(
    function: Callable[..., Any], blueprint: Blueprint, *arguments: Any, stacked: bool = False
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


def epoch_program(blueprint: Blueprint, *arguments: Any) -> Callable[..., EpochResult]:
    """`loop.epoch`. XLA's CPU convolutions are 15 times slower in a loop, so the host loops."""
    if not blueprint.convolves:
        return compiled(loop.epoch, blueprint, *arguments)
    carry, settings, data, steps, _, checked = arguments
    train = compiled(loop.train_step, blueprint, carry, settings, data, _nth(steps, 0))
    check = compiled(
        loop.check_block, blueprint, carry.used, settings, data, np.asarray(checked)[0]
    )

    def epoch(
        carry: Carry, settings: Settings, data: Rows, steps: EpochPlan, count: int, checked: Any
    ) -> EpochResult:
        total = 0.0
        for index in range(count):
            carry, loss = train(carry, settings, data, _nth(steps, index))
            total += float(loss)
        blocks = [
            jax.device_get(check(carry.used, settings, data, it)) for it in np.asarray(checked)
        ]
        return EpochResult(carry, total, *map(np.stack, zip(*blocks, strict=True)))

    return epoch


def _nth(steps: EpochPlan, index: int) -> EpochPlan:
    return EpochPlan(*(None if array is None else array[index] for array in steps))


@cache
def _convolution_options() -> dict[str, Any] | None:
    """The option is experimental, and an XLA that no longer knows it refuses to compile."""
    try:
        jax.jit(lambda: 0).lower().compile(_THREADED_CONVOLUTIONS)  # type: ignore[arg-type]
    except jax.errors.JaxRuntimeError:
        return None
    return _THREADED_CONVOLUTIONS
