"""The plain votes that teams are compared with, and the single agents that they are made of."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from moot.settings import DEFAULT_TEMPERATURE
from moot.teams import Team, method_named
from moot.teams.seating import seated_models
from moot.teams.spec import shared_prompts


def vote_of(voter: Team, size: int) -> Team:
    """A plain vote of this many copies of one agent."""
    options = method_named("vote").check({"agents": size})
    return voter if size == 1 else replace(sampler_of(voter), method="vote", options=options)


def sampler_of(voter: Team) -> Team:
    """The agent as a vote asks it. A direct reply is greedy alone, but sampled in a vote."""
    greedy = voter.is_direct and not voter.temperature
    return replace(voter, temperature=DEFAULT_TEMPERATURE) if greedy else voter


def voters_of(teams: Mapping[str, Team]) -> list[tuple[Team, list[str]]]:
    """Each distinct untrained agent in these teams, with the names of the teams that use it."""
    voters: list[tuple[Team, list[str]]] = []
    for name, team in teams.items():
        for voter in _agents_of(team):
            members = next((members for other, members in voters if other == voter), None)
            if members is None:
                voters.append((voter, [name]))
            elif name not in members:
                members.append(name)
    return voters


def _agents_of(team: Team) -> Iterator[Team]:
    team = replace(team, prompts=shared_prompts(team.prompts))
    # `single` with several models is how models are compared with each other.
    models = team.models if team.method == "single" else seated_models(team)
    yield from (team.alone(model) for model in models if model in team.language_models)
    if team.target:
        yield from _agents_of(team.target)
