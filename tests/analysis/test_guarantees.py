"""The two guarantees, on seeded simulations."""

from statistics import fmean

import numpy as np
import pytest

from moot.analysis.guarantees import AgreementTest, PrecisionTest, rows_for_a_perfect_record


def simulated(rng, count, overconfidence):
    odds = rng.normal(2, 2, count)
    right = rng.random(count) < 1 / (1 + np.exp(-odds))
    return 1 / (1 + np.exp(-odds - overconfidence)), right


def test_95_percent_takes_45_rows_without_an_error():
    assert rows_for_a_perfect_record(0.95, 10**6) == 45
    for known, threshold in ((44, None), (45, 0.99)):
        assert PrecisionTest.of([(0.99, True)] * known, [0.99] * 10**5).threshold(0.95) == threshold


def test_rows_that_tie_are_kept_or_marked_together():
    known = [(0.99, True)] * 100 + [(0.9, True)] * 50 + [(0.9, False)] * 50
    assert PrecisionTest.of(known, [0.99, 0.9] * 500).threshold(0.9) == 0.99


@pytest.mark.parametrize(("new", "overconfidence"), [(200, 0), (3000, 2)])
def test_the_precision_holds_in_nine_sheets_of_ten(new, overconfidence):
    rng, failed, shares = np.random.default_rng(0), [], []
    for _ in range(100):
        known, (sure, right) = (simulated(rng, n, overconfidence) for n in (300, new))
        threshold = PrecisionTest.of(zip(*known, strict=True), sure).threshold(0.9)
        kept = right[sure >= (threshold or 2)]
        failed.append(kept.size and kept.mean() < 0.9)
        shares.append(kept.size / new)
    assert fmean(failed) <= 0.1 and fmean(shares) > (0.2 if overconfidence else 0.45)


@pytest.mark.parametrize("informative", [True, False])
def test_the_agreement_holds_in_nine_sheets_of_ten(informative):
    rng, failed, sent = np.random.default_rng(0), [], []
    test = AgreementTest.planned(2000, 0.95)
    for _ in range(400):
        sure, matches = simulated(rng, 2000, 0)
        matches = matches[np.argsort(-sure)] if informative else matches
        sampled = rng.random(2000) < test.rate
        count = test.rows_kept(
            [bool(m) if s else None for m, s in zip(matches, sampled, strict=True)]
        )
        kept = matches[:count][~sampled[:count]]
        failed.append((~kept).sum() > 100)
        sent.append(1 - kept.size / 2000)
    assert 0.02 < fmean(failed) <= 0.1 and fmean(sent) < (0.55 if informative else 0.9)
