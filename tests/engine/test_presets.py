from collections import Counter

import moot
from moot.engine.presets import PRESETS


def designs(preset):
    options = (spec.partition(":")[2].split(",") for spec in PRESETS[preset]["teams"])
    return [dict(pair.split("=") for pair in pairs) for pairs in options]


def test_every_size_has_its_make_ups_once():
    teams = designs("machinesom-agents")
    # At 2, one o, one e and half and half are all `oe`; at 3, one e and half and half are `ooe`.
    assert Counter(len(team["traits"]) for team in teams) == {2: 24, 3: 32} | dict.fromkeys(
        range(4, 11), 40
    )
    five = {team["traits"] for team in teams if len(team["traits"]) == 5}
    assert five == {"ooooo", "eeeee", "oeeee", "ooooe", "oooee"}
    assert {team["ties"] for team in teams} == {"wrong"}


def test_long_strategies_share_the_calls_of_their_common_rounds(server, sums):
    moot.run(sums(1), preset="machinesom-rounds", trials=1, baselines=False, **server.settings)
    # Three calls for each distinct prefix: the empty one, 2 of one round, 4 of two, 6 of three,
    # and 8 of each length from four to ten.
    assert len(server.calls) == 3 * (1 + 2 + 4 + 6 + 8 * 7)


def test_mixed_strategies_share_their_reflectors_calls_with_the_plain_ones(server, sums):
    moot.run(sums(1), preset="machinesom-mixed", trials=1, baselines=False, **server.settings)
    # RRR is its own twin.
    assert len(designs("machinesom-mixed")) == 15
    # 15 prefixes of D and R, and 11 with an M. Each of the 7 that end in M shares its reflector's
    # call with an R round, and that agent's next calls too in MR, MRR and RMR. More are shared
    # when the same agent is drawn twice.
    assert 3 * 15 + 2 * 7 < len(server.calls) <= 3 * (15 + 11) - 7 - 3
