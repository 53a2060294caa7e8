"""The corrections that a labelling starts from."""

from contextlib import ExitStack
from pathlib import Path

from moot.common.errors import BadInput
from moot.common.text import counted
from moot.questions import Dataset
from moot.run_folder import read_folder
from moot.run_folder.corrections import Corrections, corrections_of
from moot.run_folder.typed import earlier_sheet


def stored_corrections(out: Path, to: str, dataset: Dataset) -> Corrections:
    """The folder's corrections, with those typed into the `--to` file since it was written."""
    corrections = _in_folder(out).as_of(dataset)
    if not to or not (typed := earlier_sheet(Path(to).expanduser(), dataset)):
        return corrections
    if problems := typed.problems:
        more = f" ({counted(len(problems), 'row')} in all)" if len(problems) > 1 else ""
        raise BadInput(
            f"{problems[min(problems)].removesuffix('.')}{more}. Mend or clear what was typed "
            "there, add a new label with --labels, or name a new file with --to."
        )
    return corrections.updated(typed.corrections)


def _in_folder(out: Path) -> Corrections:
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(read_folder(out))
        except BadInput:  # A first start. Any other fault shows when the job opens the folder.
            return Corrections()
        return corrections_of(folder)
