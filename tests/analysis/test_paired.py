import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, false_discovery_control

from moot.analysis.accuracy import Z
from moot.analysis.significance import Pairing, holm


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (5, 0), (6, 0), (3, 3), (4, 12), (90, 60)])
def test_one_trial_gives_the_exact_sign_test(wins, losses):
    team = dict(enumerate([1.0] * wins + [0.0] * losses + [1.0] * 7))
    other = dict(enumerate([0.0] * wins + [1.0] * losses + [1.0] * 9))
    pairing = Pairing.of(team, other)
    assert pairing.n == wins + losses + 7
    assert pairing.p == pytest.approx(binomtest(wins, wins + losses).pvalue)


def test_teams_that_never_differ_still_get_an_interval():
    bound = Z**2 / (50 + Z**2)
    assert Pairing(50, 0, 0).interval() == pytest.approx((-bound, bound), abs=1e-5)


def test_many_disagreements_give_the_normal_interval():
    half = Z * ((0.3 - 0.1**2) / 10_000) ** 0.5
    assert Pairing(10_000, 2000, 1000).interval() == pytest.approx(
        (0.1 - half, 0.1 + half), abs=1e-4
    )


FIFTHS = st.integers(0, 5).map(lambda right: right / 5)


@given(st.lists(st.tuples(FIFTHS, FIFTHS), min_size=1, max_size=40))
def test_the_interval_holds_the_difference_and_agrees_with_the_test(rows):
    team, other = (dict(enumerate(scores)) for scores in zip(*rows, strict=True))
    pairing = Pairing.of(team, other)
    low, high = pairing.interval()
    assert pairing.difference == pytest.approx(sum(a - b for a, b in rows) / len(rows), abs=1e-9)
    assert -1 <= low <= pairing.difference + 1e-9
    assert 1 >= high >= pairing.difference - 1e-9
    assert (low <= 0 <= high) == (pairing.p >= 0.05)
    assert Pairing.of(other, team).interval() == pytest.approx((-high, -low), abs=1e-5)


def test_holm_steps_down_and_never_reorders():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([0.01, 0.5], family=10) == pytest.approx([0.1, 1])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_lies_between_bonferroni_and_scipys_false_discovery_control(ps):
    """SciPy has no Holm, but these two corrections bound it."""
    for p, adjusted, lenient in zip(ps, holm(ps), false_discovery_control(ps), strict=True):
        assert lenient - 1e-12 <= adjusted <= min(1, p * len(ps))
