"""What a detector reports for one scan."""

from collections.abc import Sequence
from dataclasses import dataclass

from gcade.volume import Point


@dataclass(frozen=True)
class Finding:
    """One mark. `center_mm` is an LPS point; `passes` says whether it reaches the model's operating point."""

    center_mm: Point
    probability: float
    diameter_mm: float
    passes: bool


Findings = Sequence[Finding]
"""The marks of one scan, best first."""
