"""Slow, obvious definitions of the voxel features. Each works on a volume padded by repeating its edge."""

from itertools import product

import numpy as np
from scipy import ndimage, stats

HALO = 34


def feature(array, name):
    family, *kind, size = name.split("/")
    if family == "optimum":
        return optimum_scale(array)[size]
    if family == "dog":
        fine, coarse = map(int, size.split("-"))
        return gaussian(array, fine) - gaussian(array, coarse)
    if family == "hessian":
        return hessian(array, int(size))[kind[0]]
    padded = np.pad(np.asarray(array, float), HALO, mode="edge")
    if family in ("tophat", "bottomhat"):
        sign = 1 if family == "tophat" else -1
        return sign * (array - sign * opening(sign * padded, int(size))[(slice(HALO, -HALO),) * 3])
    if family == "value":
        return ndimage.uniform_filter(padded, int(size))[(slice(HALO, -HALO),) * 3]
    raise KeyError(name)


def feature_at(array, name, index):
    """For the families that are too slow to define on a whole volume."""
    family, kind, size = name.split("/")
    side = int(size)

    def window(half):
        return array[
            np.ix_(
                *(
                    np.clip(np.arange(at - half, at + half + 1), 0, n - 1)
                    for at, n in zip(index, array.shape, strict=True)
                )
            )
        ]

    if family == "haralick":
        return haralick(window(side + 1), side)[kind]
    values = window(side // 2).astype(float)
    if family == "haar":
        plus, minus = haar_mask(kind, side)
        return np.average(values, weights=plus) - np.average(values, weights=minus)
    if kind in ("skewness", "kurtosis") and np.ptp(values) == 0:
        return 0.0
    return {"mean": np.mean, "deviation": np.std, "skewness": stats.skew, "kurtosis": stats.kurtosis}[kind](
        values.ravel()
    )


def gaussian(array, sigma):
    return ndimage.gaussian_filter(np.asarray(array, float), sigma, mode="nearest")


def ball(radius):
    return np.square(np.indices((2 * radius + 1,) * 3) - radius).sum(axis=0) <= radius**2


def opening(padded, radius):
    if radius <= 4:
        return ndimage.grey_opening(padded, footprint=ball(radius))
    segments = [(step, radius >> np.abs(step).sum()) for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
    for extreme, sign in (np.minimum, -1), (np.maximum, 1):
        for step, length in segments:
            shifted = (np.roll(padded, sign * k * np.array(step), axis=(0, 1, 2)) for k in range(length + 1))
            padded = extreme.reduce(list(shifted))
    return padded


def derivatives(array, sigma):
    """Central differences: the gradient [..., 3] and the Hessian [..., 3, 3]."""
    smooth = gaussian(np.pad(array, 1, mode="edge"), sigma)

    def at(step):
        return smooth[tuple(slice(1 + s, n - 1 + s) for s, n in zip(step, smooth.shape, strict=True))]

    axes = np.eye(3, dtype=int)
    gradient = np.stack([(at(a) - at(-a)) / 2 for a in axes], axis=-1)
    second = [
        [
            at(a) + at(-a) - 2 * at(0 * a) if i == j else (at(a + b) - at(a - b) - at(b - a) + at(-a - b)) / 4
            for j, b in enumerate(axes)
        ]
        for i, a in enumerate(axes)
    ]
    return gradient, np.moveaxis(second, (0, 1), (-2, -1))


def principal_curvatures(gradient, second):
    """The eigenvalues of the Hessian within the iso-surface's tangent plane, over the gradient's length."""
    tangents = np.linalg.svd(gradient[..., None, :])[2][..., 1:, :]
    within = tangents @ second @ np.swapaxes(tangents, -1, -2)
    k2, k1 = np.moveaxis(np.linalg.eigvalsh(within), -1, 0) / np.linalg.norm(gradient, axis=-1)
    return k1, k2


def hessian(array, sigma):
    gradient, second = derivatives(array, sigma)
    low, middle, high = np.moveaxis(np.linalg.eigvalsh(second), -1, 0) * sigma**2
    k1, k2 = principal_curvatures(gradient, second)
    return {
        "eig1": high,
        "eig2": middle,
        "eig3": low,
        "mean-curvature": (k1 + k2) / 2,
        "gaussian-curvature": k1 * k2,
        "shape-index": 0.5 - np.arctan2(k1 + k2, k1 - k2) / np.pi,
        "curvedness": np.hypot(k1, k2) / 2,
        "k1": k1,
        "k2": k2,
    }


def optimum_scale(array):
    gradients, seconds = map(np.array, zip(*(derivatives(array, sigma) for sigma in range(1, 6)), strict=True))
    laplacians = np.abs(np.trace(seconds, axis1=-2, axis2=-1)) * np.arange(1, 6).reshape(-1, 1, 1, 1) ** 2
    best = (laplacians.argmax(axis=0), *np.indices(array.shape))
    sigma, gradient, second = best[0] + 1, gradients[best], seconds[best]
    low, middle, high = np.moveaxis(np.linalg.eigvalsh(second), -1, 0) * sigma**2
    k1, k2 = principal_curvatures(gradient, second)
    return {
        "sigma": sigma,
        "k1": k1,
        "k2": k2,
        "k-ratio": k1 / k2,
        "gradient": sigma * np.linalg.norm(gradient, axis=-1),
        "blob": np.maximum(-high, 0),
        "plane": np.maximum(-low - np.abs(middle), 0),
        "line": np.maximum(-middle - np.abs(high), 0),
    }


def haar_mask(kind, side):
    """The weights of the positive and the negative part."""
    offset = dict(zip("zyx", np.indices((side,) * 3) - side // 2, strict=True))
    shape, axes = kind.split("-")

    def part(halves, axes):
        return np.prod(
            [offset[a] >= 0 if h == "h" else offset[a] <= 0 for h, a in zip(halves, axes, strict=True)], axis=0
        )

    if shape == "slab":
        middle = np.abs(offset[axes]) <= side // 2 - round(side / 3)
        return middle, ~middle
    if shape == "checker":
        return part("hh", axes) + part("ll", axes), part("lh", axes) + part("hl", axes)
    halves, axes = (axes, "xyz") if shape == "octant" else ({"edge": "h", "diag": "hh", "antidiag": "lh"}[shape], axes)
    return part(halves, axes), part(halves.translate(str.maketrans("hl", "lh")), axes)


def haralick(levels, distance):
    """`levels` run from 0 to 8191 and reach one voxel and `distance` more round the centre."""
    grey, counts = levels.astype(int) // 1024, np.zeros((8, 8))
    for voxel in product(range(distance, distance + 3), repeat=3):
        for step in np.r_[np.eye(3, dtype=int), -np.eye(3, dtype=int)] * distance:
            counts[grey[voxel], grey[tuple(voxel + step)]] += 1
    p = (counts + counts.T) / (2 * counts.sum())
    i, j = np.indices(p.shape)

    def variance(values):
        return (p * (values - (p * values).sum()) ** 2).sum()

    def entropy(values):
        return stats.entropy(np.bincount(values.ravel(), p.ravel()), base=2)

    covariance = (p * i * j).sum() - (p * i).sum() ** 2
    return {
        "asm": (p**2).sum(),
        "idm": (p / (1 + (i - j) ** 2)).sum(),
        "contrast": (p * (i - j) ** 2).sum(),
        "variance": variance(i),
        "entropy": entropy(8 * i + j),
        "correlation": covariance / variance(i) if variance(i) > 1e-12 else 1.0,
        "sum-average": (p * (i + j)).sum(),
        "sum-variance": variance(i + j),
        "sum-entropy": entropy(i + j),
        "difference-variance": variance(np.abs(i - j)),
        "difference-entropy": entropy(np.abs(i - j)),
    }
