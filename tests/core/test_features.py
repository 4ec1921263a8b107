from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import gcade
from gcade.features import NAMES, compute, stream
from reference import features as reference

# Unequal sides, sides shorter than the kernels, rows that do not fill a vector, and more than one block.
SHAPES = [(35, 9, 70), (3, 37, 5)]


def textured(shape, seed=0):
    """Whole numbers from 0 to 8191 with structure at several scales, so that they are their own levels."""
    rng = np.random.default_rng(seed)
    layers = [ndimage.gaussian_filter(rng.normal(size=shape), sigma) for sigma in (0, 1, 3, 6)]
    values = sum(layer / (layer.std() + 1e-9) for layer in layers)
    return np.rint((values - values.min()) / (np.ptp(values) + 1e-9) * 8191).astype(np.int16)


def named(*prefixes):
    return [name for name in NAMES if name.startswith(prefixes)]


@pytest.fixture(scope="module", params=SHAPES, ids=str)
def case(request):
    array = textured(request.param)
    return array, dict(zip(NAMES, compute(array, NAMES, threads=2), strict=True))


def test_the_bank_is_table_1():
    families = Counter(name.split("/")[0] for name in NAMES)
    assert list(families.items()) == [
        ("value", 5), ("tophat", 5), ("bottomhat", 5), ("dog", 5), ("stats", 20),
        ("haar", 95), ("haralick", 55), ("hessian", 45), ("optimum", 8),
    ]  # fmt: skip
    assert len(set(NAMES)) == 243


@pytest.mark.parametrize("name", named("value", "tophat", "bottomhat"))
def test_means_and_morphology_are_exact(case, name):
    array, maps = case
    np.testing.assert_allclose(maps[name], reference.feature(array, name), atol=2e-3)


@pytest.mark.parametrize("name", named("dog"))
def test_differences_of_gaussians(case, name):
    array, maps = case
    expected = reference.feature(array, name)
    assert np.abs(maps[name] - expected).max() <= (1e-5 if name == "dog/1-2" else 2e-3) * np.abs(expected).max()


@pytest.mark.parametrize("sigma", [1, 2, 4, 8, 16])
def test_hessian_measures(case, sigma):
    array, maps = case
    for kind, expected in reference.hessian(array, sigma).items():
        error = np.abs(maps[f"hessian/{kind}/{sigma}"] - expected)
        if kind.startswith("eig"):
            assert error.max() <= (1e-3 if sigma < 4 else 2e-2) * np.abs(expected).max(), kind
        else:  # curvatures divide by the gradient, so they are loose where it vanishes
            assert np.percentile(error, 90) <= (1e-3 if sigma < 4 else 5e-2) * np.percentile(np.abs(expected), 90), kind


def test_optimum_scale(case):
    array, maps = case
    expected = reference.optimum_scale(array)
    same = maps["optimum/sigma"] == expected["sigma"]
    assert same.mean() > 0.99
    for kind, values in expected.items():
        error = np.abs(maps[f"optimum/{kind}"] - values)[same]
        assert np.percentile(error, 95) <= 1e-2 * np.percentile(np.abs(values), 99), kind


@pytest.mark.parametrize("family", ["stats", "haar", "haralick"])
def test_windows(case, family):
    array, maps = case
    places = [
        (0, 0, 0),
        tuple(np.subtract(array.shape, 1)),
        *np.random.default_rng(0).integers(array.shape, size=(4, 3)),
    ]
    for name in named(f"{family}/"):
        expected = [reference.feature_at(array, name, place) for place in places]
        found = [maps[name][tuple(place)] for place in places]
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2e-3 if family == "haar" else 2e-4, err_msg=name)


def test_long_rows_for_few_features_give_the_same_values():
    array, names = (
        textured((40, 40, 300)),
        ["dog/2-4", "hessian/eig1/1", "tophat/8", "stats/kurtosis/33", "haralick/asm/4"],
    )
    np.testing.assert_array_equal(compute(array, names, threads=1), compute(array, names, threads=3))


def test_moments_do_not_cancel_on_a_high_plateau():
    array = 8190 + (np.random.default_rng(0).random((34, 34, 34)) < 0.1).astype(np.int16)
    array[0, 0, 0] = 0
    for name, values in zip(named("stats"), compute(array, named("stats")), strict=True):
        assert values[17, 17, 17] == pytest.approx(reference.feature_at(array, name, (17, 17, 17)), rel=1e-4), name


def test_the_widest_spread_does_not_overflow():
    array = 8191 * (np.random.default_rng(0).random((33, 33, 33)) < 0.21)  # the largest fourth moment there is
    expected = reference.feature_at(array, "stats/kurtosis/33", (16, 16, 16))
    assert compute(array, ["stats/kurtosis/33"])[0, 16, 16, 16] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("radius", [8, 16])
def test_polyhedra_lie_between_balls_of_1_and_1_2_times_their_radius(radius):
    squared = np.square(np.indices((3 * radius,) * 3) - 3 * radius // 2).sum(axis=0)
    middle = (3 * radius // 2,) * 3
    assert compute(squared <= radius**2, [f"tophat/{radius}"])[0][middle] == 1
    assert compute(squared <= (1.2 * radius) ** 2, [f"tophat/{radius}"])[0][middle] == 0


def test_a_ramp_has_slopes_and_no_curvature():
    z, y, x = np.indices((40, 41, 42))
    names = ["haar/edge-x/9", "haar/edge-y/9", "haar/edge-z/9", "haar/slab-x/9", "haar/checker-xy/9", "dog/2-4"]
    found = compute(3 * x + 5 * y - 7 * z, [*names, "hessian/eig1/2", "tophat/4"])[:, 20, 20, 20]
    np.testing.assert_allclose(found, [3 * 4, 5 * 4, -7 * 4, 0, 0, 0, 0, 0], atol=2e-2)


@pytest.mark.parametrize("sigma", [1, 2, 4])
def test_a_quadratic_has_its_own_eigenvalues(sigma):
    z, y, x = np.indices((45, 45, 45)) - 22
    found = compute(2 * z**2 - y**2 - 3 * x**2, [f"hessian/eig{k}/{sigma}" for k in (1, 2, 3)])[:, 22, 22, 22]
    np.testing.assert_allclose(found, np.array([4, -2, -6]) * sigma**2, rtol=5e-3)


def test_balls_and_tubes_have_their_shape_index_and_curvature():
    z, y, x = np.indices((41, 41, 41)) - 20
    names = ["hessian/shape-index/1", "hessian/k1/1", "hessian/k2/1"]
    ball, tube = np.exp(-(z**2 + y**2 + x**2) / 128), np.exp(-(y**2 + x**2) / 128)
    np.testing.assert_allclose(compute(ball, names)[:, 20, 20, 28], [1, -1 / 8, -1 / 8], atol=5e-3)
    np.testing.assert_allclose(compute(tube, names)[:, 20, 20, 28], [0.75, 0, -1 / 8], atol=5e-3)
    np.testing.assert_allclose(compute(-ball, names)[:, 20, 20, 28], [0, 1 / 8, 1 / 8], atol=5e-3)


@pytest.mark.parametrize("sigma", [2, 3, 4])
def test_the_optimum_scale_follows_a_blob(sigma):
    squared = np.square(np.indices((51, 51, 51)) - 25).sum(axis=0)
    blob = np.exp(-squared / (2 * 1.5 * sigma**2))  # the normalised Laplacian peaks at sqrt(2/3) of the blob's sigma
    assert compute(blob, ["optimum/sigma"])[0, 25, 25, 25] == sigma


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 20, 3), (9, 9, 9)])
def test_flat_volumes_give_finite_values(shape):
    maps = dict(zip(NAMES, compute(np.full(shape, -700.5)), strict=True))
    assert all(np.isfinite(values).all() for values in maps.values())
    assert maps["stats/mean/9"].mean() == -700.5
    assert maps["hessian/curvedness/16"].max() == maps["stats/kurtosis/5"].max() == 0


def test_permuting_the_axes_permutes_the_maps():
    array, names = textured((20, 24, 28)), named("dog", "tophat", "stats", "haralick", "hessian/eig")
    for name, one, other in zip(names, compute(array, names), compute(array.transpose(2, 0, 1), names), strict=True):
        assert np.abs(one.transpose(2, 0, 1) - other).max() <= 2e-2 * np.abs(one).max(), name


def test_shifting_and_padding_the_volume_shifts_the_maps():
    array, names = textured((30, 31, 32)), [name for name in NAMES if "curv" not in name and "/k" not in name]
    padded = np.pad(array, [(1, 6), (3, 0), (9, 2)], mode="edge")
    for name, one, other in zip(names, compute(array, names), compute(padded, names)[:, 1:31, 3:, 9:41], strict=True):
        if name.startswith(("dog", "hessian", "optimum")) and not name.endswith(("/1", "/2", "/1-2")):
            assert np.percentile(np.abs(one - other), 99) <= 1e-2 * np.abs(one).max(), name
        else:
            np.testing.assert_array_equal(one, other, name)


@given(
    shape=st.tuples(st.sampled_from([1, 5, 33, 70]), st.sampled_from([1, 9, 70]), st.integers(1, 70)),
    names=st.lists(st.sampled_from(NAMES), min_size=1, max_size=6),
    threads=st.integers(2, 5),
)
def test_a_feature_is_the_same_alone_in_company_streamed_and_on_any_threads(shape, names, threads):
    array = textured(shape)
    alone = [compute(array, [name], threads=1)[0] for name in names]
    np.testing.assert_array_equal(compute(array, names, threads), alone)
    covered = np.zeros(shape, int)
    for region, maps in [(region, maps[0:]) for region, maps in stream(array, names, 1)]:  # kept views stay valid
        np.testing.assert_array_equal(maps, np.array(alone)[:, *region])
        covered[region] += 1
    assert (covered == 1).all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0.25), (40.0, -1e5), (1e-3, 1e7)])
def test_values_come_in_the_units_of_the_array(scale, shift):
    array = textured((12, 12, 12))
    names = ["stats/deviation/3", "hessian/eig1/1", "stats/skewness/3", "value/2"]
    expected = compute(array, names).astype(float) * np.reshape([scale, scale, 1, scale], (-1, 1, 1, 1))
    expected[3] += shift
    np.testing.assert_allclose(compute(array * scale + shift, names), expected, rtol=1e-5, atol=1e-2 * scale)


@pytest.mark.parametrize("dtype", ["u1", "i1", ">i2", "u2", "i8", "f2", "f8"])
def test_every_type_and_stride_gives_the_same(dtype):
    array = textured((6, 7, 20)) // 70
    awkward = np.asfortranarray(array[::-1, :, ::-1].astype(dtype))[::-1, :, ::-1]
    np.testing.assert_array_equal(compute(awkward, ["dog/1-2"]), compute(array, ["dog/1-2"]))


@pytest.mark.parametrize(
    ("array", "names", "message"),
    [
        (np.zeros((4, 4)), ["dog/1-2"], "three axes"),
        (np.full((4, 4, 4), np.nan), ["dog/1-2"], "NaN"),
        (np.zeros((4, 4, 4)), ["dog/1_2"], "Did you mean 'dog/1-2'"),
    ],
)
def test_bad_input_is_named(array, names, message):
    with pytest.raises(gcade.InputError, match=message):
        compute(array, names)
