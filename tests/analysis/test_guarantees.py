"""The two guarantees, on seeded simulations."""

import asyncio
from importlib import import_module
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
import pytest

from moot.analysis import Entry
from moot.analysis.guarantees import (
    AgreementTest,
    PrecisionTest,
    leaving_least_review,
    rows_for_a_perfect_record,
)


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


async def kept_by(test, matches, draws):
    """Whether each row that the cheap model keeps is a match."""
    asked = np.zeros(len(matches), bool)

    async def first_mismatch(places):
        asked[places] = True
        return next((place for place in places if not matches[place]), None)

    count = await test.rows_kept(draws.tolist(), first_mismatch)
    return matches[:count][~asked[:count]]


@pytest.mark.parametrize(("order", "most_sent"), [(-1, 0.5), (0, 0.9), (1, 0.97)])
def test_the_agreement_holds_whatever_the_confidence_is_worth(order, most_sent):
    rng, test = np.random.default_rng(0), AgreementTest.planned(600, 0.95)
    sure, matches = simulated(rng, 600, 0)
    matches = matches[np.argsort(order * sure, kind="stable")]

    async def repeats():
        return [await kept_by(test, matches, rng.random(600)) for _ in range(4000)]

    kept = asyncio.run(repeats())
    assert 0.07 < fmean((~its).sum() > 30 for its in kept) <= 0.1
    assert 1 - fmean(its.size for its in kept) / 600 < most_sent


@pytest.mark.parametrize("rows", [0, 1, 19, 20, 5000])
def test_a_cheap_model_that_always_matches_keeps_every_row_outside_the_sample(rows):
    test, draws = AgreementTest.planned(rows, 0.95), np.random.default_rng(0).random(rows)
    kept = asyncio.run(kept_by(test, np.ones(rows, bool), draws))
    assert kept.size == (draws >= test.rates[0]).sum()


def test_the_precision_holds_with_the_choice_of_team_included(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    benchmark = import_module("guarantees")
    sheets = (benchmark.simulated(Random(seed), 600) for seed in range(20))
    results = [benchmark.precision_once(rows, known=240, precision=0.9) for rows in sheets]
    teams, failed, shares, _ = zip(*results, strict=True)
    assert len(set(teams)) > 1 and fmean(failed) <= 0.1 and fmean(shares) > 0.25


@pytest.mark.parametrize(
    ("right", "margin", "kept"), [(78, 0.01, "sure"), (74, 0.01, "accurate"), (74, 0.1, "sure")]
)
def test_less_review_is_worth_only_a_little_accuracy(right, margin, kept):
    entries = [
        Entry(name, {str(n): float(n < count) for n in range(100)}, 1)
        for name, count in (("accurate", 82), ("sure", right))
    ]
    confidences = {"accurate": [0.82] * 100, "sure": [0.99] * 50 + [0.5] * 50}
    assert [one.name for one in leaving_least_review(entries, confidences, 0.9, margin)] == [kept]
