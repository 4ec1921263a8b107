"""Everything that a model file holds."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gcade.stages.narrow import has_coordinate
from gcade.stages.operating import Calibration
from gcade.stages.pooled import PooledRescorer
from gcade.stages.prepare import Preparation
from gcade.stages.propose import Proposer
from gcade.stages.shaped import ShapeRescorer

Rescorer = PooledRescorer | ShapeRescorer
Verdict = Literal["better", "no evidence", "worse"]


@dataclass(frozen=True)
class Generation:
    """One retraining from the model with the identity `parent`. `interval` is that of the change in CPM.

    `test_set` is one hash of all the test scans' content, which shows whether two generations' CPMs are comparable.
    `seed_noise` is how far another seed alone may move the CPM, where that was measured.
    """

    verdict: Verdict
    parent: str
    scans_added: int
    scans_missing: int
    test_set: str
    parent_cpm: float
    cpm: float
    interval: tuple[float, float]
    seed_noise: float | None


@dataclass(frozen=True)
class TrainingRecord:
    """How a model came about. Of the training scans it holds counts and hashes of their content, and nothing else.

    `held_out` is False where too few patients had lesions to score any out of fold; the figures then flatter.
    """

    recipe: str
    settings: dict[str, Any]
    seed: int
    gcade_version: str
    lesions: int
    scans_worth: float
    scan_hashes: tuple[str, ...]
    held_out: bool
    candidates_per_scan: float
    candidate_sensitivity: float
    diameter_error_mm: float
    lineage: tuple[Generation, ...] = ()


@dataclass(frozen=True, eq=False)
class Model:
    """The stages in the order in which they run. Construction fails with ValueError unless they fit together."""

    record: TrainingRecord
    preparation: Preparation
    proposer: Proposer
    rescorer: Rescorer
    calibration: Calibration

    def __post_init__(self) -> None:
        if max(self.rescorer.classifier.columns.max(), self.rescorer.sizer.columns.max()) >= self.rescorer.width(
            self.proposer
        ):
            raise ValueError("the candidate classifier reads a column that does not exist")
        if self.preparation.atlases is None and needs_coordinates(self.proposer, self.rescorer):
            raise ValueError("standardised coordinates are used, but there are no atlases")


def needs_coordinates(proposer: Proposer, rescorer: Rescorer) -> bool:
    """Whether any stage reads a standardised coordinate."""
    columns = np.concatenate([layer.ensemble.columns for layer in proposer.layers])
    return has_coordinate(columns) or rescorer.needs_coordinates()
