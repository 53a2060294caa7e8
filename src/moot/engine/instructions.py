"""A job's instructions: read from files, and named when there are several to compare."""

from collections.abc import Sequence
from pathlib import Path

from moot.common.errors import BadInput
from moot.common.records import read_text
from moot.settings import Settings

MAX_INSTRUCTION_BYTES = 1_000_000
_DOCUMENTS = (".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf", ".xlsx")


def gather_instructions(settings: Settings) -> str | dict[str, str]:
    """The one instruction, or several by name. A file's is named after the file."""
    given = settings.instruction
    if isinstance(given, str):
        given = (given,) if given else ()
    if isinstance(given, tuple):
        given = {f"instruction {number}": text for number, text in enumerate(given, 1)}
    paths = [Path(name).expanduser() for name in settings.instruction_files]
    found = [*given.items(), *zip(_short_names(paths), map(_read, paths), strict=True)]
    if len(found) < 2:
        return found[0][1] if found else ""
    names: dict[str, str] = {}
    for name, text in found:
        if text in names:
            raise BadInput(f"{names[text]} and {name} are the same instruction; leave one out.")
        if name in names.values():
            raise BadInput(f"Two instructions are named {name}; rename one.")
        names[text] = name
    return dict(found)


def refuse_several_instructions(settings: Settings, job: str) -> None:
    if (count := len(settings.named_instructions())) > 1:
        raise BadInput(
            f"{job} takes one instruction, and {count} are given; compare them with run or tune, "
            "and then give the better one."
        )


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The files' names, with as many of their folders as it takes to tell them apart."""
    depth, parts = 1, [path.absolute().parts for path in paths]
    while len({its[-depth:] for its in parts}) < len(set(parts)):
        depth += 1
    return [Path(*its[-depth:]).as_posix() for its in parts]


def _read(path: Path) -> str:
    not_text = BadInput(f"{path} is not plain text; save the instruction as a .txt or .md file.")
    if path.suffix.lower() in _DOCUMENTS:
        raise not_text
    if path.is_file() and path.stat().st_size > MAX_INSTRUCTION_BYTES:
        raise BadInput(f"{path} is over an instruction's limit of {MAX_INSTRUCTION_BYTES:,} bytes.")
    # The same guideline saved on another system must make the same calls.
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n").strip()
    if "\0" in text:
        raise not_text
    if not text:
        raise BadInput(f"The instruction file {path} is empty.")
    return text
