"""Decision trees as arrays, which NumPy, a compiled program or a traced graph can walk."""

from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from fitwright.features.block import rows_of
from fitwright.features.tensor import Tensor

_COMPILED_STEPS = 3_000_000  # A longer walk repays compiling.
_ROWS_AT_ONCE, _TREES_AT_ONCE = 512, 32
COST_OF_A_STEP = 40  # As that many weights of a network.


class Splits(NamedTuple):
    """One tree as a library gives it. A child is a split's number, or `~leaf` for a leaf's."""

    column: np.ndarray
    threshold: np.ndarray  # A number up to this goes left.
    blank_goes_left: np.ndarray
    left: np.ndarray
    right: np.ndarray


@dataclass(frozen=True, eq=False)
class Nodes:
    """Trees, one after another. A node's right child follows its left, and a leaf is its own."""

    roots: np.ndarray
    depths: np.ndarray  # [trees]
    column: np.ndarray  # Twice the table's column, plus 1 if a blank goes right.
    threshold: np.ndarray
    left: np.ndarray

    @classmethod
    def of(cls, trees: list[Splits]) -> tuple[Self, np.ndarray]:
        """Also gives each node's leaf, counted over all trees. That of a split means nothing."""
        counts = np.array([len(tree.column) for tree in trees])
        splits_before = np.cumsum(counts) - counts
        roots = 2 * splits_before + np.arange(len(trees))
        # The children of a tree's split k are its nodes 2k + 1 and 2k + 2.
        content = np.concatenate(
            [np.append(0 if len(it.left) else ~0, np.stack([it.left, it.right], 1)) for it in trees]
        )
        tree = np.repeat(np.arange(len(trees)), 2 * counts + 1)
        is_split = content >= 0
        split = (splits_before[tree] + content)[is_split]
        joined = Splits(*(np.concatenate(part)[split] for part in zip(*trees, strict=True)))
        column, left = np.zeros(len(tree), np.int32), np.arange(len(tree), dtype=np.int32)
        threshold = np.full(len(tree), np.inf, np.float32)
        column[is_split] = 2 * joined.column + ~joined.blank_goes_left
        threshold[is_split] = _rounded_down(joined.threshold)
        left[is_split] = (roots[tree] + 2 * content + 1)[is_split]
        leaves = np.where(is_split, 0, splits_before[tree] + tree + ~content)
        nodes = cls(roots.astype(np.int32), _depths(roots, left, tree), column, threshold, left)
        return nodes, leaves

    @property
    def cost(self) -> float:
        return COST_OF_A_STEP * float(self.depths.sum())

    def leaves(self, table: Tensor, xp: ModuleType) -> Any:
        """[rows, trees]: the node at which each row of a float32 table ends in each tree."""
        is_blank = xp.isnan(table)
        both = [xp.where(is_blank, np.float32(side), table) for side in (-np.inf, np.inf)]
        cells = xp.stack(both, axis=2).reshape(len(table), -1)
        if xp is np and len(table) * self.depths.sum() > _COMPILED_STEPS:
            return self._compiled_leaves(cells)
        arrays = [xp.asarray(it) for it in (self.column, self.threshold, self.left)]
        nodes = np.tile(self.roots, (len(table), 1))
        for _ in range(self.depths.max()):
            nodes = _step(nodes, cells, *arrays)
        return nodes

    def _compiled_leaves(self, cells: np.ndarray) -> np.ndarray:
        """Every call has one shape, and takes trees of like depth."""
        rows, order = len(cells), np.argsort(self.depths, kind="stable")
        cells = np.pad(cells, ((0, -rows % _ROWS_AT_ONCE), (0, -cells.shape[1] % 64)))
        # The first group is filled up with the shallowest tree.
        groups = np.pad(order, (-len(order) % _TREES_AT_ONCE, 0), "edge").reshape(
            -1, _TREES_AT_ONCE
        )
        plans = [(jax.device_put(self.roots[it]), self.depths[it].max()) for it in groups]
        leaves = np.empty((len(cells), len(order)), np.int32)
        for start in range(0, rows, _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            block = jax.device_put(cells[part])
            found = [_walk(roots, depth, block, *self._padded) for roots, depth in plans]
            leaves[part, groups.ravel()] = np.hstack(found)
        return leaves[:rows]

    @cached_property
    def _padded(self) -> list[jax.Array]:
        """To a power of 4, so that few programs serve all sizes."""
        spare = 4 ** max(8, (len(self.left).bit_length() + 1) // 2) - len(self.left)
        return [
            jnp.asarray(np.pad(it, (0, spare))) for it in (self.column, self.threshold, self.left)
        ]


def _step(nodes: Any, cells: Any, column: Any, threshold: Any, left: Any) -> Any:
    starts = cells.shape[1] * np.arange(len(cells), dtype=np.int32)[:, None]
    cell = rows_of(cells.ravel(), starts + rows_of(column, nodes))
    return rows_of(left, nodes) + (cell > rows_of(threshold, nodes))


@jax.jit
def _walk(roots: jax.Array, depth: jax.Array, cells: jax.Array, *arrays: jax.Array) -> jax.Array:
    nodes = jnp.tile(roots, (len(cells), 1))
    return jax.lax.fori_loop(0, depth, lambda _, at: _step(at, cells, *arrays), nodes)


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """A float32 cell is on the same side of these as of the float64 thresholds."""
    largest = np.finfo(np.float32).max
    near = thresholds.clip(-largest, largest).astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, -largest), near)


def _depths(roots: np.ndarray, left: np.ndarray, tree: np.ndarray) -> np.ndarray:
    depths, level, depth = np.zeros(len(roots), np.int32), roots, 0
    while len(level := level[left[level] != level]):
        depth += 1
        depths[tree[level]] = depth
        level = np.concatenate([left[level], left[level] + 1])
    return depths
