"""Votes on an answer that has parts: label by label, or field by field."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from moot.answers import Composite
from moot.teams.transcript import Decision, Turn


def vote_by_part(
    kind: Composite, turns: Sequence[Turn], weights: Mapping[int, float] | None
) -> Decision | None:
    """Give each part its most frequent value. Of tied values, that of the earlier turn wins.

    None if no turn has an answer, or if the winning values make no valid answer together.
    """
    voters = [(turn, turn.answer) for turn in turns if turn.answer is not None]
    if not voters:
        return None
    keys = [kind.keys(answer) for _, answer in voters]
    values = [kind.parts(answer) for _, answer in voters]
    votes = [1.0 if weights is None else weights.get(turn.seat, 0) for turn, _ in voters]
    chosen, fewest, tied = {}, len(voters), False
    for name in keys[0]:
        groups: dict[object, list[int]] = defaultdict(list)
        for place, voter_keys in enumerate(keys):
            groups[voter_keys[name]].append(place)
        totals = [round(sum(votes[place] for place in group), 9) for group in groups.values()]
        winners = list(groups.values())[totals.index(max(totals))]
        chosen[name] = values[winners[0]][name]
        fewest, tied = min(fewest, len(winners)), tied or totals.count(max(totals)) > 1
    if (answer := kind.from_parts(chosen)) is None:
        return None
    given = next((turn for turn, said in voters if kind.same(said, answer)), None)
    answer, reply = (given.answer, given.said) if given else (answer, answer)
    return Decision(answer, "tie" if tied else "ok", fewest / len(turns), reply)


def support_by_part(kind: Composite, answer: str, turns: Sequence[Turn]) -> dict[str, float]:
    """For each part, the share of the turns that give its value, each as far as it is sure."""
    wanted = kind.keys(answer)
    sureness: dict[str, list[float | None]] = {name: [] for name in wanted}
    for turn in turns:
        by_field = dict(turn.field_confidences)
        for name, key in kind.keys(turn.answer).items() if turn.answer is not None else ():
            if key == wanted[name]:
                sureness[name].append(by_field.get(name, turn.confidence))
    return {name: support(backers) / len(turns) for name, backers in sureness.items()}


def support(probabilities: Sequence[float | None]) -> float:
    """The sum of some backers' probabilities, or their number if none gave one.

    A backer with no probability is taken to be as sure as the others, and not certain.
    """
    stated = [probability for probability in probabilities if probability is not None]
    return sum(stated) * (len(probabilities) / len(stated)) if stated else len(probabilities)
