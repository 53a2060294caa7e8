"""The corrections that a labelling starts from."""

from contextlib import ExitStack

from moot.common.errors import BadInput
from moot.questions import Dataset
from moot.run_folder import read_folder
from moot.run_folder.corrections import Corrections, corrections_of
from moot.settings import Settings
from moot.study.folders import find_folder


def stored_corrections(settings: Settings, dataset: Dataset) -> Corrections:
    out, _ = find_folder("label", settings, dataset)
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(read_folder(out))
        except BadInput:  # A first start. Any other fault shows when the job opens the folder.
            return Corrections()
        return corrections_of(folder)
