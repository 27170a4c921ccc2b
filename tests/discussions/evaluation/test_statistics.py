from itertools import product
from math import comb

import pytest

from discussions.evaluation.arms import vote
from discussions.evaluation.statistics import Bin, brier, paired_difference, proportion, reliability


def test_the_difference_matches_a_published_example():
    """Cavo's table, as the R package contingencytables works it out."""
    found = paired_difference(6, 16, 161)
    assert (found.value, found.low, found.high) == pytest.approx(
        (-0.0621, -0.1195, -0.0032), abs=5e-5
    )


def test_arms_that_never_differ_still_leave_doubt():
    found = paired_difference(0, 0, 40)
    assert (found.low, found.high) == pytest.approx((-0.066, 0.066), abs=5e-4)


@pytest.mark.parametrize("total", [10, 20, 40])
@pytest.mark.parametrize(("gain", "loss"), [(0.02, 0.02), (0.1, 0.1), (0.2, 0.05), (0.3, 0.3)])
def test_the_interval_covers_the_truth_in_small_samples(total, gain, loss):
    covered = 0
    for gained, lost in product(range(total + 1), repeat=2):
        if (same := total - gained - lost) >= 0:
            found = paired_difference(gained, lost, total)
            ways = comb(total, gained) * comb(total - gained, lost)
            chance = ways * gain**gained * loss**lost * (1 - gain - loss) ** same
            covered += chance * (found.low <= gain - loss <= found.high)
    assert covered > 0.94


def test_accuracy_has_wilsons_interval():
    found = proportion(81, 263)
    assert (found.low, found.high) == pytest.approx((0.2553, 0.3662), abs=5e-5)


def test_calibration():
    forecasts = [(100, True), (80, False), (10, False)]
    assert brier(forecasts) == pytest.approx((0.64 + 0.01) / 3)
    assert reliability(forecasts) == [Bin(0.1, 0, 1), Bin(0.9, 0.5, 2)]
    assert brier([]) is None


@pytest.mark.parametrize(
    ("given", "result"),
    [
        ([("a", 99), ("b", 10), ("b", 10)], ("b", 67)),
        ([("a", 60), ("b", 70), (None, None)], ("b", 33)),
        ([("a", None), ("b", None)], ("a", 50)),
        ([("a", 5), ("a", 5), ("b", 9), ("b", 1), ("c", 99)], ("b", 40)),
        ([(None, None)], ("", None)),
    ],
)
def test_the_vote_and_its_ties(given, result):
    stances = [{"seat": n, "option": o, "confidence": c} for n, (o, c) in enumerate(given)]
    assert vote(stances[::-1]) == result
