"""The jobs. Each `prepare_…` function checks its settings and returns a `Job`, calling nothing."""

from collections.abc import Callable

from moot.engine.job import Job
from moot.jobs.ask import prepare_ask
from moot.jobs.label import prepare_label
from moot.jobs.probe import prepare_probe
from moot.jobs.run import prepare_run
from moot.jobs.train import prepare_train
from moot.jobs.tune import prepare_tune
from moot.settings import Settings

__all__ = ["JOBS", "prepare_ask", "prepare_run"]

JOBS: dict[str, Callable[[Settings], Job[None]]] = {
    "run": prepare_run,
    "tune": prepare_tune,
    "train": prepare_train,
    "probe": prepare_probe,
    "label": prepare_label,
}
"""The jobs that work on a dataset and fill a run folder."""
