"""The plain votes that a team is measured against."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from moot.teams.registry import method_named
from moot.teams.team import Team


def vote_of(voter: Team, size: int) -> Team:
    options = method_named("vote").check({"agents": size})
    return voter if size == 1 else replace(voter, method="vote", options=options)


def voters_of(teams: Mapping[str, Team]) -> list[tuple[Team, list[str]]]:
    """Each distinct voter, with the teams whose model and settings it has. None is trained."""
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
    yield from map(team.alone, team.models)
    if team.target:
        yield from _agents_of(team.target)
