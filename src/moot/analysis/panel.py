"""A transcript as the same agents answering round after round, and the votes that they cast."""

from collections import Counter
from collections.abc import Iterable, Sequence

from moot.teams import Ties, Transcript, Turn

Round = Sequence[Turn]


def panel_rounds(transcript: Transcript) -> list[Round]:
    """The rounds of answers, for as long as the agents that opened are the ones who give them.

    A network's next layer or a chair is somebody else, so it has changed no mind. Agents may
    leave, and those of a vote that asks a few at a time all belong to its opening round.
    """
    answers = (
        [turn for turn in turns if not turn.remark and turn.action != "merge"]
        for turns in transcript.rounds
    )
    rounds: list[Round] = []
    for turns in filter(None, answers):
        if not rounds or _seats(turns) <= _seats(rounds[-1]):
            rounds.append(turns)
        elif len(rounds) == 1 and _are_more_of(rounds[0], turns):
            rounds[0] = [*rounds[0], *turns]
        else:
            break
    return rounds


def most_frequent(turns: Iterable[Turn], at_least: int = 1) -> list[str]:
    """The answers with the most votes, if that is enough votes. Unread replies abstain."""
    votes = Counter(turn.answer for turn in turns if turn.answer is not None)
    most = max([at_least, *votes.values()])
    return [answer for answer, count in votes.items() if count == most]


def vote_score(turns: Round, right: Sequence[str], ties: Ties) -> float:
    """Whether a vote on this round would be right; for a drawn tie, the chance that it would."""
    leaders = most_frequent(turns, min(2, len(turns)) if ties == "wrong" else 1)
    if not leaders or (ties == "wrong" and len(leaders) > 1):
        return 0.0
    return sum(answer in right for answer in leaders) / len(leaders)


def _are_more_of(opening: Round, turns: Round) -> bool:
    alike = all(turn.role == opening[0].role and not turn.heard for turn in turns)
    return alike and _seats(turns).isdisjoint(_seats(opening))


def _seats(turns: Round) -> set[int]:
    return {turn.seat for turn in turns}
