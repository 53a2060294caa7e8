"""Whether a folder holds all that its job set out to do."""

from typing import NamedTuple

from moot.run_folder.corrections import corrections_of
from moot.run_folder.folder import RunFolder


class Gaps(NamedTuple):
    transcripts: int
    """How many are missing or failed."""
    stopped: str
    """Why a spending cap ended the last start, if one did."""
    under_way: bool
    """Whether the last start was interrupted, or is still going on."""


def gaps_of(run: RunFolder) -> Gaps:
    # A folder of an earlier release has no mark, but some jobs store a result only at their end.
    result = {"tune": "tuning", "train": "training", "label": "labelling"}.get(run.manifest.job)
    no_result = bool(result) and run.journal.document(result or "") in (None, "null")
    under_way = no_result or bool(run.document("under_way", bool))
    return Gaps(_lacking(run), run.manifest.stopped, under_way)


def _lacking(run: RunFolder) -> int:
    manifest, questions = run.manifest, run.questions()
    if manifest.job in ("train", "tune", "serve"):
        return len(run.journal.finished(failed=True))  # These choose their work as they go.
    finished = run.journal.finished()
    if manifest.job == "label":
        done = {name for _, name, _ in finished} | corrections_of(run).answers(questions).keys()
        return sum(not question.answers and question.id not in done for question in questions)
    graded = sum(question.graded for question in questions)
    due = (graded if name in manifest.baselines else len(questions) for name in manifest.teams)
    return max(0, sum(due) * manifest.trials - len(finished))
