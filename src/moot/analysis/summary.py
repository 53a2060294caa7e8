"""The one summary that the terminal, the JSON and the page render."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from moot.analysis.accuracy import scores
from moot.analysis.breakdown import column_values, useful_columns
from moot.analysis.learning import Training
from moot.analysis.paper import Paper, paper_of
from moot.analysis.probe import Probe
from moot.analysis.race import Tuning
from moot.analysis.spending import LARGEST_VOTE, unit_of
from moot.analysis.team_summary import TeamSummary, summarise_team
from moot.analysis.verdict import Entry, Unit, Verdict, decide
from moot.analysis.votes import VoteCurve, vote_curve
from moot.journal import Spend
from moot.questions import Question
from moot.teams import Team, Transcript


@dataclasses.dataclass(frozen=True, kw_only=True)
class Evidence:
    """All that a run holds, less its texts."""

    teams: Mapping[str, Team]
    transcripts: Mapping[str, Sequence[Transcript]]
    questions: Sequence[Question]
    baselines: Collection[str]
    votes: Mapping[str, tuple[str, ...]]
    spend: Spend
    stopped: str = ""

    def whole_questions(self) -> "Evidence":
        """Without the questions that a cap left some of the teams unable to finish."""
        cells = {n: {(t.id, t.trial) for t in its} for n, its in self.transcripts.items() if its}
        ungraded = {question.id for question in self.questions if not question.answers}
        whole = {
            cell
            for cell in set().union(*cells.values())
            if all(
                cell in its or (name in self.baselines and cell[0] in ungraded)
                for name, its in cells.items()
            )
        }
        kept = {
            name: [t for t in its if (t.id, t.trial) in whole]
            for name, its in self.transcripts.items()
        }
        return dataclasses.replace(self, transcripts=kept)


class Summary(Struct, frozen=True, kw_only=True):
    teams: tuple[TeamSummary, ...]
    verdict: Verdict
    spend: Spend
    unit: Unit
    """What spend is compared in."""
    vote_curves: tuple[VoteCurve, ...] = ()
    paper: Paper | None = None
    training: Training | None = None
    probe: Probe | None = None
    tuning: Tuning | None = None
    best: str | None = None
    """The team that `tune` chose."""
    stopped: str = ""
    """Why the run is unfinished, if a spending cap stopped it."""


def summarise(evidence: Evidence, margin: float, by: Sequence[str] = ()) -> Summary:
    """`margin` is in points of accuracy. With no columns named, those that group well are used."""
    if evidence.stopped:
        evidence = evidence.whole_questions()
    questions, transcripts = evidence.questions, evidence.transcripts
    columns = {name: column_values(questions, name) for name in by or useful_columns(questions)}
    teams = tuple(
        summarise_team(
            name,
            its,
            columns,
            baseline=name in evidence.baselines,
            votes=evidence.votes.get(name, ()),
        )
        for name, its in transcripts.items()
    )
    unit = unit_of(t for its in transcripts.values() for t in its if t.status != "failed")
    return Summary(
        teams=teams,
        verdict=decide(list(_entries(evidence, teams, unit)), margin=margin / 100, unit=unit),
        spend=evidence.spend,
        unit=unit,
        stopped=evidence.stopped,
        vote_curves=tuple(_vote_curves(evidence)),
        paper=paper_of(transcripts, evidence.teams),
    )


def _entries(evidence: Evidence, teams: Sequence[TeamSummary], unit: Unit) -> Iterator[Entry]:
    spend = {team.team: team.spend(unit) for team in teams}
    for team in teams:
        yield Entry(
            name=team.team,
            scores=scores(evidence.transcripts[team.team]),
            spend=spend[team.team],
            votes=team.votes,
            capped=any(
                _size(evidence.teams[vote]) == LARGEST_VOTE and spend[vote] < spend[team.team]
                for vote in team.votes
            ),
            baseline=team.baseline,
            failed=team.failed,
            plain=evidence.teams[team.team].is_plain_vote,
        )


def _size(vote: Team) -> int:
    return int(vote.options.get("agents", 1))


def _vote_curves(evidence: Evidence) -> Iterator[VoteCurve]:
    """One for each kind of voter, from its largest vote."""
    voters: list[Team] = []
    votes = [(name, team) for name, team in evidence.teams.items() if team.is_plain_vote]
    for name, team in sorted(votes, key=lambda vote: -_size(vote[1])):
        voter = replace(team, method="", options={})
        if voter not in voters and _size(team) > 1:
            voters.append(voter)
            if (curve := vote_curve(evidence.transcripts[name], name)).points:
                yield curve
