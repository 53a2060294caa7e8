"""The page that a job leaves in its folder. This module loads nothing heavy until it is used."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from threading import Lock

from moot.analysis import Summary
from moot.common.errors import MootError
from moot.common.hashing import digest
from moot.common.installation import installation_stamp
from moot.report.files import PAGE_FILE
from moot.report.summary import summary_of
from moot.run_folder import RunFolder, read_folder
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
    page = out / PAGE_FILE
    with _DRAWING, read_folder(out) as run:
        summary = summary or summary_of(run)
        last_line = _last_line(run, summary)
        if not (last_line and _ends_with(page, last_line)):
            from moot.report.publishing import open_report

            with open_report(run, summary) as report:
                report.write(out)
            with page.open("ab") as file:
                file.write(last_line)
    log.info("Report: %s", page)


def _last_line(run: RunFolder, summary: Summary) -> bytes:
    """A comment that changes with all that the page shows. Empty if a user's code has a part."""
    form = run.dataset.form
    if form.kind and not form.is_built_in:
        return b""
    stamp = digest(installation_stamp(), bytes(run.path.resolve()), run.journal.stamp(), summary)
    return f"<!-- {stamp.hex()} -->\n".encode()


def _ends_with(path: Path, ending: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        file.seek(-len(ending), os.SEEK_END)
        return file.read() == ending
    return False
