"""Read a run's folder and compute its figures."""

from collections.abc import Sequence

from msgspec.structs import replace

from moot.analysis import (
    CONTROL,
    OPPOSITIONS,
    Evidence,
    Summary,
    Training,
    Tuning,
    Verdict,
    probe_of,
    summarise,
)
from moot.analysis.judge import JudgeAgreement
from moot.analysis.labelling import Labelling
from moot.analysis.training import with_results
from moot.questions import check_columns
from moot.run_folder.folder import RunFolder


def statistics_of(
    folder: RunFolder, margin: float | None = None, by: Sequence[str] = ()
) -> Summary:
    """A run's summary, less the names and sentences that `report.summary_of` adds."""
    manifest = folder.manifest
    tuning, training = folder.document("tuning", Tuning), folder.document("training", Training)
    # Until a search or a training has its result, any stored teams are from an earlier start.
    outdated = {"tune": not tuning, "train": not training or training.chosen is None}
    teams = {} if outdated.get(manifest.job) else manifest.teams
    evidence = Evidence(
        teams=teams,
        transcripts=folder.by_team() if teams else {},
        questions=folder.questions(),
        baselines=manifest.baselines,
        votes=manifest.votes,
        spend=folder.journal.ledger.spend(),
        stopped=manifest.stopped,
        form=folder.dataset.form,
        row_numbers=folder.dataset.row_numbers,
    )
    columns = check_columns(by, folder.dataset) or manifest.by
    summary = summarise(evidence, manifest.margin if margin is None else margin, columns)
    summary = replace(summary, judge_agreement=folder.document("judge_agreement", JudgeAgreement))
    if labelling := folder.document("labelling", Labelling):
        labelling = labelling.with_rows(evidence.row_numbers)
        return replace(summary, verdict=Verdict(recommend=labelling.team), labelling=labelling)
    if teams.keys() >= {CONTROL, *OPPOSITIONS}:
        # A probe's conditions are stored as teams, but there is no choosing among them.
        return replace(summary, verdict=Verdict(), probe=probe_of(evidence.transcripts))
    if tuning:
        return _with_search(summary, tuning)
    if training and teams:
        training = with_results(training, evidence.transcripts)
    return replace(summary, training=training)


def _with_search(summary: Summary, tuning: Tuning) -> Summary:
    """Once a search has chosen a team for the user's aim, that one is recommended."""
    verdict = summary.verdict
    if any(team.team == tuning.best and team.n for team in summary.teams):
        verdict = replace(verdict, recommend=tuning.best)
    return replace(summary, verdict=verdict, tuning=tuning, best=tuning.best)
