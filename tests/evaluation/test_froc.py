import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gcade.errors import InputError
from gcade.evaluation.bootstrap import BAND_RATES, resample
from gcade.evaluation.froc import RATES, froc_curve
from gcade.evaluation.matching import Match

MISS = -math.inf
scores = st.sampled_from([0.1, 0.2, 0.3, 0.5, 0.8, 0.9])
lesion_scores = st.lists(scores | st.just(MISS), max_size=4)


def test_a_worked_example():
    curve = froc_curve([0.9, 0.5, 0.3, MISS], [0.6, 0.3, 0.3, 0.1], scans=4)
    assert curve.sensitivity_at().tolist() == [0.25, 0.5, 0.625, 0.75, 0.75, 0.75, 0.75]
    assert curve.threshold_at().tolist() == [0.9, 0.5, 0.5, 0.1, 0.1, 0.1, 0.1]
    assert curve.cpm == 0.625


def test_shares_that_sum_with_rounding_still_read_the_top_of_a_step():
    scans = sum([0.1] * 80)
    assert scans < 8
    assert froc_curve([0.5], [0.9], scans).cpm == 1


def test_no_marks_score_zero_and_have_no_threshold():
    curve = froc_curve([MISS], [], 3)
    assert curve.cpm == 0
    assert np.isposinf(curve.threshold_at()).all()


def test_no_lesions_is_an_error():
    with pytest.raises(InputError, match="no lesion"):
        froc_curve([], [0.5], 3)


@given(lesion_scores.filter(len), st.lists(scores, max_size=20), st.integers(1, 9))
def test_a_threshold_keeps_its_rate_and_no_lower_one_does(hits, false, scans):
    for rate, threshold in zip(RATES, froc_curve(hits, false, scans).threshold_at(), strict=True):
        kept = [cut for cut in {*hits, *false} - {MISS} if sum(score >= cut for score in false) <= rate * scans]
        assert threshold == min(kept, default=math.inf)


def as_match(hits, false):
    return Match(
        np.zeros((len(false), len(hits)), bool), np.zeros(len(false), np.int8), np.array(false), np.array(hits)
    )


@given(st.lists(st.tuples(lesion_scores, st.lists(scores, max_size=9), st.sampled_from("abc"), scores), max_size=5))
def test_a_resample_is_the_curve_of_the_drawn_patients(cases):
    cases = [([0.5], [0.8], "a", 1.0), ([], [0.2], "b", 1.0), ([], [], "c", 0.5), *cases]
    _, _, patients, shares = zip(*cases, strict=True)
    result = resample([as_match(hits, false) for hits, false, *_ in cases], patients, shares, samples=5, seed=3)
    random, expected = np.random.default_rng(3), []
    while len(expected) < 5:
        drawn = [case for patient in random.integers(3, size=3) for case in cases if case[2] == "abc"[patient]]
        hits, false = ([score for case in drawn for score in case[part]] for part in (0, 1))
        if hits:
            expected.append(froc_curve(hits, false, sum(case[3] for case in drawn)).sensitivity_at(BAND_RATES))
    np.testing.assert_allclose(result.curves, expected, atol=1e-12)


def test_one_patient_gives_no_interval():
    assert resample([as_match([0.5], [0.9])] * 2, ["a", "a"], [1, 1], samples=10, seed=0) is None
