"""Read two run folders, choose the teams to pair, and compare them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import isfinite
from pathlib import Path

from moot.analysis import Tuning
from moot.analysis.comparison import Caveat, Comparison, Side, compare_runs
from moot.analysis.names import readable_names
from moot.common.errors import BadInput, MootError, located, unknown
from moot.run_folder.completeness import gaps_of, has_result
from moot.run_folder.folder import RunFolder, read_folder

_UNDER_WAY = "Its last start was interrupted, or is still going on."


def compare_folders(
    old_path: Path,
    new_path: Path,
    *,
    team: str | None = None,
    old_team: str | None = None,
    new_team: str | None = None,
    fail_if_worse: float | None = None,
) -> Comparison:
    """Compare two runs. `team` names the team in both, and the next two name it in one."""
    if fail_if_worse is not None and not (isfinite(fail_if_worse) and fail_if_worse >= 0):
        raise BadInput(f"--fail-if-worse takes the points that may be lost, not {fail_if_worse:g}.")
    if team and (old_team or new_team):
        raise BadInput("Give either --team, or --old-team and --new-team.")
    with read_folder(old_path) as old, read_folder(new_path) as new:
        before, after = _candidates(old, old_team or team), _candidates(new, new_team or team)
        pairs = [(name, name) for name in before if name in after]
        if len(before) == len(after) == 1:
            pairs = [(before[0], after[0])]
        if not pairs:
            raise BadInput(
                f"The runs have no team of the same name: {old_path} has {_listed(before)}, and "
                f"{new_path} has {_listed(after)}. Pick a pair with --old-team and --new-team."
            )
        olds, news = zip(*pairs, strict=True)
        caveats = [] if old_team or new_team else list(_unpaired(before, olds, after, news))
        if old_path.resolve() == new_path.resolve() and olds == news:
            caveats.append(Caveat("The old run and the new one are the same folder."))
        # Named together, so that two teams that differ never look alike.
        called = readable_names([*olds, *news], old.manifest.teams | new.manifest.teams)
        sides = _side(old, olds, called), _side(new, news, called)
        return compare_runs(*sides, pairs, fail_if_worse, caveats)


def _candidates(folder: RunFolder, named: str | None) -> list[str]:
    """The team that was named, or else the job's result, or else all but the baselines."""
    manifest = folder.manifest
    if manifest.job in ("probe", "serve"):
        raise BadInput(
            f"{folder.path} is a folder of moot {manifest.job}; compare takes those of run, tune, "
            "train and label."
        )
    if not (manifest.teams and has_result(folder)):
        raise MootError(
            f"The run in {folder.path} is incomplete: moot {manifest.job} has no result yet. "
            f"{manifest.stopped or 'The same command resumes it.'}"
        )
    if named and named not in manifest.teams:
        with located(folder.path):
            raise unknown("team", named, manifest.teams)
    tuning = folder.document("tuning", Tuning)
    if chosen := named or (tuning and tuning.best):
        return [chosen]
    return [name for name in manifest.teams if name not in manifest.baselines]


def _unpaired(
    before: Sequence[str], olds: Collection[str], after: Sequence[str], news: Collection[str]
) -> Iterator[Caveat]:
    if gone := [name for name in before if name not in olds]:
        text = f"Only the old run has {_listed(gone)}; --team compares one team alone."
        yield Caveat(text, "not_comparable")
    if added := [name for name in after if name not in news]:
        yield Caveat(f"Only the new run has {_listed(added)}.")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))


def _side(folder: RunFolder, names: Sequence[str], called: Mapping[str, str]) -> Side:
    manifest, transcripts = folder.manifest, folder.by_team(names)
    questions = [question for question in folder.questions() if question.graded]
    teams = {name: manifest.teams[name] for name in names}
    if manifest.job == "label":
        # Its other known rows chose and taught the team. These have at most calibrated it.
        teams = {}
        checked = {transcript.id for its in transcripts.values() for transcript in its}
        questions = [question for question in questions if question.id in checked]
    if not questions:
        raise BadInput(
            f"{folder.path} has no graded question; a comparison needs known answers, a rubric "
            "or a scorer."
        )
    gaps = gaps_of(folder)
    return Side(
        name=str(folder.path),
        questions=questions,
        learned={name: team.seen(questions) for name, team in teams.items()},
        transcripts=transcripts,
        trials=manifest.trials,
        scored_by=_scored_by(folder),
        stopped=gaps.stopped or (_UNDER_WAY if gaps.under_way else ""),
        names=called,
        row_numbers=folder.dataset.row_numbers,
    )


def _scored_by(folder: RunFolder) -> str:
    manifest = folder.manifest
    judge = f" with the judge {manifest.judge}" if manifest.judge else ""
    if manifest.rubric:
        return f"the rubric {manifest.rubric!r}{judge}"
    if manifest.scorer:
        return f"the scorer {manifest.scorer}"
    return f"known answers of the kind {folder.dataset.form.kind}{judge}"
