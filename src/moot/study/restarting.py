"""Squares a new start with what its folder already holds, so that results never mix."""

import logging

from msgspec.structs import replace

from moot.common.errors import BadInput, located
from moot.common.text import counted
from moot.questions import Dataset, Question
from moot.run_folder import RunFolder
from moot.run_folder.manifest import Manifest

log = logging.getLogger("moot")


def begin(folder: RunFolder, manifest: Manifest, dataset: Dataset) -> None:
    """Record this start, which must be a new run or an extension of the one here."""
    # With no call made, as after a mistyped model name, there is nothing to be mixed up with.
    if folder.journal.ledger.spend().calls == 0:
        folder.journal.drop_transcripts(folder.journal.answered())
    elif manifest.job == folder.manifest.job == "serve":
        # Requests are a log and not a comparison, so a team may be edited between starts.
        manifest = replace(manifest, teams=folder.manifest.teams | manifest.teams)
    else:
        with located(folder.path):
            manifest = folder.manifest.extended_by(manifest)
            _set_aside_outdated(folder, dataset)
        if manifest.judge != folder.manifest.judge:
            log.warning(
                "The judge has changed, so the old grades are left out; the teams named now "
                "are graded anew from their stored calls."
            )
            folder.journal.drop_transcripts(folder.journal.answered())
        present = {question.id for question in dataset.questions}
        manifest = replace(manifest, questions=tuple(q for q in manifest.questions if q in present))
    folder.put(manifest, dataset)


def _set_aside_outdated(folder: RunFolder, dataset: Dataset) -> None:
    old = {question.id: question for question in folder.dataset.questions}
    new = {question.id: question for question in dataset.questions}
    answered = folder.journal.answered()
    outdated = [q for q in answered if q not in new or _essence(new[q]) != _essence(old[q])]
    if not outdated:
        return
    if {q.text for q in old.values()}.isdisjoint(q.text for q in new.values()):
        raise BadInput(
            f"This run is on other questions ({folder.dataset.source}); use another --out."
        )
    log.warning(
        "%s changed or went missing since the last start (%s among them); their old results "
        "are left out, and calls that still apply are reused.",
        counted(len(outdated), "question"),
        min(outdated),
    )
    folder.journal.drop_transcripts(outdated)


def _essence(question: Question) -> Question:
    return replace(question, row={})
