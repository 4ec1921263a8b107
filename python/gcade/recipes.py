"""The recipes' settings. Every one has a default; docs/recipes.md explains them."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le, Len, MultipleOf
from pydantic import ValidationError

from gcade.archive import as_plain, from_plain
from gcade.boosting.fitting import Count, Share, TreeSettings
from gcade.errors import InputError
from gcade.evaluation.froc import RATES
from gcade.nets.network import Widths
from gcade.stages.prepare import MAX_VOXEL_MM, MIN_VOXEL_MM

Overrides = Mapping[str, Any] | str | os.PathLike[str] | None
Rows = Annotated[int, Ge(100), Le(100_000_000)]
Voxel = Annotated[float, Ge(MIN_VOXEL_MM), Le(MAX_VOXEL_MM)]
Rate = Annotated[float, Ge(1), Le(100_000)]

LEAST_BUDGET_SHARE = 0.25
"""Networks get this much of the time budget, even where the other steps need all of it."""

_CASCADE_TREES = TreeSettings(8, 3, 0.6, row_share=0.5)
_VOXEL_TREES = TreeSettings(120, 5, 0.13, l2=10, row_share=0.1, column_share=0.3)
_CANDIDATE_TREES = TreeSettings(4000, 4, 0.05, l2=10, row_share=0.2, panel_share=0.15, column_share=0.15)


@dataclass(frozen=True)
class Settings:
    """What all recipes share. A `voxel_mm` of None is chosen from the data."""

    voxel_mm: Voxel | None = None
    fp_per_scan: Annotated[float, Ge(RATES[0]), Le(RATES[-1])] = 2.0
    folds: Annotated[int, Ge(2), Le(20)] = 3
    merge_vox: Annotated[float, Ge(0), Le(100)] = 4.0

    def merge_mm(self, voxel_mm: float) -> float:
        """The distance within which marks always merge. It is capped, so that lesions 10 mm apart stay two."""
        return min(self.merge_vox * voxel_mm, 6.0)


@dataclass(frozen=True)
class BoostedSettings(Settings):
    """What the recipes with a boosted cascade share."""

    coordinates: bool = True
    negative_voxels: Rows = 100_000
    positive_voxels: Rows = 100_000
    visited_voxels: Annotated[int, Ge(100_000)] = 60_000_000
    candidates_per_scan: Rate = 4000.0
    candidate_rows: Rows = 20_000


@dataclass(frozen=True)
class PaperSettings(BoostedSettings):
    """The framework of Nemoto et al."""

    cascade_stumps: Annotated[tuple[Count, ...], Len(0, 30)] = (1, 10, 10, 25, 25, 50, 50, 100, 100)
    alphas: Annotated[tuple[Annotated[float, Ge(1e-3), Le(1e9)], ...], Len(1)] = tuple(float(2**k) for k in range(11))
    voxel_sensitivity: Share = 0.9995
    voxel_stumps: Count = 200
    candidate_stumps: Count = 200


@dataclass(frozen=True)
class AutoSettings(BoostedSettings):
    """Boosted trees throughout, for any lesion."""

    folds: Annotated[int, Ge(2), Le(20)] = 4
    negative_voxels: Rows = 300_000
    positive_voxels: Rows = 20_000
    candidate_rows: Rows = 24_000
    lesion_weights: Literal["equal", "volume"] = "equal"
    max_layers: Annotated[int, Ge(0), Le(30)] = 4
    cascade_trees: TreeSettings = _CASCADE_TREES
    run_time_price: Annotated[float, Ge(0), Le(1)] = 0.03
    voxel_trees: TreeSettings = _VOXEL_TREES
    out_of_fold: bool = True
    candidates_per_scan: Rate = 490.0
    augmented_views: Annotated[int, Ge(0), Le(1_000_000)] = 8000
    augmented_lesions: Annotated[int, Ge(0), Le(1_000_000)] = 500
    candidate_trees: TreeSettings = _CANDIDATE_TREES


@dataclass(frozen=True)
class Schedule:
    """How a network learns. `epochs`, if given, replaces `steps`: an epoch shows each lesion 30 times.

    `hard_share` of the negatives are drawn by how much the network has erred on them, and the rest evenly.
    """

    steps: Annotated[int, Ge(1), Le(10**9)]
    batch: Annotated[int, Ge(2), Le(4096), MultipleOf(2)]
    epochs: Annotated[int, Ge(1), Le(100_000)] | None = None
    optimiser: Literal["muon", "sgd"] = "muon"
    learning_rate: Annotated[float, Gt(0), Le(10)] = 8e-3
    momentum: Annotated[float, Ge(0), Le(0.999)] = 0.9
    weight_decay: Annotated[float, Ge(0), Le(10)] = 0.05
    anneal: bool = True
    hard_share: Annotated[float, Ge(0), Le(1)] = 0.7


@dataclass(frozen=True)
class NeuralSettings(Settings):
    """What the recipes with networks share. One fold in `folds` is held out for the operating points.

    Saved work goes by the `repr`, so a run can be resumed with another time budget.
    """

    folds: Annotated[int, Ge(2), Le(20)] = 6
    time_budget_min: Annotated[float, Gt(0), Le(1e6)] = field(default=30.0, repr=False)
    widths: Widths = (16, 32, 64)
    schedule: Schedule = Schedule(4500, 64)


@dataclass(frozen=True)
class HybridSettings(AutoSettings, NeuralSettings):
    """`auto`, and a small network for each fold."""

    network_share: Annotated[float, Ge(0), Le(1)] = 0.7


@dataclass(frozen=True)
class ResnetSettings(NeuralSettings):
    """Curvature candidates and ResNet-18, from the retraining paper."""

    voxel_mm: Voxel | None = 1.0
    widths: Annotated[Widths, Len(5, 5)] = (16, 32, 48, 48, 64)
    schedule: Schedule = Schedule(3500, 64)


@dataclass(frozen=True)
class RpnSettings(NeuralSettings):
    """The region proposal network of the reader-study paper."""

    voxel_mm: Voxel | None = 1.0
    widths: Annotated[Widths, Len(2, 2)] = (16, 48)
    schedule: Schedule = Schedule(4000, 16)


@dataclass(frozen=True)
class MipSettings(NeuralSettings):
    """The projection network of the retraining paper."""

    voxel_mm: Voxel | None = 0.469
    widths: Annotated[Widths, Len(3, 3)] = (10, 51, 15)
    schedule: Schedule = Schedule(5000, 128)


RECIPES: Mapping[str, type[Settings]] = {
    "auto": AutoSettings,
    "paper": PaperSettings,
    "hybrid": HybridSettings,
    "rpn": RpnSettings,
    "curvature-resnet": ResnetSettings,
    "mip-cnn": MipSettings,
}


def settings_of(recipe: str, overrides: Overrides = None, time_budget_min: float | None = None) -> Settings:
    """A recipe's defaults with the overrides of a mapping or a TOML file, and then with the time budget."""
    if recipe not in RECIPES:
        raise InputError(f"There is no recipe {recipe!r}; choose one of {', '.join(RECIPES)}.")
    kind = RECIPES[recipe]
    plain = as_plain(kind, kind())
    given = _read_toml(Path(overrides)) if isinstance(overrides, str | os.PathLike) else overrides or {}
    if time_budget_min is not None:
        if not issubclass(kind, NeuralSettings):
            raise InputError(f"The recipe {recipe} trains no network, so it takes no time budget. Leave that out.")
        given = {**given, "time_budget_min": time_budget_min}
    if unknown := [name for name in given if name not in plain]:
        raise InputError(f"The recipe {recipe} has no setting {unknown[0]!r}. It has: {', '.join(plain)}.")
    for name, value in given.items():
        both_tables = isinstance(value, Mapping) and isinstance(plain[name], dict)
        plain[name] = {**plain[name], **value} if both_tables else value
    try:
        return from_plain(kind, plain)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"][1:]))
        raise InputError(f"The setting {name} is {first['input']!r}. {first['msg']}.") from error


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the settings {path}: {error.strerror or error}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error
