"""What a `label` job does after its calls, so that nothing a person typed is lost."""

import logging
from pathlib import Path

from moot.common.text import counted
from moot.report.review import Sheet
from moot.report.sheet_file import SheetFile
from moot.run_folder import lock_folder
from moot.run_folder.corrections import corrections_of
from moot.run_folder.typed import earlier_sheet

log = logging.getLogger("moot")


def finish_labelling(out: Path, to: Path | None) -> bool:
    """Keep the corrections that the job started from, and write its sheet. Says if it did."""
    with lock_folder(out) as folder:
        before = corrections_of(folder)
        corrections = before.as_of(folder.dataset)
        # Read again, as a person may have typed more while the job ran.
        if to and (typed := earlier_sheet(to, folder.dataset)):
            if new := corrections.lacking(typed.corrections):
                log.info("Kept %s from %s.", counted(len(new), "correction"), to)
            corrections = corrections.updated(typed.corrections)
        if corrections != before:
            folder.journal.put_documents(corrections=corrections)
        if not to:
            return False
        written = SheetFile(folder, *Sheet(folder).table()).write(to, to.suffix.lower()[1:])
    if not written:
        log.warning("%s is left as it was, since this unfinished run would make it worse.", to)
    return written
