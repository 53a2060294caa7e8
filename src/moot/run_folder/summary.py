"""Read a run's folder and compute its summary."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from moot.analysis import Evidence, Summary, Training, Tuning, Verdict, probe_of, summarise
from moot.analysis.judge import JudgeAgreement
from moot.analysis.labelling import Labelling, outcome
from moot.analysis.training import what_helped, with_results
from moot.common.text import counted
from moot.run_folder.folder import RunFolder
from moot.run_folder.manifest import check_columns


def summary_of(folder: RunFolder, margin: float | None = None, by: Sequence[str] = ()) -> Summary:
    """Summarise a run. `margin` and `by` default to those that it was last started with."""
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
    )
    columns = check_columns(by, folder.dataset) or manifest.by
    summary = summarise(evidence, manifest.margin if margin is None else margin, columns)
    summary = replace(summary, judge_agreement=folder.document("judge_agreement", JudgeAgreement))
    # A probe's conditions are stored as teams, but there is no choosing among them.
    if manifest.job == "probe" or (manifest.job != "run" and not summary.verdict.recommend):
        summary = replace(summary, verdict=Verdict(text=""))
    if labelling := folder.document("labelling", Labelling):
        text = "\n".join(outcome(labelling, summary.spend))
        verdict = Verdict(recommend=labelling.team, text=text)
        return replace(summary, verdict=verdict, labelling=labelling)
    if manifest.job == "probe":
        return replace(summary, probe=probe_of(evidence.transcripts))
    if training and teams:
        training = with_results(training, evidence.transcripts)
        text = " ".join([summary.verdict.text, *what_helped(training)])
        summary = replace(summary, verdict=replace(summary.verdict, text=text))
    if tuning:
        tuning = replace(tuning, text=" ".join(_outcome(tuning, summary)))
    return replace(summary, tuning=tuning, best=tuning.best if tuning else None, training=training)


def _outcome(tuning: Tuning, summary: Summary) -> Iterator[str]:
    """Yield the sentences that say which team a search chose, once it has been confirmed."""
    best = next((team for team in summary.teams if team.team == tuning.best), None)
    if best is None or best.accuracy is None or best.ci is None:
        return
    aim, (low, high) = tuning.aim, best.ci
    if best.team != tuning.winner:
        yield (
            f"{tuning.winner} won the race, but on new questions a baseline is the better choice. "
            "It was chosen on those questions, so its score there may be a little high."
        )
    yield (
        f"The team file holds {best.team}: {best.accuracy:.1%} right ({low:.0%} to {high:.0%}) on "
        f"{counted(best.n, 'question')} that the search never saw."
    )
    if not aim.accepts(best.accuracy, best.spend(aim.unit)):
        yield f"On those it misses the aim, which was {aim}."
    elif aim.target is not None and low < aim.target:
        yield "Its true accuracy may still be below the target."
