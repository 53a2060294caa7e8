"""A labelling keeps its folder when its settings change: with it, its corrections and its cap."""

import logging
import re
import shlex
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.json import encode

from moot.common.errors import BadInput
from moot.common.text import brief, counted
from moot.questions import Dataset, Form
from moot.run_folder import JOURNAL_FILE, Manifest, RunFolder, read_folder
from moot.run_folder.corrections import corrections_of
from moot.settings import Settings

log = logging.getLogger("moot")

_FOUND_IN_THE_SHEET = {"kind", "labels"}


class _Earlier(NamedTuple):
    has_corrections: bool
    has_calls: bool
    last_written: float
    path: Path


def earlier_labelling(runs: Path, name: str, dataset: Dataset) -> Path | None:
    """Of the folders that label this sheet, the one with corrections, or else the latest."""
    earlier = []
    for path in runs.glob(f"label-{'rows' if _was_in_memory(dataset) else name}-*"):
        with suppress(BadInput), read_folder(path) as folder:
            if folder.manifest.job == "label" and _is_of_sheet(folder, dataset):
                written = (path / JOURNAL_FILE).stat().st_mtime
                corrections, calls = corrections_of(folder).by_id, folder.journal.ledger.calls()
                earlier.append(_Earlier(bool(corrections), bool(calls), written, path))
    if len(corrected := sorted(str(e.path) for e in earlier if e.has_corrections)) > 1:
        raise BadInput(
            f"{' and '.join(corrected)} each hold corrections of {dataset.source}, under other "
            "settings; name the one to go on in with --out."
        )
    return max(earlier).path if earlier else None


def check_going_on(settings: Settings, dataset: Dataset, manifest: Manifest, out: Path) -> None:
    """Refuse a change that would lose corrections, or that the user did not ask to pay for."""
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(read_folder(out))
        except BadInput:  # A first start. Any other fault shows when the job opens the folder.
            return
        if folder.manifest.job != "label":
            return
        changed, paid = folder.manifest.changed_settings(manifest), folder.journal.ledger.calls()
        if changed:
            _check_corrections(folder, dataset)
        if not (changed and paid):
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


def _is_of_sheet(folder: RunFolder, dataset: Dataset) -> bool:
    """Whether the folder is of this file and answer column, and some rows are still the same."""
    stored = folder.dataset
    if len({stored.answer_columns, dataset.answer_columns} - {()}) > 1:
        return False
    texts = {question.text for question in stored.questions if question.text}
    remaining = texts.intersection(question.text for question in dataset.questions)
    if _was_in_memory(stored) and _was_in_memory(dataset):
        return len(remaining) > len(texts) / 2
    if Path(stored.source).resolve() != Path(dataset.source).resolve():
        return False
    if remaining:
        return True
    # Another template or column makes other texts of the same rows.
    rows = {encode(question.row) for question in stored.questions if question.text}
    return any(encode(question.row) in rows for question in dataset.questions)


def _was_in_memory(dataset: Dataset) -> bool:
    """Whether the rows came from Python. Any edit of those gives their file another name."""
    return bool(re.fullmatch(r"rows-[0-9a-f]{10}\.jsonl", Path(dataset.source).name))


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
