"""Read two run folders, choose the teams to pair, and compare them."""

from collections.abc import Sequence
from itertools import chain
from math import isfinite
from pathlib import Path

from moot.analysis import Measure, Tuning
from moot.analysis.comparison import Caveat, Comparison, TeamPair, changes_of, gate_of, overlap_of
from moot.analysis.labelling import Labelling
from moot.common.errors import BadInput, MootError, located, unknown
from moot.report.sentences.caveats import (
    Side,
    different_questions,
    different_scoring,
    fitted_on,
    listed,
    too_few,
    unfinished,
    unpaired,
)
from moot.report.sentences.names import readable_names
from moot.run_folder import RunFolder, read_folder
from moot.run_folder.completeness import gaps_of, has_result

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
                f"The runs have no team of the same name: {old_path} has {listed(before)}, and "
                f"{new_path} has {listed(after)}. Pick a pair with --old-team and --new-team."
            )
        olds, news = zip(*pairs, strict=True)
        caveats: list[Caveat] = []
        if not (old_team or new_team):
            gone = [name for name in before if name not in olds]
            caveats += unpaired(gone, [name for name in after if name not in news])
        if old_path.resolve() == new_path.resolve() and olds == news:
            caveats.append(Caveat("The old run and the new one are the same folder."))
        # Named together, so that two teams that differ never look alike.
        names = readable_names([*olds, *news], old.manifest.teams | new.manifest.teams)
        return _compare(_side(old, olds), _side(new, news), names, caveats, fail_if_worse)


def _compare(
    old: Side, new: Side, names: dict[str, str], caveats: list[Caveat], fail_if_worse: float | None
) -> Comparison:
    """Compare each old team with the new one in its place, on the questions that both finished."""
    overlap = overlap_of(old.questions, new.questions)
    if not overlap.pairs:
        raise BadInput(
            f"{old.path} and {new.path} have different questions: they share none with the same "
            "known answer. Run both on the same data."
        )
    teams = zip(old.transcripts.values(), new.transcripts.values(), strict=True)
    pairs = [TeamPair(before, after, overlap.pairs) for before, after in teams]
    changes = changes_of(pairs, new.row_numbers)
    regraded = {question for pair in pairs for question in pair.regraded()}
    caveats = [
        *caveats,
        *unfinished(old, names),
        *unfinished(new, names),
        *different_questions(overlap),
        *different_scoring(old, new, len(regraded)),
        *fitted_on(old, [question.id for question, _ in overlap.pairs], names),
        *fitted_on(new, [question.id for _, question in overlap.pairs], names),
    ]
    if not changes and not any(caveat.blocks for caveat in caveats):
        caveats.append(Caveat("No question has a score in both runs.", "not_comparable"))
    measure = Measure.of(chain(*old.transcripts.values(), *new.transcripts.values()))
    gate = None
    if fail_if_worse is not None:
        caveats += too_few(changes)
        # A loss on another scale is no loss.
        on_one_scale = changes if old.scored_by == new.scored_by else ()
        gate = gate_of(on_one_scale, caveats, fail_if_worse, measure)
    return Comparison(
        old=str(old.path),
        new=str(new.path),
        measure=measure,
        teams=changes,
        caveats=tuple(caveats),
        fail_if_worse=fail_if_worse,
        gate=gate,
        names=names,
    )


def _candidates(folder: RunFolder, named: str | None) -> list[str]:
    """The team that was named, or else the job's result, or else all but the baselines."""
    manifest = folder.manifest
    if manifest.contents.conditions or manifest.contents.requests:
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


def _side(folder: RunFolder, names: Sequence[str]) -> Side:
    manifest, transcripts = folder.manifest, folder.by_team(names)
    questions = [question for question in folder.questions() if question.graded]
    teams = {name: manifest.teams[name] for name in names}
    if folder.document("labelling", Labelling):
        # Its other known rows chose and taught the team. These have at most calibrated it.
        teams = {}
        checked = {transcript.id for transcript in chain(*transcripts.values())}
        questions = [question for question in questions if question.id in checked]
    if not questions:
        raise BadInput(
            f"{folder.path} has no graded question; a comparison needs known answers, a rubric "
            "or a scorer."
        )
    gaps = gaps_of(folder)
    return Side(
        path=folder.path,
        questions=questions,
        learned={name: team.seen(questions) for name, team in teams.items()},
        transcripts={name: transcripts[name] for name in names},
        trials=manifest.trials,
        scored_by=_scored_by(folder),
        stopped=gaps.stopped or (_UNDER_WAY if gaps.under_way else ""),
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
