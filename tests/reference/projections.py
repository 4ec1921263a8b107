"""The nine maximum intensity projections by their definition."""

import numpy as np


def strip(levels, index_zyx):
    patch = levels[
        np.ix_(*(np.clip(np.arange(i - 8, i + 8), 0, n - 1) for i, n in zip(index_zyx, levels.shape, strict=True)))
    ]
    z, y, x = np.indices(patch.shape) - 8
    views = [(y, x), (x, z), (z, y)]
    views += [((a + sign * b) / np.sqrt(2), c) for a, b, c in [(z, y, x), (y, x, z), (x, z, y)] for sign in (-1, 1)]
    images = np.full((9, 16, 16), np.iinfo(np.int16).min, np.int16)
    for image, (down, across) in zip(images, views, strict=True):
        row = np.rint(down).astype(int) + 8
        seen = (row >= 0) & (row < 16)
        np.maximum.at(image, (row[seen], across[seen] + 8), patch[seen])
    return np.hstack(images)
