"""Read a run's folder and compute its summary."""

from collections.abc import Sequence

from msgspec.structs import replace

from moot.analysis import Evidence, Summary, Training, Tuning, Verdict, probe_of, summarise
from moot.analysis.judge import JudgeAgreement
from moot.analysis.labelling import Labelling, outcome
from moot.analysis.outcome import with_search, with_spec
from moot.analysis.training import what_helped, with_results
from moot.questions import check_columns
from moot.run_folder.folder import RunFolder


def summary_of(folder: RunFolder, margin: float | None = None, by: Sequence[str] = ()) -> Summary:
    """Summarise a run. `margin` and `by` default to those that it was last started with."""
    manifest = folder.manifest
    tuning, training = folder.document("tuning", Tuning), folder.document("training", Training)
    # Until a search or a training has its result, any stored teams are from an earlier start.
    outdated = {"tune": not tuning, "train": not training or training.chosen is None}
    teams = {} if outdated.get(manifest.job) else manifest.teams
    labelling = folder.document("labelling", Labelling)
    tried = tuning.candidates if tuning else labelling.tried if labelling else ()
    evidence = Evidence(
        teams=teams,
        transcripts=folder.by_team() if teams else {},
        questions=folder.questions(),
        baselines=manifest.baselines,
        votes=manifest.votes,
        spend=folder.journal.ledger.spend(),
        stopped=manifest.stopped,
        form=folder.dataset.form,
        candidates=[candidate.team for candidate in tried],
        row_numbers=folder.dataset.row_numbers,
    )
    columns = check_columns(by, folder.dataset) or manifest.by
    summary = summarise(evidence, manifest.margin if margin is None else margin, columns)
    summary = replace(summary, judge_agreement=folder.document("judge_agreement", JudgeAgreement))
    # A probe's conditions are stored as teams, but there is no choosing among them.
    if manifest.job == "probe" or (manifest.job != "run" and not summary.verdict.recommend):
        summary = replace(summary, verdict=Verdict(text=""))
    if labelling:
        text = "\n".join(outcome(labelling, summary.spend, summary.names))
        verdict = Verdict(recommend=labelling.team, text=text)
        return replace(
            summary, verdict=verdict, labelling=labelling.with_rows(evidence.row_numbers)
        )
    if manifest.job == "probe":
        return replace(summary, probe=probe_of(evidence.transcripts))
    if training and teams:
        training = with_results(training, evidence.transcripts)
        text = " ".join([summary.verdict.text, *what_helped(training, summary.measure)])
        summary = replace(summary, verdict=replace(summary.verdict, text=text))
    summary = replace(summary, training=training)
    return with_search(summary, tuning) if tuning else with_spec(summary)
