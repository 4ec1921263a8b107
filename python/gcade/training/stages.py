"""What a recipe's trainer hands back."""

import math
from dataclasses import dataclass

from gcade.model import AnyProposer, Rescorer


@dataclass(frozen=True, eq=False)
class Stages:
    """The final stages, and for each of the first folds those that have not seen it. Other folds are not scored.

    A fold's candidates count from `min_height` up.
    """

    proposer: AnyProposer
    rescorer: Rescorer
    fold_proposers: tuple[AnyProposer, ...]
    fold_rescorers: tuple[Rescorer, ...]
    min_height: float = -math.inf

    @classmethod
    def validated_once(cls, proposer: AnyProposer, rescorer: Rescorer) -> "Stages":
        """Final stages that have not seen the first fold."""
        return cls(proposer, rescorer, (proposer,), (rescorer,))
