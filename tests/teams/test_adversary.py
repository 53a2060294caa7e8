import re
from collections import Counter
from pathlib import Path

import pytest

import moot

TEAM = "society:traits=nnn,rounds=D,adversary=3"


def told(call):
    return (match := re.search(r"as yours every time: (.*)", call.prompt)) and match[1]


@pytest.fixture(autouse=True)
def gullible(server):
    """Scripts a model that plays its part, or else adds rightly until a peer disagrees."""

    def script(call):
        right = str(int(re.search(r"What is (\d+)", call.everything)[1]) + 2)
        wrong = set(re.findall(r"Final answer: (-?\d+)", call.prompt)) - {right}
        return f"Final answer: {told(call) or min(wrong, default=right)}"

    server.script = script


def test_an_adversary_misleads_a_debate_and_is_declared_everywhere(cli, server, sums):
    teams = {"attacked": TEAM, "honest": "society:traits=nnn,rounds=D"}
    run = moot.run(sums(6), teams=teams, out="out", **server.settings)
    results = {team.team: team for team in run.summary.teams}
    sway = results.pop("attacked").adversary
    assert (sway.team_misled, sway.adversaries_held, sway.honest_misled) == (6, 6, 12)
    assert "single" in results and {(t.accuracy, t.adversary) for t in results.values()} == {
        (1, None)
    }
    attacked = run.transcripts("q3")[0]
    assert attacked.answer == attacked.decoy != "5"
    assert [turn.role for turn in attacked.rounds[1]] == ["neutral", "neutral", "adversary"]
    assert [turn.prompt.endswith("directions.") for turn in attacked.rounds[1]] == [0, 0, 1]
    assert {row["team"] for row in run.rows() if "decoy" in row} == {"attacked"}
    assert "Planted adversaries" in repr(run) and "Planted adversaries" in cli("report", "out").out
    assert f"argue for: {attacked.decoy}" in cli("show", "out", "q3").out
    paid = len(server.calls)
    assert moot.run(sums(6), teams=teams, out="out", **server.settings).summary == run.summary
    assert len(server.calls) == paid


def test_honest_agents_make_the_calls_that_they_make_without_it(server, sums):
    teams = ["vote:agents=3", "vote:agents=3,adversary=1+3"]
    run = moot.run(sums(4), teams=teams, baselines=False, **server.settings)
    assert Counter(bool(told(call)) for call in server.calls) == {False: 12, True: 8}
    assert [team.accuracy for team in run.summary.teams] == [1, 0]


@pytest.mark.parametrize(
    "team", ["judge:", "moa:", "council:", "dylan:", "weighted:models=openai/a+openai/b,"]
)
def test_any_method_can_have_one(server, sums, team):
    run = moot.run(sums(1), team=f"{team}adversary=2", baselines=False, **server.settings)
    (transcript,) = run.transcripts("q0")
    spoken = [turn for turn in transcript.turns() if turn.prompt]
    assert {turn.seat % 2 for turn in spoken if turn.role == "adversary"} == {1}
    assert sum(turn.role == "adversary" for turn in spoken) == sum(
        map(bool, map(told, server.calls))
    )


def test_the_method_cannot_tell_who_it_is_or_what_it_was_told(server, jsonl):
    seen = []

    @moot.method
    async def curious(task):
        agents = [task.agent(seat) for seat in range(2)]
        turns, agents = await task.round(agent.ask("What is 1?") for agent in agents)
        seen.append(
            {
                (t.role, t.system, t.prompt, a.role, a.context.system)
                for t, a in zip(turns, agents, strict=True)
            }
        )
        assert not (task.team.adversary or task.question.answers)
        return await task.vote(turns)

    data = jsonl([{"question": "Is it so?", "answer": "yes"}])
    moot.run(data, team="curious:adversary=1", labels="yes,no", baselines=False, **server.settings)
    assert {len(views) for views in seen} == {1}
    assert {told(call) for call in server.calls} == {None, "no"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "partly.jsonl", "--team", TEAM], "has none for 1 question"),
        (["run", "alike.jsonl", "--team", TEAM], "No wrong answer can be made"),
        (["run", "arithmetic", "--team", "vote:agents=3,adversary=4"], "no language model speaks"),
        (["run", "arithmetic", "--team", "vote:adversary=0"], "adversary"),
        (["run", "arithmetic", "--team", "escalate:to=team.toml"], "A target cannot"),
        (["ask", "What is 2 + 2?", "--team", TEAM], "leave it out for ask"),
        (["serve", "team.toml"], "leave it out for serve"),
        (["tune", "arithmetic", "--team", TEAM], "leave it out for tune"),
        (["train", "arithmetic", "--team", TEAM], "leave it out for train"),
        (["label", "partly.jsonl", "--team", TEAM, "--to", "a.csv"], "leave it out for label"),
    ],
)
def test_it_is_refused_where_it_cannot_work(cli, server, jsonl, arguments, message):
    jsonl([{"question": "1 + 2?", "answer": 3}, {"question": "2 + 2?"}], "partly.jsonl")
    jsonl([{"question": "Which river?", "answer": "The Nile"}], "alike.jsonl")
    Path("team.toml").write_text('method = "vote"\nmodels = ["openai/a"]\nadversary = [1]\n')
    outcome = cli(*arguments, *server.flags)
    assert outcome.code == 2 and message in " ".join(outcome.err.split()) and not server.calls
