"""Compiled programs, each made once and shared by every job and thread that fits it."""

import threading
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import jax

from fitwright.training.loop import Blueprint

_LOOKING_UP = threading.Lock()


class _Program:
    def __init__(self) -> None:
        self.compiling = threading.Lock()
        self.call: Callable[..., Any] | None = None


# Bounded, so that a long search or many fits in one process leave memory level.
@lru_cache(maxsize=48)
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
            program.call = (
                jax.jit(jax.vmap(bound) if stacked else bound).lower(*arguments).compile()
            )
        return program.call
