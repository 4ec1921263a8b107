"""What a recipe's trainer hands back."""

from dataclasses import dataclass

from gcade.model import Rescorer
from gcade.stages.propose import Proposer


@dataclass(frozen=True, eq=False)
class Stages:
    """The final stages, and for each fold those that have not seen it."""

    proposer: Proposer
    rescorer: Rescorer
    fold_proposers: tuple[Proposer, ...]
    fold_rescorers: tuple[Rescorer, ...]
