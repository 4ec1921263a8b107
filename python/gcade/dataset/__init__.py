"""A folder of scans and their annotations."""

from gcade.dataset.case import Case
from gcade.dataset.dataset import Dataset

__all__ = ["Case", "Dataset"]
