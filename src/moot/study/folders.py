"""Which folder a job uses: the one that is named, or one named after its data and settings."""

import os
import re
import shlex
from pathlib import Path

from msgspec.structs import replace

from moot.common.errors import BadInput
from moot.common.hashing import digest
from moot.questions import Dataset, Form
from moot.run_folder import Manifest, stored_manifest
from moot.settings import JobName, Settings
from moot.study.going_on import earlier_labelling
from moot.study.models import definitions_of
from moot.study.teams import TeamBuilder

RUNS_FOLDER = Path("moot-runs")


def find_folder(job: JobName, settings: Settings, dataset: Dataset) -> Path:
    """The folder that is named, or the one that the same command used before, or a new one."""
    if settings.out:
        return Path(settings.out).expanduser()
    usual = _default_folder(job, settings, dataset)
    if stored_manifest(usual):
        return usual
    paths = sorted(RUNS_FOLDER.glob(f"{_prefix(job, dataset)}-??????"))
    others = {path: manifest for path in paths if (manifest := stored_manifest(path))}
    for path, manifest in others.items():
        if path == _default_folder(job, with_defaults_of(manifest, settings), dataset):
            return path
    if job == "label" and (earlier := earlier_labelling(RUNS_FOLDER, _name_of(dataset), dataset)):
        return earlier
    if not (settings.kind or settings.labels or settings.descriptions or settings.schema):
        for path, manifest in others.items():
            if manifest.migrated:
                _check_read_as_before(settings, dataset, path, manifest)
    return usual


def with_defaults_of(manifest: Manifest | None, settings: Settings) -> Settings:
    """The settings, with a stored run's own defaults wherever the user has given no value."""
    if manifest is None:
        return settings
    if manifest.default_model and not (settings.models or os.environ.get("MOOT_MODEL")):
        settings = replace(settings, models=(manifest.default_model,))
    return replace(settings, max_tokens=settings.max_tokens or manifest.default_max_tokens)


def _check_read_as_before(
    settings: Settings, dataset: Dataset, path: Path, manifest: Manifest
) -> None:
    """Refuse to start anew if this command made the folder, and the file now reads otherwise."""
    old, new = manifest.base.form, dataset.form
    as_before = replace(dataset, form=replace(new, kind=old.kind, labels=old.labels))
    if path != _default_folder(manifest.job, with_defaults_of(manifest, settings), as_before):
        return
    change = "other labels" if old.kind == new.kind else f"{new.kind} answers, not {old.kind}"
    raise BadInput(
        f"{path} holds a run of an earlier moot on this file, which now has {change}. "
        f"Add {_flags_for(old)} to resume that run, or --kind {new.kind} to start another, "
        "which pays for its calls."
    )


def _flags_for(form: Form) -> str:
    labels = ["--labels", ",".join(form.labels)] if form.labels else []
    return shlex.join(["--kind", form.kind, *labels])


def _name_of(dataset: Dataset) -> str:
    return re.sub(r"[^\w-]+", "-", Path(dataset.source).stem)


def _prefix(job: JobName, dataset: Dataset) -> str:
    return _name_of(dataset) if job == "run" else f"{job}-{_name_of(dataset)}"


def _default_folder(job: JobName, settings: Settings, dataset: Dataset) -> Path:
    """A folder named after the data and the settings, so that the same command resumes."""
    source = Path(dataset.source)
    place = str(source.resolve()) if source.exists() else dataset.source
    base = TeamBuilder(settings).base.with_form(dataset.form)
    # Spelled out, so that a setting added in a later release renames no folder.
    form = base.form
    sampling = (base.models, base.temperature, base.max_tokens, base.follow_up)
    wording = (form.kind, form.labels, form.instruction, form.template, base.personas, base.prompts)
    named, compared = definitions_of(base.named_models or {}), settings.named_instructions()
    later = [base.thinking, named, base.reply, form.schema, form.descriptions]
    later.append(compared if len(compared) > 1 else {})
    key = digest(place, settings.seed, sampling, wording, *filter(None, later)).hex()[:6]
    return RUNS_FOLDER / f"{_prefix(job, dataset)}-{key}"
