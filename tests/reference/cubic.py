"""Tricubic resampling by its definition."""

import numpy as np


def keys(distance):
    """Keys' kernel with a = -1/2."""
    s = np.abs(distance)
    return np.select([s < 1, s < 2], [1.5 * s**3 - 2.5 * s**2 + 1, -0.5 * s**3 + 2.5 * s**2 - 4 * s + 2])


def resample(array, step, shape):
    values = array.astype(float)
    for axis, side in enumerate(array.shape):
        positions, samples = np.minimum(np.arange(shape[axis]) * step[axis], side - 1), np.arange(-2, side + 2)
        weights = keys(positions[:, None] - samples)
        values = np.moveaxis(np.tensordot(weights, values.take(samples, axis, mode="clip"), (1, axis)), 0, axis)
    return values
