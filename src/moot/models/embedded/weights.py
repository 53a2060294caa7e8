"""From what follows `local/` to a GGUF file on disk, downloading and converting once."""

import logging
import re
from pathlib import Path

from filelock import FileLock

from moot.common.errors import BadInput, MootError
from moot.common.files import cache_folder
from moot.common.hashing import digest
from moot.common.text import brief

log = logging.getLogger("moot")

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<variant>[\w.-]+))?")
_PREFERRED_VARIANTS = ("q4_k_m", "q8_0", "")


def find_weights(source: str) -> Path:
    """`source` is a GGUF file, a checkpoint folder, or `OWNER/REPOSITORY[:VARIANT]` on the hub."""
    path = Path(source).expanduser()
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise BadInput(f"{path} is not a GGUF model file.")
        return path
    if path.is_dir():
        stamp = [(file.name, file.stat().st_mtime_ns) for file in sorted(path.iterdir())]
        return _converted(path, _cached(f"{path.resolve().name}-{digest(stamp).hex()[:12]}"))
    name = _HUB_NAME.fullmatch(source)
    if not name or source.endswith(".gguf"):
        raise BadInput(
            f"The model local/{source} is neither a file here nor a Hugging Face name "
            "of the form OWNER/REPOSITORY."
        )
    target = _cached(source)
    if target.exists():
        return target
    # Remembers where the hub's cache put a GGUF file, so that later starts need no network.
    pointer = target.with_suffix(".path")
    if pointer.exists() and (path := Path(pointer.read_text("utf-8"))).exists():
        return path
    path = _download(name["repository"], name["variant"])
    if path.is_dir():
        return _converted(path, target)
    pointer.write_text(str(path), "utf-8")
    return path


def choose_gguf(files: list[str], variant: str | None) -> list[str]:
    """The GGUF file to use from a repository's listing, or all its shards, in order."""
    models = sorted(f for f in files if f.endswith(".gguf") and "mmproj" not in f)
    for wanted in [variant.lower()] if variant else _PREFERRED_VARIANTS:
        if matching := [f for f in models if wanted in f.lower()]:
            stem, shard, _ = matching[0].partition("-00001-of-")
            return [f for f in matching if f.startswith(f"{stem}-0")] if shard else matching[:1]
    return []


def _cached(name: str) -> Path:
    return cache_folder("models") / (re.sub(r"[/:]", "--", name) + ".gguf")


def _converted(checkpoint: Path, target: Path) -> Path:
    from moot.models.embedded.convert import CHECKPOINT_FILES, check_config, convert

    for file in CHECKPOINT_FILES:
        if not (checkpoint / file).is_file():
            raise BadInput(f"{checkpoint} is not a model checkpoint: it has no {file}.")
    check_config(checkpoint / "config.json", str(checkpoint))
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            log.info("Converting the model for llama.cpp, once, into %s", target.parent)
            convert(checkpoint, target)
    return target


def _download(repository: str, variant: str | None) -> Path:
    """The GGUF file, or the checkpoint's folder."""
    import huggingface_hub as hub

    from moot.models.embedded.convert import CHECKPOINT_FILES, check_config

    try:
        listing = [file.rfilename for file in hub.model_info(repository).siblings or []]
        ggufs = choose_gguf(listing, variant)
        if not ggufs:
            if variant or not set(CHECKPOINT_FILES) <= set(listing):
                raise BadInput(
                    f"{repository} has no {variant + ' ' if variant else ''}GGUF file, "
                    "and moot converts only SmolLM2 checkpoints."
                )
            check_config(Path(hub.hf_hub_download(repository, "config.json")), repository)
        files = ggufs or CHECKPOINT_FILES
        size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(repository, f)).size or 0 for f in files)
        log.info("Downloading %s from Hugging Face, once: %s MB", repository, f"{size / 1e6:,.0f}")
        paths = [Path(hub.hf_hub_download(repository, file)) for file in files]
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
            f"Could not download {repository} ({brief(str(error), 200)}); try again, "
            "or name a GGUF file on this computer with --model local/PATH."
        ) from None
    return paths[0] if ggufs else paths[0].parent
