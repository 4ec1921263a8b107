"""AdaBoost on decision stumps, with scikit-learn's method names."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gcade.boosting.ensemble import Ensemble
from gcade.boosting.fitting import bin_rows, fit_stumps
from gcade.errors import InputError
from gcade.parallel import thread_count


class AdaBoost:
    """Discrete, cost-sensitive AdaBoost. A sample's weight is its cost times exp(-y F).

    Each feature is cut into at most 256 bins. The result does not depend on `threads`.
    """

    ensemble_: Ensemble
    classes_: NDArray[Any]
    n_features_in_: int

    def __init__(self, n_stumps: int = 200, threads: int | None = None) -> None:
        self.n_stumps = n_stumps
        self.threads = threads

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from rows X [n, features] and two classes y [n], the greater being positive. Weights are the costs."""
        rows, labels, threads = _rows(X), np.asarray(y), thread_count(self.threads)
        costs = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        if labels.shape != (len(rows),) or costs.shape != (len(rows),):
            raise InputError(f"X has {len(rows)} rows, but y has shape {labels.shape} and the weights {costs.shape}.")
        if len(classes := np.unique(labels)) != 2:
            raise InputError(f"y holds {len(classes)} distinct values; it must hold two classes.")
        if self.n_stumps < 1:
            raise InputError(f"n_stumps is {self.n_stumps}; give 1 or more.")
        positive = labels == classes[1]
        try:
            self.ensemble_ = fit_stumps(bin_rows(rows, positive, 256, threads), positive, costs, self.n_stumps, threads)
        except ValueError as error:
            raise InputError(f"Cannot fit: {error}.") from error
        self.classes_, self.n_features_in_ = classes, rows.shape[1]
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float32]:
        """The sum F of the stumps' votes for each row; above 0 means the positive class."""
        if not hasattr(self, "ensemble_"):
            raise InputError("This AdaBoost has not learnt anything yet; call fit first.")
        rows = _rows(X)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(f"X has {rows.shape[1]} features, but fit was given {self.n_features_in_}.")
        if rows.size and np.isnan(rows.min()):
            raise InputError("X holds NaN; fill in the missing values.")
        return self.ensemble_.predict(rows, thread_count(self.threads))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]


def _rows(X: ArrayLike) -> NDArray[np.float32]:
    rows = np.ascontiguousarray(X, dtype=np.float32)
    if rows.ndim != 2:
        raise InputError(f"X has shape {rows.shape}; it must be [samples, features].")
    return rows
