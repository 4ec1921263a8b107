"""The projections match their definition, keep their centre and read only their patch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcade import _core
from reference.projections import strip

CENTRE = np.ravel_multi_index((8, 8, 8), (16, 16, 16))


def views(patch):
    return np.array(np.hsplit(_core.project(patch.astype(np.int16), [CENTRE], 1)[0], 9))


@given(shape=st.tuples(*[st.sampled_from([1, 5, 16, 17, 35])] * 3), seed=st.integers(0, 10**6))
def test_strips_equal_the_definition(shape, seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(-(2**15), 2**15, shape, np.int16)
    voxels = np.r_[0, levels.size - 1, rng.integers(levels.size, size=6)]
    expected = [strip(levels, np.unravel_index(voxel, shape)) for voxel in voxels]
    np.testing.assert_array_equal(_core.project(levels, voxels, 2), expected)


def test_the_target_is_at_the_same_pixel_of_every_view():
    patch = np.zeros((16, 16, 16))
    patch[8, 8, 8] = 1
    assert np.argwhere(views(patch)).tolist() == [[view, 8, 8] for view in range(9)]


@pytest.mark.parametrize("radius_vox", [2.5, 4.2, 6.5])
def test_a_ball_is_round_in_every_view(radius_vox):
    seen = views(np.linalg.norm(np.indices((16, 16, 16)) - 8, axis=0) <= radius_vox).astype(bool)
    from_centre = np.linalg.norm(np.indices((16, 16)) - 8, axis=0)
    assert seen[:, from_centre <= radius_vox - 0.5].all()
    assert not seen[:, from_centre > radius_vox + 0.5].any()


def test_a_stack_of_patches_gives_what_the_volume_does_on_any_threads():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 8192, (19, 22, 27), np.int16)
    voxels, padded = rng.integers(levels.size, size=301), np.pad(levels, 8, mode="edge")
    corners = zip(*np.unravel_index(voxels, levels.shape), strict=True)
    stack = np.concatenate([padded[z : z + 16, y : y + 16, x : x + 16] for z, y, x in corners])
    found = _core.project(stack, CENTRE + 16**3 * np.arange(301), 3)
    np.testing.assert_array_equal(found, _core.project(levels, voxels, 1))


def test_no_voxels_give_no_strips():
    strips = _core.project(np.zeros((3, 3, 3), np.int16), np.zeros(0, np.int32), 2)
    assert (strips.shape, strips.dtype) == ((0, 16, 144), np.int16)


@pytest.mark.parametrize(
    ("shape", "voxels"),
    [((3, 3, 3), [27]), ((3, 3, 3), [-1]), ((0, 3, 3), [0]), ((9, 3), [0]), ((3, 3, 3), [[1, 1, 1]])],
)
def test_bad_arguments_are_refused(shape, voxels):
    with pytest.raises(ValueError, match=r"voxel|three axes"):
        _core.project(np.zeros(shape, np.int16), voxels, 1)
