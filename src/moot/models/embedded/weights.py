"""From what follows `local/` to a GGUF file on disk, downloading and converting once.

The converter and the hub's client are slow to import, so each loads where it is used.
"""

import glob
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from moot.common.errors import BadInput, MootError
from moot.common.files import cache_folder, replacing
from moot.common.hashing import digest
from moot.common.text import brief

log = logging.getLogger("moot")

DEFAULT_MODEL = "local/HuggingFaceTB/SmolLM3-3B"

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<variant>[\w.-]+))?")
_LOCAL_FILE = "name a GGUF file on this computer with --model local/PATH"
_PREFERRED_VARIANTS = ("q4_k_m", "q8_0", "")
# Importance matrices, vision projectors and draft models are GGUF files too. A name with
# both `imatrix` and a precision is a model that was quantised with such a matrix.
_NOT_A_MODEL = re.compile(r"mmproj|(^|/)(mtp|eagle3|dflash)-|^(?!.*q\d).*imatrix", re.I)


class CannotWrite(MootError):
    """The cache cannot take a file, most often because its disk is full."""


def find_weights(source: str) -> Path:
    """The GGUF file for `source`, which is downloaded and converted if need be.

    `source` is a GGUF file, `FOLDER[:PRECISION]`, or `OWNER/REPOSITORY[:VARIANT]` on the hub.
    """
    found = _locate(source)
    return found if isinstance(found, Path) else found()


def check_source(source: str) -> None:
    """Refuse a source that `find_weights` would refuse, without downloading any weights."""
    _locate(source)


def weights_on_disk(source: str) -> Path | None:
    """The GGUF file for `source`, if it needs no download and no conversion."""
    found = _locate(source)
    return found if isinstance(found, Path) else None


def choose_gguf(files: list[str], variant: str | None) -> list[str]:
    """The GGUF file to use from a repository's listing, or all its shards, in order."""
    models = sorted(f for f in files if f.endswith(".gguf") and not _NOT_A_MODEL.search(f))
    for wanted in [variant] if variant else _PREFERRED_VARIANTS:
        # F16 must not find BF16, and Q6_K finds Q6_K_L only if there is no plain Q6_K.
        start = rf"(?<![a-z]){re.escape(wanted)}"
        for pattern in (rf"{start}(?!\w)", start) if wanted else ("",):
            if matching := [f for f in models if re.search(pattern, f, re.I)]:
                stem, shard, _ = matching[0].partition("-00001-of-")
                return [f for f in models if f.startswith(f"{stem}-0")] if shard else matching[:1]
    return []


def _locate(source: str) -> Path | Callable[[], Path]:
    """Check a source. Return its GGUF file if that is on disk, or else a function that makes it."""
    path = Path(source).expanduser()
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise BadInput(f"{path} is not a GGUF model file.")
        return path
    if path.is_dir():
        return _locate_in_folder(path, None)
    folder, _, precision = str(path).rpartition(":")
    if folder and Path(folder).is_dir():
        return _locate_in_folder(Path(folder), precision)
    name = _HUB_NAME.fullmatch(source)
    if not name or source.endswith(".gguf"):
        raise BadInput(
            f"The model local/{source} is neither a file here nor a Hugging Face name "
            "of the form OWNER/REPOSITORY."
        )
    return _locate_on_hub(name["repository"], name["variant"])


def _locate_in_folder(checkpoint: Path, precision: str | None) -> Path | Callable[[], Path]:
    from moot.models.embedded.convert import checkpoint_files, family_of

    files = [file for file in sorted(checkpoint.iterdir()) if file.exists()]
    checkpoint_files([file.name for file in files], str(checkpoint))
    family_of(checkpoint / "config.json", str(checkpoint))
    _check_precision(precision, str(checkpoint))
    stamp = digest([(file.name, file.stat().st_mtime_ns) for file in files]).hex()[:12]
    target = _cache_file(f"{checkpoint.resolve().name}-{stamp}", precision)
    return target if target.exists() else partial(_convert, checkpoint, target, precision)


def _locate_on_hub(repository: str, variant: str | None) -> Path | Callable[[], Path]:
    target = _cache_file(repository, variant)
    if target.exists():
        return target
    # Remembers where the hub's cache put a GGUF file, so that later starts need no network.
    pointer = target.with_suffix(".path")
    if pointer.exists() and (path := Path(pointer.read_text("utf-8"))).exists():
        return path
    files = _files_to_download(repository, variant)

    def fetch() -> Path:
        first = download(repository, files)
        if first.suffix != ".gguf":
            return _convert(first.parent, target, variant)
        pointer.write_text(str(first), "utf-8")
        return first

    return fetch


def _files_to_download(repository: str, variant: str | None) -> list[str]:
    import huggingface_hub as hub

    from moot.models.embedded.convert import checkpoint_files, family_of

    with hub_errors(repository):
        listing = [file.rfilename for file in hub.model_info(repository).siblings or []]
        if ggufs := choose_gguf(listing, variant):
            return ggufs
        if (others := choose_gguf(listing, None)) and "config.json" not in listing:
            raise BadInput(f"{repository} has no {variant} GGUF file; it has {others[0]}.")
        files = checkpoint_files(listing, repository)
        family_of(Path(hub.hf_hub_download(repository, "config.json")), repository)
    _check_precision(variant, repository)
    return files


def download(repository: str, files: list[str], instead: str = _LOCAL_FILE) -> Path:
    """Download the files, and return the path of the first."""
    import huggingface_hub as hub

    with hub_errors(repository, instead):
        if missing := [f for f in files if not hub.try_to_load_from_cache(repository, f)]:
            urls = [hub.hf_hub_url(repository, file) for file in missing]
            size = f"{sum(hub.get_hf_file_metadata(url).size or 0 for url in urls) / 1e6:,.0f}"
            log.info("Downloading %s from Hugging Face, once: %s MB", repository, size)
        paths = [hub.hf_hub_download(repository, file) for file in files]
    return Path(paths[0])


@contextmanager
def hub_errors(repository: str, instead: str = _LOCAL_FILE) -> Iterator[None]:
    """Wraps every use of the hub: no telemetry, and errors as sentences.

    `instead` says how to do without the hub.
    """
    from huggingface_hub import constants

    # Its client would report on each download, and on the programs around it.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    except BadInput:
        raise
    # The hub client lets through the errors of whichever HTTP library it is built on.
    except Exception as error:
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403, 404):
            raise BadInput(
                f"Hugging Face does not offer the model {repository}; check the name, "
                "and set HF_TOKEN if the model is private or gated."
            ) from None
        raise MootError(
            f"Could not download {repository} ({brief(str(error), 200)}); try again, or {instead}."
        ) from None


def _check_precision(precision: str | None, model: str) -> None:
    from moot.models.embedded.convert import PRECISIONS

    if precision is not None and precision.lower() not in PRECISIONS:
        raise BadInput(
            f"moot cannot convert {model} to {precision!r}; choose {' or '.join(PRECISIONS)}."
        )


def _convert(checkpoint: Path, target: Path, precision: str | None) -> Path:
    from moot.models.embedded.convert import convert

    def write(path: Path) -> None:
        log.info("Converting the model to GGUF, once, into %s", target.parent)
        convert(checkpoint, path, precision)

    made_once(target, write)
    return target


def made_once(target: Path, write: Callable[[Path], None]) -> None:
    """Have `write` make a file of the cache, unless it is there. It appears whole or not at all."""
    if target.exists():
        return
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        # A process that was killed could not remove its own.
        for leftover in target.parent.glob(f".{glob.escape(target.name)}.*.part"):
            leftover.unlink()
        try:
            with replacing(target) as temporary:
                write(temporary)
        except OSError as error:
            raise CannotWrite(
                f"Cannot write the model into {target.parent} ({error.strerror or error}); "
                "make room there, or name another folder in MOOT_CACHE."
            ) from None


def _cache_file(name: str, variant: str | None) -> Path:
    stem = f"{name}/{variant}" if variant else name
    return cache_folder("models") / (re.sub(r"[/:]", "--", stem) + ".gguf")
