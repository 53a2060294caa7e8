"""A team that is given several models is compared only with those that it calls."""

from itertools import count

import pytest

import moot


def models(number):
    return "+".join(f"openai/m{n}" for n in range(number))


@pytest.mark.parametrize(
    ("layers", "given", "seated"),
    [("3-1", 2, "0001"), ("3-1", 3, "0102"), ("2-2-1", 3, "00112"), ("2-2-1", 5, "01234")],
)
def test_a_network_seats_every_model(server, sums, layers, given, seated):
    team = f"network:layers={layers},models={models(given)}"
    run = moot.run(sums(1), team=team, baselines=False, base_url=server.url)
    (transcript,) = run.transcripts("q0")
    assert "".join(turn.model[-1] for turn in transcript.turns()) == seated


@pytest.mark.parametrize(
    "team",
    [
        "network:layers=1-1",
        "vote:agents=2",
        "society:traits=oe,rounds=D",
        "refine:rounds=1",
        "judge:rounds=1",
        "reconcile:agents=2,rounds=1",
        "dylan:agents=2,rounds=1",
        "moa:agents=2,layers=1",
        "council:agents=2",
        "escalate:agents=2",
    ],
)
def test_a_team_is_compared_with_just_the_models_that_it_calls(server, sums, team):
    answers = count(10)
    server.script = lambda call: f"Final answer: {next(answers)}"
    spec = f"{team},models={models(4)}"
    run = moot.run(sums(1), team=spec, base_url=server.url)
    (own,) = (transcript for transcript in run.transcripts("q0") if transcript.team == spec)
    called = {turn.model for turn in own.turns()}
    assert len(called) < 4
    assert {f"openai/{call.body['model']}" for call in server.calls} == called
