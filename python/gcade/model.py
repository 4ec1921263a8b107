"""Everything that a model file holds."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator

from gcade.nets.network import Network
from gcade.stages.anchors import AnchorProposer, AnchorRescorer
from gcade.stages.curvature import CurvatureProposer
from gcade.stages.direct import DirectRescorer
from gcade.stages.marks import Marks
from gcade.stages.narrow import has_coordinate
from gcade.stages.operating import Calibration
from gcade.stages.patches import HybridRescorer, PatchRescorer
from gcade.stages.pooled import PooledRescorer
from gcade.stages.prepare import Preparation, Prepared
from gcade.stages.projected import ProjectionProposer
from gcade.stages.propose import Candidates, Proposer
from gcade.stages.shaped import ShapeRescorer

AnyProposer = Annotated[Proposer | CurvatureProposer | AnchorProposer | ProjectionProposer, Discriminator("kind")]
Rescorer = Annotated[
    PooledRescorer | ShapeRescorer | HybridRescorer | PatchRescorer | AnchorRescorer | DirectRescorer,
    Discriminator("kind"),
]
_GIVE_SPHERES = CurvatureProposer, AnchorProposer, ProjectionProposer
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
    proposer: AnyProposer
    rescorer: Rescorer
    calibration: Calibration

    def __post_init__(self) -> None:
        trees = trees_of(self.rescorer)
        needed = AnchorProposer if isinstance(self.rescorer, AnchorRescorer) else _GIVE_SPHERES
        if not (trees.suits(self.proposer) if trees else isinstance(self.proposer, needed)):
            raise ValueError("the rescorer reads what the proposer does not give")
        if self.preparation.atlases is None and needs_coordinates(self.proposer, self.rescorer):
            raise ValueError("standardised coordinates are used, but there are no atlases")

    @property
    def networks(self) -> tuple[Network, ...]:
        """Those of all stages."""
        stages = self.proposer, self.rescorer
        single = [one.network for one in stages if isinstance(one, AnchorProposer | ProjectionProposer | PatchRescorer)]
        return *single, *(self.rescorer.networks if isinstance(self.rescorer, HybridRescorer) else ())


def trees_of(rescorer: Rescorer) -> PooledRescorer | ShapeRescorer | None:
    """The boosted part, if there is one. It goes with a cascade, and the other rescorers with spheres."""
    if isinstance(rescorer, HybridRescorer):
        return rescorer.trees
    return rescorer if isinstance(rescorer, PooledRescorer | ShapeRescorer) else None


def needs_coordinates(proposer: AnyProposer, rescorer: Rescorer) -> bool:
    """Whether any stage reads a standardised coordinate."""
    if not isinstance(proposer, Proposer) or (trees := trees_of(rescorer)) is None:
        return False
    columns = np.concatenate([layer.ensemble.columns for layer in proposer.layers])
    return has_coordinate(columns) or trees.needs_coordinates()


def marks_from(
    prepared: Prepared, proposer: AnyProposer, rescorer: Rescorer, candidates: Candidates, threads: int
) -> Marks:
    """The rescored candidates that lie in the region."""
    marks = rescorer(prepared, proposer, candidates.only(prepared.in_region(candidates.peaks)), threads)
    return marks.only(prepared.in_region(prepared.nearest(marks.centers_mm)))
