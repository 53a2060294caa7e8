"""The same jobs on the embedded engine and on Ollama at its defaults, from one GGUF file.

Each job is a whole `moot run`, from the start of the process, and includes loading the model on
both sides. Ollama must be on the PATH; it is started on loopback, in a temporary folder.
"""

import argparse
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
from embedded_models import labelling, run_study
from harness import ENVIRONMENT, show

from moot.models.embedded import find_weights

TARGET = 1.5
JOBS = ("debate", "labelling", "direct", "vote")


def job_settings(job, options):
    if job == "debate":
        team = "society:traits=ooe,rounds=DD"
        return {"data": "arithmetic", "limit": options.questions, "teams": [team], "max_tokens": 96}
    if job == "direct":
        return labelling(options.data, "trec", 4 * options.rows)
    rows, team = (options.rows // 2, "vote:agents=3") if job == "vote" else (options.rows, "single")
    return labelling(options.data, "trec", rows, "reasoned") | {"teams": [team], "max_tokens": 96}


@contextmanager
def ollama(weights, folder):
    """Start Ollama with the weights as the model `same`. Yields a function that unloads it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        ENVIRONMENT["OLLAMA_HOST"] = f"127.0.0.1:{probe.getsockname()[1]}"
    # Ollama's own default and the embedded engine's. moot would ask Ollama for more.
    ENVIRONMENT["OLLAMA_CONTEXT_LENGTH"] = "4096"
    environment = {name: ENVIRONMENT[name] for name in ("PATH", "OLLAMA_HOST")}
    environment |= {"HOME": str(folder), "OLLAMA_NO_CLOUD": "1"}
    quiet = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def command(*arguments, check=True):
        return subprocess.run(["ollama", *arguments], cwd=folder, check=check, **quiet).returncode

    # Both sides get the same threads, if the user limits them.
    threads = f"PARAMETER num_thread {n}\n" if (n := os.environ.get("MOOT_THREADS")) else ""
    (folder / "Modelfile").write_text(f'FROM "{weights}"\n{threads}', "utf-8")
    with psutil.Popen(["ollama", "serve"], **quiet) as server:
        try:
            while command("list", check=False) and server.poll() is None:
                time.sleep(0.2)
            command("create", "same")
            # Or the copy of the weights would still be going to disk during the first job.
            os.sync()
            yield lambda: command("stop", "same")
        finally:
            for process in (*server.children(recursive=True), server):
                process.kill()


def describe(usage, rows):
    calls, read, written = (
        sum(row[field] for row in rows) for field in ("calls", "input_tokens", "output_tokens")
    )
    return f"{usage.seconds:.1f} s for {calls} calls, {read:,} tokens in and {written:,} out"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with trec-train.csv")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--questions", type=int, default=4, help="to debate")
    parser.add_argument("--rows", type=int, default=24, help="to label")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="one run for each")
    options = parser.parse_args()
    weights = find_weights(options.model)
    models = {"embedded": f"local/{weights}", "Ollama": "ollama/same"}
    with TemporaryDirectory() as folder, ollama(weights, Path(folder)) as unload:
        for job in options.jobs:
            ratios = []
            for seed in options.seeds:
                seconds = {}
                for side, model in models.items():
                    settings = job_settings(job, options) | {"model": model, "seed": seed}
                    usage, rows = run_study(Path(folder, f"{job}-{side}-{seed}"), settings)
                    seconds[side] = usage.seconds
                    show(f"{job}, {side}, seed {seed}", describe(usage, rows))
                unload()
                ratios.append(seconds["Ollama"] / seconds["embedded"])
            ratio = median(ratios)
            show(f"{job}, sooner by", f"{ratio:.2f}×", f"at least {TARGET}×", ratio >= TARGET)


if __name__ == "__main__":
    main()
