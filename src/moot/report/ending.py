"""The page that a job leaves in its folder. This module loads nothing heavy until it is used."""

import logging
from pathlib import Path
from threading import Lock

from moot.analysis import Summary
from moot.common.errors import MootError
from moot.report.files import PAGE_FILE
from moot.report.summary import summary_of
from moot.run_folder import read_folder
from moot.settings import Settings

log = logging.getLogger("moot")

# Matplotlib's settings are global, and async jobs end in threads of their own.
_DRAWING = Lock()


def leave_page(settings: Settings, out: Path, summary: Summary | None = None) -> None:
    """Write the folder's page and say where, unless the settings turn it off."""
    if not settings.report:
        return
    try:
        _write_page(out, summary)
    # The job's results are stored, so no fault in showing them may fail it.
    except Exception as error:
        cause = error if isinstance(error, MootError) else f"{error!r}."
        log.warning(
            "The page was not written, and any %s there is older; moot report tries again. %s",
            PAGE_FILE,
            cause,
        )


def _write_page(out: Path, summary: Summary | None) -> None:
    from moot.report.publishing import open_report

    with _DRAWING, read_folder(out) as run, open_report(run, summary or summary_of(run)) as report:
        report.write(out)
    log.info("Report: %s", out / PAGE_FILE)
