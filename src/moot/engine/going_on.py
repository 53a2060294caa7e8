"""Whether a labelling may go on in its folder, with its corrections and cap, under new settings."""

import logging
import shlex
from collections.abc import Sequence
from pathlib import Path

from moot.common.errors import BadInput
from moot.common.text import brief, counted
from moot.questions import Dataset, Form
from moot.run_folder import Manifest, RunFolder, read_folder, stored_manifest
from moot.run_folder.corrections import corrections_of
from moot.settings import Settings

log = logging.getLogger("moot")

_FOUND_IN_THE_SHEET = {"kind", "labels"}


def check_going_on(settings: Settings, dataset: Dataset, manifest: Manifest, out: Path) -> None:
    """Refuse a change that would lose corrections, or that the user did not ask to pay for."""
    stored = stored_manifest(out, with_calls=False)
    if stored is None or stored.job != manifest.job:
        return
    if not (changed := stored.changed_settings(manifest)):
        return
    with read_folder(out) as folder:
        _check_corrections(folder, dataset)
        if not (paid := folder.journal.ledger.calls()):
            return
        if not _is_asked_for(changed, settings):
            raise _not_asked_for(changed, folder, dataset.form)
    log.info(
        "Going on in %s with other settings (%s). Its corrections stay, and its %s count toward "
        "any cap. The calls that the change alters are made again.",
        out,
        ", ".join(changed),
        counted(paid, "call"),
    )


def _check_corrections(folder: RunFolder, dataset: Dataset) -> None:
    corrections, form = corrections_of(folder).as_of(dataset), dataset.form
    kept = corrections.answers(dataset.questions)
    before = folder.dataset
    if form.template != before.form.template and corrections.answers(before.questions) and not kept:
        raise BadInput(
            f"The corrections in {folder.path} are of the rows as another template words them "
            f"({before.form.template!r}); keep that template, or start anew with another --out."
        )
    for question in (question for question in dataset.questions if question.id in kept):
        if form.kind_for(question).known(kept[question.id]) is None:
            raise BadInput(
                f"A correction in {folder.path} is {brief(kept[question.id])!r}, which is no "
                "longer an allowed answer; keep it among --labels until those rows are corrected "
                "again with moot review, or start anew with another --out."
            )


def _is_asked_for(changed: Sequence[str], settings: Settings) -> bool:
    """Whether the user typed a change. Naming the folder accepts any but one in the sheet."""
    given = {"instruction" if name == "instruction_files" else name for name in settings.given}
    if given & {*changed}:
        return True
    return bool(settings.out) and not {*changed} <= _FOUND_IN_THE_SHEET


def _not_asked_for(changed: Sequence[str], folder: RunFolder, form: Form) -> BadInput:
    old = folder.manifest.base.form
    if not {*changed} <= _FOUND_IN_THE_SHEET:
        fact = f"The labelling in {folder.path} has other settings ({', '.join(changed)})"
        way = f"Give those that it had, or add {shlex.join(['--out', str(folder.path)])}"
    elif old.kind != form.kind:
        fact = f"The answers were of the kind {old.kind} in {folder.path}, and are now {form.kind}"
        way = f"Add --kind {old.kind} to keep the first, or --kind {form.kind}"
    else:
        added = [f"{label!r} is new" for label in form.labels if label not in old.labels]
        gone = [f"{label!r} is gone" for label in old.labels if label not in form.labels]
        change = brief(", ".join(added + gone), 200) or "their order differs"
        fact = f"The labels are not those of the labelling in {folder.path} ({change})"
        way = f"If that is meant, add {shlex.join(['--labels', ','.join(form.labels)])}"
        if any("," in label for label in form.labels):
            way = "If that is meant, list them as labels in a study file"
    calls = counted(folder.journal.ledger.calls(), "call")
    return BadInput(
        f"{fact}, so its {calls} may have to be paid for again. {way} to go on there, with the "
        "corrections and under the same cap."
    )
