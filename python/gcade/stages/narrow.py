"""The cascade that rejects plain background."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gcade import _core
from gcade.boosting.ensemble import Ensemble

BANK = len(_core.FEATURE_NAMES)
"""A voxel ensemble's column is a feature of the bank or, from this number on, the output of an earlier layer."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Voxels that score at least `threshold` go on. `removed` is the share of training background that did not."""

    ensemble: Ensemble
    threshold: float
    removed: float = 0.0


def cascade_of(layers: Sequence[Layer]) -> _core.Cascade:
    """The core's form of the layers. Raises ValueError if one reads a column that does not exist."""
    return _core.Cascade([(layer.ensemble.forest, layer.threshold, layer.removed) for layer in layers])


def survival_of(layers: Sequence[Layer]) -> float:
    """The share of the background that passed all the layers in training."""
    return float(np.prod([1 - layer.removed for layer in layers]))


def has_coordinate(columns: NDArray[np.integer]) -> bool:
    """Whether any of a voxel ensemble's columns is a standardised coordinate."""
    return bool(((columns >= _core.IMAGE_FEATURES) & (columns < BANK)).any())


def column_name(column: int) -> str:
    """What a voxel ensemble's column holds."""
    return _core.FEATURE_NAMES[column] if column < BANK else f"layer/{column - BANK + 1}"
