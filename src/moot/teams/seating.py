"""Which of a team's models get a seat, since a team may be given more than it can call."""

from collections.abc import Sequence

from moot.teams.members import is_predictor
from moot.teams.team import Team


def seated_models(team: Team) -> tuple[str, ...]:
    """The models that the team's own method can call, in the team's order."""
    models, agents = team.models, team.options.get("agents", 0)
    if len(models) == 1:
        return models
    match team.method:
        case "single" | "refine":
            seated = models[:1]
        case "vote" | "reconcile" | "dylan":
            seated = models[:agents]
        case "society":
            seated = models[: len(team.options["traits"])]
        case "escalate":
            seated = models[: agents if team.target else 2 * agents + 1]
        case "judge":
            seated = (*models[:2], models[-1])
        case "moa" | "council":
            seated = (*models[:agents], models[-1])
        case "network":
            widths = [int(width) for width in team.options["layers"].split("-")]
            seated = tuple(models[number] for number in network_seats(models, widths))
        case _:
            seated = models
    return tuple(model for model in models if model in seated)


def network_seats(models: Sequence[str], widths: Sequence[int]) -> list[int]:
    """The number of each agent's model, from the first employee up to the leader.

    The layers take the language models in turn. With more models than layers, the last one leads
    and the other agents take the rest in turn. Predictors are the last employees.
    """
    language = [number for number, model in enumerate(models) if not is_predictor(model)]
    depths = [depth for depth, width in enumerate(widths) for _ in range(width)]
    if not language:
        return [depth % len(models) for depth in depths]
    predictors = [models.index(model) for model in dict.fromkeys(filter(is_predictor, models))]
    predictors = predictors[: widths[0]]
    depths = depths[len(predictors) :]
    if len(language) > len(widths) > 1:
        *others, leader = language
        seats = [*(others[seat % len(others)] for seat in range(len(depths) - 1)), leader]
    else:
        seats = [language[depth % len(language)] for depth in depths]
    employees = widths[0] - len(predictors)
    return [*seats[:employees], *predictors, *seats[employees:]]
