"""The record of a training run, and the choice of its best stage."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from msgspec import Struct

from moot.analysis.accuracy import score_value
from moot.analysis.tuning import Aim
from moot.teams import Transcript, agent_name


class Scores(Struct, frozen=True):
    """The accuracy of a network and of each member, on `n` questions."""

    n: int
    network: float
    members: dict[str, float]


class Contest(Struct, frozen=True):
    """A judge's preferences between the trained network and another team, question by question."""

    wins: int
    ties: int
    losses: int

    @classmethod
    def of(cls, outcomes: Sequence[int]) -> "Contest":
        return cls(outcomes.count(1), outcomes.count(0), outcomes.count(-1))


class Stage(Struct, frozen=True, kw_only=True):
    stage: int
    examples: int
    training_tokens: int
    """Spent on learning, up to and including this stage."""
    validation: Scores | None = None
    test: Scores | None = None
    against_untrained: Contest | None = None


class Member(Struct, frozen=True, kw_only=True):
    """One model of a fitted team, as it did alone on the rows of the fit."""

    model: str
    seat: int | None
    """None if the fit left it out."""
    accuracy: float | None
    failed: int
    with_confidence: float
    """The share of its answers that came with one."""
    options: dict[str, float]
    """Its entry in each fitted option that is a list of numbers."""


class Fit(Struct, frozen=True, kw_only=True):
    rows: int
    accuracy: float | None
    """Cross-validated, on those rows."""
    calibrated: bool
    aim: Aim
    members: tuple[Member, ...]


class Training(Struct, frozen=True, kw_only=True):
    team: str
    stages: tuple[Stage, ...]
    chosen: int | None = None
    """None until training is over."""
    stopped_early: bool = False
    tokens: dict[str, int] = {}
    """By team, what training cost; the network's includes choosing its stage."""
    contests: dict[str, Contest] = {}
    """By rival, where a judge compares the answers."""
    checks: dict[str, float] = {}
    """By team, the share of answers that passed the study's own check."""
    fit: Fit | None = None


def scores_of(transcripts: Iterable[Transcript]) -> Scores | None:
    """Score a network and each of its members. Return None if nothing was graded."""
    graded = [t for t in transcripts if t.score]
    if not graded:
        return None
    members = defaultdict(list)
    for transcript in graded:
        if transcript.right is not None:
            for turn in transcript.turns():
                members[agent_name(turn.seat)].append(turn.answer in transcript.right)
    network = fmean(map(score_value, graded))
    return Scores(len(graded), network, {name: fmean(right) for name, right in members.items()})


def best_stage(stages: Sequence[Stage]) -> int:
    """Return the stage that did best on validation. A tie or no validation picks the later one."""
    return max(reversed(stages), key=_validated).stage


def stages_without_gain(stages: Sequence[Stage]) -> int:
    if stages[-1].validation is None:
        return 0
    return stages[-1].stage - max(stages, key=_validated).stage


def _validated(stage: Stage) -> float:
    return stage.validation.network if stage.validation else 0.0
