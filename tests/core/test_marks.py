"""The core's steps from a likelihood to findings, on cases with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcade import Geometry, Volume, _core
from gcade.stages.intensity import Intensity, landmarks_of
from gcade.stages.marks import Marks, diameters_of
from gcade.stages.operating import Calibration, OperatingPoint
from gcade.stages.propose import Candidates
from gcade.stages.shaped import column_names

OBLIQUE = Geometry((0.5, 0.5, 0.5), (7, -3, 100), (0.96, -0.28, 0, 0.28, 0.96, 0, 0, 0, 1))


def on_a_line(x_mm, scores, diameters_mm):
    return Marks(np.outer(x_mm, [1.0, 0, 0]), np.float32(scores), np.float32(diameters_mm))


def test_a_group_moves_to_its_mean_weighted_by_the_root_of_the_odds():
    merged = on_a_line([30, 3, 0], [0, 1, 1 + np.log(4)], [2, 2, 5]).merged(1)
    np.testing.assert_allclose(merged.centers_mm, [[1, 0, 0], [30, 0, 0]], rtol=1e-5)
    assert merged.diameters_mm.tolist() == [5, 2]


def test_a_distance_of_zero_merges_nothing():
    assert on_a_line([0, 1], [1, 2], [9, 9]).merged(0).scores.tolist() == [2, 1]


def test_marks_with_missing_parts_are_refused():
    with pytest.raises(ValueError, match="each mark needs"):
        on_a_line([0], [1, 2], [9, 9]).merged(1)


@pytest.mark.parametrize(("gap", "diameter_vox", "is_lobe"), [(1300, 11, True), (1100, 11, False), (1300, 9, False)])
def test_a_lobe_is_beside_a_large_lesion_with_no_background_between(gap, diameter_vox, is_lobe):
    levels = np.full((5, 7, 30), 1000, np.int16)
    levels[3, 2], levels[3, 2, 14] = 2000, gap
    rows = np.zeros((2, len(column_names())), "f")
    rows[:, [column_names().index(f"blob/{kind}") for kind in ("background", "core")]] = 1000, 2000
    marks = Marks(
        OBLIQUE.index_to_world([(3, 2, 4), (3, 2, 20)]), np.float32([1, 0]), np.float32([diameter_vox / 2, 1])
    )
    assert _core.LobeTest(_core.Scan(levels), OBLIQUE, marks, rows)(0, np.array([1])).tolist() == [is_lobe]


def test_a_diameter_is_at_least_a_voxel():
    assert diameters_of(np.float32([-3, 0.5, 3]), 0.5).tolist() == [0.5, 0.5, 4.5]


def test_peaks_come_best_first_from_the_least_height_up():
    voxels = np.ravel_multi_index(([2, 2, 2], [2, 2, 2], [2, 8, 14]), (5, 5, 17)).astype(np.int32)
    found = Candidates.at_maxima((5, 5, 17), voxels, np.float32([0.5, 0.25, 1]), 1, min_height=1 / 16)
    assert (found.peaks.tolist(), found.heights.tolist()) == ([voxels[2], voxels[0]], [1 / 8, 1 / 16])


def test_the_best_probabilities_stay_apart_and_thresholds_are_interpolated():
    points = OperatingPoint(1, 0.8, 0), OperatingPoint(2, 0.6, 0), OperatingPoint(4, 0.5, 0)
    calibration, scores = Calibration(2, -1, points, 3), np.array([-3, 0.5, 11, 12])
    np.testing.assert_allclose(1 - calibration.probabilities(scores), 1 / (1 + np.exp(2 * scores - 1)), rtol=1e-5)
    assert [calibration.threshold(rate) for rate in (1, 1.5, 2, None, 4)] == pytest.approx([0.8, 0.7, 0.6, 0.55, 0.5])


@given(seed=st.integers(0, 10**6), side=st.integers(5, 20))
def test_landmarks_are_percentiles_of_the_bright_voxels(seed, side):
    array = np.random.default_rng(seed).gamma(2, 100, (side, 7, 9))
    expected = [array.min(), *np.percentile(array[array >= array.mean()], [10, 30, 50, 70, 90, 98])]
    np.testing.assert_allclose(landmarks_of(Volume(array)), expected)


@pytest.mark.parametrize("value", [0, -7, 1e9])
def test_the_ramp_of_a_flat_scan_still_rises(value):
    intensity = Intensity(0, 2, (0, 0.2, 0.3, 0.4, 0.5, 0.6, 1), inverted=True)
    intensities, levels = intensity.ramp(Volume(np.full((1, 2, 3), value)))
    assert (np.diff(intensities) > 0).all()
    assert (levels[0], levels[-2], levels[-1]) == (_core.TOP_LEVEL, _core.TOP_LEVEL / 2, 0)
