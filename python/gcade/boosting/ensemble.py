"""A trained ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gcade import _core


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Complete binary trees of one depth in heap order, laid end to end, whose leaves are summed.

    A value above a node's threshold goes right. `gains` say how much each node mattered in training.
    """

    depth: int
    columns: NDArray[np.int32]
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]
    gains: NDArray[np.float32]

    def __post_init__(self) -> None:
        arrays = (self.columns, self.thresholds, self.leaves, self.gains)
        if [(a.dtype.str, a.ndim) for a in arrays] != [("<i4", 1)] + 3 * [("<f4", 1)]:
            raise ValueError("the arrays of an ensemble have the wrong types")
        if len(self.gains) != len(self.columns) or not 1 <= self.depth <= _core.MAX_DEPTH:
            raise ValueError("the arrays of an ensemble do not fit together")
        self.forest  # noqa: B018 - the core checks the rest

    @cached_property
    def forest(self) -> _core.Forest:
        """The core's form of it."""
        return _core.Forest(self.depth, self.columns, self.thresholds, self.leaves)

    @classmethod
    def total(cls, parts: Sequence["Ensemble"], weight: float = 1.0) -> "Ensemble":
        """The ensemble whose score is `weight` times the sum of the parts' scores."""
        columns, thresholds, leaves, gains = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("columns", "thresholds", "leaves", "gains")
        )
        return cls(parts[0].depth, columns, thresholds, leaves * np.float32(weight), gains)

    @classmethod
    def constant(cls, score: float) -> "Ensemble":
        """One stump that gives every row this score."""
        zero = np.zeros(1, np.float32)
        return cls(1, np.zeros(1, np.int32), zero, np.full(2, score, np.float32), zero)

    def __len__(self) -> int:
        return len(self.leaves) >> self.depth

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.depth, self.columns, self.thresholds, self.leaves, self.gains)

    def predict(self, rows: NDArray[np.float32], threads: int) -> NDArray[np.float32]:
        """The scores of rows [n, columns]."""
        return self.forest.predict(rows, threads)

    def reading(self, columns: NDArray[np.integer]) -> "Ensemble":
        """The same trees, with column k renumbered to `columns[k]`."""
        return replace(self, columns=columns[self.columns].astype(np.int32))

    def compact(self) -> tuple["Ensemble", NDArray[np.int32]]:
        """The same trees on rows that hold only the columns that they read, and those columns, ascending."""
        used, places = np.unique(self.columns, return_inverse=True)
        return replace(self, columns=places.astype(np.int32)), used
