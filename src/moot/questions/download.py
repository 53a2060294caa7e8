"""Files that are fetched once and then kept in the cache."""

import json
import logging
import os
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from moot.common.errors import BadInput
from moot.common.files import cache_folder, replacing
from moot.common.text import brief
from moot.questions.limits import MOST_BYTES

log = logging.getLogger("moot")

_TIMEOUT_SECONDS = 30


class Download(NamedTuple):
    file: str
    url: str
    sha256: str = ""

    def is_intact(self, content: bytes) -> bool:
        """By hash where one is known; otherwise an error page or half a file is still caught."""
        if self.sha256:
            return sha256(content).hexdigest() == self.sha256
        if self.file.endswith(".parquet"):
            return content.startswith(b"PAR1") and content.endswith(b"PAR1")
        try:
            return isinstance(json.loads(content), dict)
        except ValueError:
            return False


def fetch(download: Download) -> tuple[Path, bytes]:
    """The cached file and its checked contents."""
    try:
        path = cache_folder("benchmarks") / download.file
        if path.exists() and download.is_intact(content := path.read_bytes()):
            return path, content
        content = _receive(download, path)
        with replacing(path) as temporary:
            temporary.write_bytes(content)
    except OSError as error:
        raise BadInput(
            f"Cannot keep {download.file} in the cache ({error}); set MOOT_CACHE to another folder."
        ) from None
    return path, content


def _receive(download: Download, path: Path) -> bytes:
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import urlopen

    mirror = os.environ.get("MOOT_MIRROR", "").rstrip("/")
    url = f"{mirror}/{download.file}" if mirror else download.url
    log.info("Downloading %s", url)
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content: bytes = response.read(MOST_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        if isinstance(error, HTTPError):
            error.close()
        problem = brief(str(error))
    else:
        if download.is_intact(content):
            return content
        problem = "its SHA-256 hash is wrong" if download.sha256 else "it arrived damaged"
    if path.exists():
        problem += ", and the copy in the cache is not the expected file"
    raise BadInput(f"Cannot download {url} ({problem}); to use a local copy, save it as {path}.")
