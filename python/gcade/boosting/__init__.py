"""Boosted stumps and trees on binned features."""

from gcade.boosting.adaboost import AdaBoost

__all__ = ["AdaBoost"]
