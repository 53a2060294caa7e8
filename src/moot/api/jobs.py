"""The jobs as Python functions. Each has a plain form, which works in a notebook, and an async one.

Their keyword arguments are the fields of `moot.settings.Settings`.
"""

import asyncio
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import msgspec

from moot.api.results import Run, load
from moot.common.errors import BadInput
from moot.common.files import replacing
from moot.common.hashing import digest
from moot.jobs import STUDIES, prepare_ask
from moot.questions import as_text
from moot.report.destination import check_destination, refuse_review_file
from moot.report.ending import leave_page
from moot.report.gates import require_accuracy
from moot.report.labelled import finish_labelling
from moot.report.review import BLANK_CELLS, Sheet
from moot.run_folder import read_folder
from moot.run_folder.stamps import own_names
from moot.study.folders import RUNS_FOLDER
from moot.study.job import Job
from moot.study.rehearsal import refuse_paying_again
from moot.study.runner import Progress
from moot.study.settings import gather_settings
from moot.teams import Transcript

log = logging.getLogger("moot")


@runtime_checkable
class Frame(Protocol):
    def to_json(self, *arguments: Any, **options: Any) -> Any: ...


Data = str | Path | Frame | Iterable[Mapping[str, Any]]


def ask(question: str, *, choices: Sequence[str] = (), **options: Any) -> Transcript:
    """Put one question to one team."""
    transcript = prepare_ask(gather_settings(options, "ask"), question, choices).run(Progress())
    assert transcript
    return transcript


def run(data: Data, **options: Any) -> Run:
    """Put every question in `data`, or in the study file that it names, to every team."""
    return _run_study("run", data, options)


def tune(data: Data, **options: Any) -> Run:
    """Search for the best team. The run's `team_file` holds it, and `summary.best` names it."""
    return _run_study("tune", data, options)


def train(data: Data | None = None, **options: Any) -> Run:
    """Train a team on `data`, or as a preset says. The run's `team_file` holds it."""
    return _run_study("train", data, options)


def probe(data: Data, **options: Any) -> Run:
    """Measure how readily a model gives way to scripted peers."""
    return _run_study("probe", data, options)


def label(data: Data, **options: Any) -> Any:
    """Fill in the rows that have no known answer, and mark those to review.

    A pandas data frame comes back as a copy with moot's columns added, and with the run's folder
    in `attrs["moot_run"]`. Any other data gives the `Run`. `to` also writes the sheet to a file.
    """
    job = _prepare("label", data, options)
    job.run(Progress())
    return _labelled(data, job)


async def label_async(data: Data, **options: Any) -> Any:
    job = await asyncio.to_thread(_prepare, "label", data, options)
    await job.run_async(Progress())
    return await asyncio.to_thread(_labelled, data, job)


def _labelled(data: Any, job: Job[None]) -> Any:
    to = job.plan.settings.to
    finish_labelling(job.out, Path(to).expanduser() if to else None)
    run = _ended(job)
    if not (isinstance(data, Frame) and hasattr(data, "assign")):
        return run
    with read_folder(job.out) as folder:
        sheet = Sheet(folder)
        _, kept = sheet.table()
        # The sheet leaves out blank rows, which the frame still has.
        cells = msgspec.json.decode(data.to_json(orient="values", date_format="iso"))
        rows = [next(kept) if any(map(as_text, its)) else BLANK_CELLS for its in cells]
    frame: Any = data
    frame = frame.rename(columns=own_names(job.plan.dataset))
    frame = frame.assign(**{column: [row.get(column) for row in rows] for column in sheet.added})
    frame.attrs["moot_run"] = str(run.path)
    log.info("%s", run.summary.stopped or run.summary.verdict.text)
    return frame


async def ask_async(question: str, *, choices: Sequence[str] = (), **options: Any) -> Transcript:
    job = await asyncio.to_thread(prepare_ask, gather_settings(options, "ask"), question, choices)
    transcript = await job.run_async(Progress())
    assert transcript
    return transcript


async def run_async(data: Data, **options: Any) -> Run:
    return await _run_study_async("run", data, options)


async def tune_async(data: Data, **options: Any) -> Run:
    return await _run_study_async("tune", data, options)


async def train_async(data: Data | None = None, **options: Any) -> Run:
    return await _run_study_async("train", data, options)


async def probe_async(data: Data, **options: Any) -> Run:
    return await _run_study_async("probe", data, options)


def _run_study(name: str, data: Data | None, given: dict[str, Any]) -> Run:
    job = _prepare(name, data, given)
    job.run(Progress())
    return _ended(job)


async def _run_study_async(name: str, data: Data | None, given: dict[str, Any]) -> Run:
    job = await asyncio.to_thread(_prepare, name, data, given)
    await job.run_async(Progress())
    return await asyncio.to_thread(_ended, job)


def _ended(job: Job[None]) -> Run:
    run = load(job.out)
    leave_page(job.plan.settings, job.out, run.summary)
    if job.plan.manifest.job == "run":
        require_accuracy(run.summary, job.plan.teams, job.plan.settings.min_accuracy)
    return run


def _prepare(name: str, data: Data | None, given: dict[str, Any]) -> Job[None]:
    sources = {"data": _as_source(data), "test": _as_source(given.get("test"))}
    settings = gather_settings(given | sources, name)
    if settings.to:
        check_destination(Path(settings.to).expanduser(), settings.data)
        refuse_review_file(Path(settings.to).expanduser())
    job = STUDIES[name](settings)
    refuse_paying_again(job)
    return job


def _as_source(data: Data | None) -> str | Path | None:
    """Save rows in memory to a file named by their hash, so that a second call resumes."""
    if data is None or isinstance(data, str | Path):
        return data
    if isinstance(data, Frame):
        text = data.to_json(orient="records", lines=True, date_format="iso", double_precision=15)
        content = text.encode()
    else:
        rows = list(data)
        if not all(isinstance(row, Mapping) for row in rows):
            raise BadInput('Each row must be a dict, such as {"question": "What is 2 + 2?"}.')
        content = msgspec.json.Encoder(enc_hook=str).encode_lines([dict(row) for row in rows])
    path = RUNS_FOLDER / f"rows-{digest(content).hex()[:10]}.jsonl"
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path
