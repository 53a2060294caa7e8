"""Each job twice: plain, which also works inside a notebook, and async."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Unpack

from moot.api.data import Data, as_source
from moot.api.options import Options
from moot.api.results import Run, load
from moot.common.errors import BadInput
from moot.study.asking import Asking
from moot.study.comparing import prepare_run
from moot.study.probe import prepare_probe
from moot.study.runner import Watcher
from moot.study.settings import Settings, gather_settings
from moot.study.study import Study
from moot.study.training import prepare_training
from moot.study.tuning import prepare_tuning
from moot.teams import Transcript

Prepare = Callable[[Settings], Study]

_TRAINING = {"validation", "stages", "stage_size", "patience", "goal", "check", "check_column"}
_TUNING = {"target", "max_tokens_per_question", "max_cost_per_question"}


def ask(question: str, *, choices: Sequence[str] = (), **options: Unpack[Options]) -> Transcript:
    """Put one question to one team."""
    return _asking(question, choices, options).answer()


def run(data: Data, **options: Unpack[Options]) -> Run:
    """Put every question in `data`, or in the study file that it names, to every team."""
    return _conduct(prepare_run, data, options)


def tune(data: Data, **options: Unpack[Options]) -> Run:
    """Search for the best team. The run's `team_file` holds it, and `summary.best` names it."""
    return _conduct(prepare_tuning, data, options)


def train(data: Data | None = None, **options: Unpack[Options]) -> Run:
    """Train a network on `data`, or as a preset says. The run's `team_file` holds it."""
    return _conduct(prepare_training, data, options)


def probe(data: Data, **options: Unpack[Options]) -> Run:
    """Measure how readily a model gives way to scripted peers."""
    return _conduct(prepare_probe, data, options)


async def ask_async(
    question: str, *, choices: Sequence[str] = (), **options: Unpack[Options]
) -> Transcript:
    asking = await asyncio.to_thread(_asking, question, choices, options)
    return await asking.answer_async()


async def run_async(data: Data, **options: Unpack[Options]) -> Run:
    return await _conduct_async(prepare_run, data, options)


async def tune_async(data: Data, **options: Unpack[Options]) -> Run:
    return await _conduct_async(prepare_tuning, data, options)


async def train_async(data: Data | None = None, **options: Unpack[Options]) -> Run:
    return await _conduct_async(prepare_training, data, options)


async def probe_async(data: Data, **options: Unpack[Options]) -> Run:
    return await _conduct_async(prepare_probe, data, options)


def _asking(question: str, choices: Sequence[str], options: Options) -> Asking:
    _refuse(options, _TRAINING | _TUNING | {"test", "out", "limit", "trials", "preset", "judge"})
    return Asking(question, choices, gather_settings(options))


def _refuse(options: Options, foreign: set[str]) -> None:
    if misplaced := sorted(foreign & options.keys()):
        raise BadInput(f"The option {misplaced[0]} belongs to another of moot's jobs.")


def _prepared(prepare: Prepare, data: Data | None, options: Options) -> Study:
    others: dict[Prepare, set[str]] = {prepare_tuning: _TRAINING, prepare_training: _TUNING}
    _refuse(options, others.get(prepare, _TRAINING | _TUNING | {"test"}))
    sources = {"data": as_source(data), "test": as_source(options.get("test"))}
    return prepare(gather_settings({**options, **sources}))


def _conduct(prepare: Prepare, data: Data | None, options: Options) -> Run:
    study = _prepared(prepare, data, options)
    study.carry_out(Watcher())
    return load(study.plan.out)


async def _conduct_async(prepare: Prepare, data: Data | None, options: Options) -> Run:
    study = await asyncio.to_thread(_prepared, prepare, data, options)
    await study.carry_out_async(Watcher())
    return await asyncio.to_thread(load, study.plan.out)
