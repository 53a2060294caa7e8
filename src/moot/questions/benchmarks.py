"""Download public benchmarks by name, and keep them in the cache."""

import io
import json
import logging
import os
import pickle
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from moot.common.errors import BadInput, unknown
from moot.common.files import cache_folder, replacing
from moot.common.text import brief
from moot.questions.formats import read_file
from moot.questions.formats.grid import Hints
from moot.questions.formats.records import from_records
from moot.questions.subjects import MMLU_SUBJECTS
from moot.questions.table import MAX_BYTES, Location, Table, json_safe

log = logging.getLogger("moot")


class Download(NamedTuple):
    """A benchmark's file: its name in the cache, its address and, if known, its hash."""

    file: str
    url: str
    sha256: str = ""

    def is_intact(self, content: bytes) -> bool:
        """Check the hash, or with none the format, which catches an error page or half a file."""
        if self.sha256:
            return sha256(content).hexdigest() == self.sha256
        if self.file.endswith(".parquet"):
            return content.startswith(b"PAR1") and content.endswith(b"PAR1")
        try:
            return isinstance(json.loads(content), dict)
        except ValueError:
            return False


_GITHUB = "https://raw.githubusercontent.com"
_HUB = "https://huggingface.co/datasets"
_MACHINESOM = f"{_GITHUB}/zjunlp/MachineSoM/75302207c19db2cb3de4df25394a439d7379ae32"

BENCHMARKS = {
    "mmlu": Download(
        "mmlu.parquet", f"{_HUB}/cais/mmlu/resolve/main/all/test-00000-of-00001.parquet"
    ),
    "arc-easy": Download(
        "arc-easy.parquet",
        f"{_HUB}/allenai/ai2_arc/resolve/main/ARC-Easy/test-00000-of-00001.parquet",
    ),
    "gsm8k": Download(
        "gsm8k.jsonl",
        f"{_GITHUB}/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/"
        "grade_school_math/data/test.jsonl",
        "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    ),
    "svamp": Download(
        "svamp.json",
        f"{_GITHUB}/arkilpatel/SVAMP/689d7ccac74b9983a2ac7cc3b264f441b99e7c53/SVAMP.json",
        "5be77703a6d891ae476d7c082787ad361392aa02453b132516cdd5f4e7934e3e",
    ),
    "math500": Download(
        "math500.jsonl",
        "https://media.githubusercontent.com/media/openai/prm800k/"
        "7ecc794703b2877f63226f2477a49b34f9b25163/"
        "prm800k/math_splits/test.jsonl",
        "35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132",
    ),
    "chess": Download(
        "chess.json",
        f"{_GITHUB}/google/BIG-bench/761845c22056c885429efd2cfcec345ae00c1de7/"
        "bigbench/benchmark_tasks/chess_state_tracking/synthetic_short/task.json",
    ),
    "machinesom:mmlu": Download(
        "machinesom-mmlu.pkl",
        f"{_MACHINESOM}/eval_data/mmlu.pkl",
        "f170137e01d70e3603a20edc00ce8f8384579b75afb2860e0ceb1ed6fdb56961",
    ),
    "machinesom:math": Download(
        "machinesom-math.pkl",
        f"{_MACHINESOM}/eval_data/math.pkl",
        "8ff285bf67c5e9b09d12897417168ba2ccaead711fe837c34e5f12cdf3ad4cd3",
    ),
    "machinesom:chess": Download(
        "machinesom-chess.pkl",
        f"{_MACHINESOM}/eval_data/chess.pkl",
        "6ee66f89d8a54448543f66b683cd6c2c97a75cf16f3cabb9751b92096f646509",
    ),
}


def is_benchmark_name(source: str) -> bool:
    """Whether the source is, or is meant to be, the name of a benchmark."""
    return source.lower() in BENCHMARKS or source.lower().startswith(("mmlu:", "machinesom:"))


def read_benchmark(source: str, hints: Hints) -> Table:
    """Download a benchmark unless it is cached, and read it."""
    name = source.lower()
    family, _, part = name.partition(":")
    if family == "mmlu" and part:
        return _mmlu_subject(part.replace("-", "_").replace(" ", "_"), hints)
    if name not in BENCHMARKS:
        raise unknown("benchmark", source, BENCHMARKS)
    path, content = _fetch(BENCHMARKS[name])
    if family != "machinesom":
        return read_file(path, hints)
    records = enumerate(_machinesom_records(part, content), 1)
    return from_records(name, ((Location(name, "item", n), record) for n, record in records))


def _mmlu_subject(subject: str, hints: Hints) -> Table:
    if subject not in MMLU_SUBJECTS:
        raise unknown("MMLU subject", subject, MMLU_SUBJECTS)
    table = read_benchmark("mmlu", hints)
    return replace(table, rows=[row for row in table.rows if row.cells.get("subject") == subject])


# Downloading

_TIMEOUT_SECONDS = 30


def _fetch(download: Download) -> tuple[Path, bytes]:
    """Return the file's path in the cache and its checked contents, downloading it if needed."""
    try:
        path = cache_folder("benchmarks") / download.file
        if path.exists() and download.is_intact(content := path.read_bytes()):
            return path, content
        content = _download(download, path)
        with replacing(path) as temporary:
            temporary.write_bytes(content)
    except OSError as error:
        raise BadInput(
            f"Cannot save {download.file} in the cache ({error}); set MOOT_CACHE to another folder."
        ) from None
    return path, content


def _download(download: Download, path: Path) -> bytes:
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import urlopen

    mirror = os.environ.get("MOOT_MIRROR", "").rstrip("/")
    url = f"{mirror}/{download.file}" if mirror else download.url
    log.info("Downloading %s", url)
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content: bytes = response.read(MAX_BYTES)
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


# The samples of Zhang et al. 2024, which were published as pickles

_MATH_LEVELS = (3, 4, 5)


class _DataOnlyUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise BadInput(f"This pickle imports {module}.{name}, but moot reads only plain data.")


def _machinesom_records(task: str, checked_content: bytes) -> list[dict[str, Any]]:
    """Read one of Zhang et al. 2024's question samples from a pickle whose hash was checked."""
    sample = json_safe(_DataOnlyUnpickler(io.BytesIO(checked_content)).load())
    records = []
    for n, (question, *choices) in enumerate(sample["task_info"]):
        record = {"id": f"som-{task}-{n}", "question": question}
        answer = sample["answer"][n]
        if task == "chess":
            record["answers"] = answer
        elif task == "math":
            record["answer"] = answer[0] if isinstance(answer, list) else answer
        else:
            role = sample["role"][n]
            subject = role.removeprefix("an expert in ")
            record |= {"choices": choices, "answer": answer, "role": role, "subject": subject}
        records.append(record)
    if task == "math":
        sizes = zip(_MATH_LEVELS, sample["ratio"], strict=True)
        levels = [level for level, size in sizes for _ in range(size)]
        for record, level in zip(records, levels, strict=True):
            record["level"] = level
    return records
