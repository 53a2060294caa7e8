import random

import pytest
from scipy import stats

from moot.analysis.significance import anova, levene


def test_a_small_example():
    # The means are 2 and 5 about 3.5, so between = 6 × 1.5² = 13.5 on 1 degree of freedom.
    # Within = 2 + 2 on 4, so F = 13.5 / 1.
    result = anova([[1, 2, 3], [4, 5, 6]])
    assert (result.f, result.df) == (13.5, (1, 4))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("ours", "oracle"), [(anova, stats.f_oneway), (levene, stats.levene)])
def test_it_agrees_with_scipy_on_groups_of_unequal_size(ours, oracle, seed):
    rng = random.Random(seed)
    groups = [
        [rng.randint(20, 30 + 3 * group) / 50 for _ in range(rng.randint(3, 7))]
        for group in range(2 + seed)
    ]
    result = ours(groups)
    assert (result.f, result.p) == pytest.approx(tuple(oracle(*groups)))


def test_rounding_noise_is_not_taken_for_variation():
    assert anova([[0.1, 0.1, 0.1], [0.7, 0.7, 0.7]]) is None
    assert levene([[0.1, 0.3], [0.2, 0.9]]) is None
