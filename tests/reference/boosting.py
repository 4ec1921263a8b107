"""Boosting by exhaustive search over every threshold, with no bins."""

import numpy as np


def adaboost(X, positive, costs, count):
    """The scores of the training rows after each round."""
    y, scores, history = np.where(positive, 1.0, -1.0), np.zeros(len(X)), []
    stumps = np.array([np.where(column > cut, 1.0, -1.0) for column in X.T for cut in np.unique(column)])
    stumps = np.r_[stumps, -stumps]
    for _ in range(count):
        weights = costs * np.exp(-y * scores)
        errors = (stumps != y) @ weights / weights.sum()
        best = errors.argmin()
        scores = scores + np.log((1 - errors[best]) / errors[best]) / 2 * stumps[best]
        history.append(scores)
    return history


def newton_tree(X, gradient, curvature, depth, l2, min_curvature):
    """Each row's Newton step under the greedy tree."""

    def worth(rows):
        return gradient[rows].sum() ** 2 / (curvature[rows].sum() + l2)

    def grow(rows, depth):
        sides = [(rows & (column <= cut), rows & (column > cut)) for column in X.T for cut in np.unique(column[rows])]
        sides = [pair for pair in sides if depth and min(curvature[side].sum() for side in pair) >= min_curvature]
        best = max(sides, key=lambda pair: worth(pair[0]) + worth(pair[1]), default=None)
        if best is None or worth(best[0]) + worth(best[1]) <= worth(rows):
            return rows * -gradient[rows].sum() / (curvature[rows].sum() + l2)
        return grow(best[0], depth - 1) + grow(best[1], depth - 1)

    return grow(np.ones(len(X), bool), depth)
