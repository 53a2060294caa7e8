"""What each part of a fitted network added, on rows that did not fit it."""

from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from moot.analysis.accuracy import score_value
from moot.teams import Team, Transcript
from moot.teams.seating import layers_of_seats


class Layer(Struct, frozen=True):
    members: tuple[str, ...]
    asked: float
    """The share of the rows that reach it."""
    accuracy: float
    """That of the network if no row went further."""


class NetworkParts(Struct, frozen=True, kw_only=True):
    rows: int
    employees: dict[str, float]
    """Each one's accuracy alone; empty where answers are scored and not right or wrong."""
    layers: tuple[Layer, ...]
    left_out: tuple[str, ...]
    """The members that the fit dropped."""
    codebooks: dict[str, dict[str, str]] = {}
    """By agent, its entry for each label."""
    codebook_gain: float | None = None
    """The accuracy that `label` gained by them, on the rows that tried them."""


def network_parts(
    team: Team, given: Team, by_depth: Sequence[Sequence[Transcript]]
) -> NetworkParts | None:
    """`by_depth` has the answers of the network when it is cut off after each layer."""
    graded = [[answer for answer in answers if answer.score] for answers in by_depth]
    if not all(graded):
        return None
    seats, whole = layers_of_seats(team.options), graded[-1]
    layers = tuple(
        Layer(
            tuple(team.models[seat] for seat in seats[depth]),
            fmean(len(answer.rounds) > depth for answer in whole),
            fmean(map(score_value, answers)),
        )
        for depth, answers in enumerate(graded)
    )
    marked = [(answer.rounds[0], answer.right) for answer in whole if answer.right is not None]
    employees = {
        team.models[seat]: fmean(turns[seat].answer in right for turns, right in marked)
        for seat in (seats[0] if marked else ())
    }
    left_out = tuple(model for model in given.models if model not in team.models)
    codebooks = {agent: memory.codebook for agent, memory in team.memory.items() if memory.codebook}
    return NetworkParts(
        rows=len(whole), employees=employees, layers=layers, left_out=left_out, codebooks=codebooks
    )
