"""Public benchmarks by name."""

from dataclasses import replace

from moot.common.errors import unknown
from moot.questions.download import Download, fetch
from moot.questions.formats import Hints, read_file
from moot.questions.formats.records import from_records
from moot.questions.machinesom import sample_records
from moot.questions.subjects import MMLU_SUBJECTS
from moot.questions.table import Place, Table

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


def names_benchmark(source: str) -> bool:
    return source.lower() in BENCHMARKS or source.lower().startswith(("mmlu:", "machinesom:"))


def read_benchmark(source: str, hints: Hints) -> Table:
    name = source.lower()
    family, _, part = name.partition(":")
    if family == "mmlu" and part:
        return _mmlu_subject(part.replace("-", "_").replace(" ", "_"), hints)
    if name not in BENCHMARKS:
        raise unknown("benchmark", source, BENCHMARKS)
    path, content = fetch(BENCHMARKS[name])
    if family != "machinesom":
        return read_file(path, hints)
    records = enumerate(sample_records(part, content), 1)
    return from_records(name, ((Place(name, "item", n), record) for n, record in records))


def _mmlu_subject(subject: str, hints: Hints) -> Table:
    if subject not in MMLU_SUBJECTS:
        raise unknown("MMLU subject", subject, MMLU_SUBJECTS)
    table = read_benchmark("mmlu", hints)
    return replace(table, rows=[row for row in table.rows if row.cells.get("subject") == subject])
