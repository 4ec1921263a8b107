"""Training a detector, and cross-validating a recipe."""

from gcade.training.crossvalidation import CrossValidation, crossval
from gcade.training.fitting import Fit, fit, train

__all__ = ["CrossValidation", "Fit", "crossval", "fit", "train"]
