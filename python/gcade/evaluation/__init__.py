"""Scoring findings against the truth: hit rules, the FROC curve, and its uncertainty."""

from gcade.evaluation.froc import RATES
from gcade.evaluation.result import Evaluation
from gcade.evaluation.scoring import evaluate

__all__ = ["RATES", "Evaluation", "evaluate"]
