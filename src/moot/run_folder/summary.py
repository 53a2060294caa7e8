"""From a run's folder to its summary."""

from collections.abc import Sequence

from msgspec.structs import replace

from moot.analysis import Evidence, Summary, Training, summarise
from moot.analysis.probe import probe_of
from moot.analysis.race import Tuning
from moot.analysis.verdict import Verdict
from moot.run_folder.folder import RunFolder
from moot.run_folder.manifest import check_columns


def summary_of(folder: RunFolder, margin: float | None = None, by: Sequence[str] = ()) -> Summary:
    """The margin and the columns are those of the last start, unless they are given."""
    manifest = folder.manifest
    tuning, training = folder.document("tuning", Tuning), folder.document("training", Training)
    # Until a search or a training has its result, any stored teams are an earlier one's.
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
    # A probe's conditions are stored as teams, but there is no choosing among them.
    if manifest.job == "probe" or (manifest.job != "run" and not summary.verdict.recommend):
        summary = replace(summary, verdict=Verdict(text=""))
    if manifest.job == "probe":
        return replace(summary, probe=probe_of(evidence.transcripts))
    return replace(summary, tuning=tuning, best=tuning.best if tuning else None, training=training)
