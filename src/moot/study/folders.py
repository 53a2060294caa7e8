"""Which folder a job uses: the one that is named, or one named after its data and settings."""

import re
from pathlib import Path

from msgspec.structs import replace

from moot.common.errors import BadInput
from moot.common.hashing import digest
from moot.questions import Dataset
from moot.run_folder import stored_manifest
from moot.settings import JobName, Settings
from moot.study.going_on import earlier_labelling
from moot.study.models import definitions_of
from moot.study.teams import TeamBuilder
from moot.teams import Team
from moot.teams.team import DEFAULTS_VERSION

RUNS_FOLDER = Path("moot-runs")


def find_folder(job: JobName, settings: Settings, dataset: Dataset) -> tuple[Path, int]:
    """The job's folder, and the version of moot's defaults that the run there began with."""
    for defaults in range(1, DEFAULTS_VERSION + 1):
        base = TeamBuilder(settings, defaults).base.with_form(dataset.form)
        out = Path(settings.out).expanduser()
        out = out if settings.out else _default_folder(job, settings, dataset, base)
        if manifest := stored_manifest(out):
            return out, manifest.defaults
    searches = job == "label" and not settings.out
    if searches and (earlier := earlier_labelling(RUNS_FOLDER, _name_of(dataset), dataset)):
        manifest = stored_manifest(earlier)
        return earlier, manifest.defaults if manifest else DEFAULTS_VERSION
    named = settings.kind or settings.labels or settings.descriptions or settings.schema
    if not (settings.out or named):
        _check_read_as_before(job, settings, dataset)
    return out, DEFAULTS_VERSION


def _check_read_as_before(job: JobName, settings: Settings, dataset: Dataset) -> None:
    """Refuse to pay anew for a file whose answers release 0.1.0 took for text."""
    base = TeamBuilder(settings, 1).base.with_form(replace(dataset.form, kind="text", labels=()))
    old = _default_folder(job, settings, dataset, base)
    if (manifest := stored_manifest(old)) and manifest.defaults == 1:
        raise BadInput(
            f"{old} holds a run of moot 0.1.0 that read this file's answers as text, and they "
            f"are now read as {dataset.form.kind} answers. Add --kind text to resume that run, or "
            f"--kind {dataset.form.kind} to start another, which pays for its calls."
        )


def _name_of(dataset: Dataset) -> str:
    return re.sub(r"[^\w-]+", "-", Path(dataset.source).stem)


def _default_folder(job: JobName, settings: Settings, dataset: Dataset, base: Team) -> Path:
    """A folder named after the data and the settings, so that the same command resumes."""
    source = Path(dataset.source)
    place = str(source.resolve()) if source.exists() else dataset.source
    name = _name_of(dataset)
    # Spelled out, so that a setting added in a later release renames no folder.
    form = base.form
    sampling = (base.models, base.temperature, base.max_tokens, base.follow_up)
    wording = (form.kind, form.labels, form.instruction, form.template, base.personas, base.prompts)
    named, compared = definitions_of(base.named_models or {}), settings.named_instructions()
    later = [base.thinking, named, base.reply, form.schema, form.descriptions]
    later.append(compared if len(compared) > 1 else {})
    key = digest(place, settings.seed, sampling, wording, *filter(None, later)).hex()[:6]
    return RUNS_FOLDER / (f"{name}-{key}" if job == "run" else f"{job}-{name}-{key}")
