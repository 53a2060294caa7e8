"""The same jobs on this moot, on an earlier one and on Ollama, from one GGUF file.

Each job is a whole `moot run`, from the start of the process, and includes loading the model.
All sides sample by temperature alone, under one cap on a reply's length. Ollama must be on the
PATH; it is started on loopback, in a temporary folder. Its own CPU time and memory are not counted.
"""

import argparse
import os
import socket
import subprocess
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import tomli_w
from embedded_models import INSTRUCTIONS, run_study
from harness import ENVIRONMENT, HERE, MOOT, measure, show

from moot.models.embedded import find_weights

RELEASE = "03eb96c"
"""0.2.0"""
# For each job, how many times sooner it must end than on the earlier moot and on Ollama.
TARGETS = {"labelling": {"earlier": 3, "Ollama": 2}, "debate": {"earlier": 2, "Ollama": 2}}
SAMPLERS = {"top_k": 0, "top_p": 1.0, "min_p": 0.0, "repeat_penalty": 1.0}
# The earlier moot's dependencies would report their use.
ENVIRONMENT.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")


def installed(checkout_or_revision, folder):
    """The command of the moot in a checkout, or at a revision of this repository."""
    checkout = Path(checkout_or_revision).resolve()
    if not checkout.is_dir():
        checkout = folder / "earlier"
        subprocess.run(["git", "clone", "--quiet", "--shared", HERE.parent, checkout], check=True)
        subprocess.run(["git", "checkout", "-q", checkout_or_revision], cwd=checkout, check=True)
    sync = ["uv", "sync", "--quiet", "--locked", "--inexact", "--no-dev", "--compile-bytecode"]
    subprocess.run(sync, cwd=checkout, check=True)
    return [checkout / ".venv/bin/python", "-m", "moot"]


def labelling(options, moot, folder):
    """A function from a model to the job's settings: one agent, shown each row's nearest cases."""
    header, *lines = (options.data / "trec-train.csv").read_text("utf-8").splitlines(keepends=True)
    (folder / "known.csv").write_text("".join([header, *lines[options.rows :]]), "utf-8")
    (folder / "rows.csv").write_text("".join([header, *lines[: options.rows]]), "utf-8")
    # Training the classifier stores the cases with no call, in a file that every side can read.
    flags = ["--team", "classifier", "--instruction", INSTRUCTIONS["trec"], "--limit", 20]
    measure([*moot, "train", folder / "known.csv", *flags, "--no-report", "--out", folder / "team"])
    team = tomllib.loads((folder / "team/team.toml").read_text("utf-8"))
    del team["calibration"]
    team["learning"]["memory"] = ["cases"]
    team |= {"reply": "direct", "temperature": 0.0, "thinking": "off"}

    def settings(model):
        (folder / "cases.toml").write_text(tomli_w.dumps(team | {"models": [model]}), "utf-8")
        return {"data": str(folder / "rows.csv"), "teams": [str(folder / "cases.toml")]}

    return settings


def debate(options, _moot, _folder):
    """The same for three agents and two rounds. The cap is low, so that most replies reach it."""
    fixed = {"data": "arithmetic", "teams": ["society:traits=ooe,rounds=DD"], "thinking": "off"}
    return lambda model: fixed | {"model": model, "limit": options.questions, "max_tokens": 48}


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
    calls, read, written, right = (
        sum(row[field] or 0 for row in rows)
        for field in ("calls", "input_tokens", "output_tokens", "correct")
    )
    work = f"{calls} calls, {read:,} tokens in and {written:,} out"
    return f"{usage}; {work}; {right} of {len(rows)} right"


def compare(job, settings, sides, folder):
    seconds, answers = {}, {}
    for side, (moot, model, more) in sides.items():
        usage, rows = run_study(folder / f"{job}-{side}", settings(model) | more, moot)
        seconds[side], answers[side] = usage.seconds, {row["id"]: row["answer"] for row in rows}
        show(f"{job}, {side}", describe(usage, rows))
    for side, target in TARGETS[job].items():
        ratio, same = (
            seconds[side] / seconds["this"],
            answers[side].items() & answers["this"].items(),
        )
        measured = f"{ratio:.2f}× sooner, with {len(same)} answers the same"
        show(f"{job}, against {side}", measured, f"at least {target}×", ratio >= target)


def main():
    jobs = {"labelling": labelling, "debate": debate}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with trec-train.csv")
    parser.add_argument("--earlier", default=RELEASE, help="a checkout of moot, or a git revision")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--questions", type=int, default=4, help="to debate")
    parser.add_argument("--rows", type=int, default=60, help="to label")
    options = parser.parse_args()
    weights = find_weights(options.model)
    with TemporaryDirectory() as name, ollama(weights, folder := Path(name)) as unload:
        earlier, local = installed(options.earlier, folder), f"local/{weights}"
        # What is done once for a model is not timed.
        measure([*MOOT, "ask", "Hello", "--team", "single", "--max-tokens", 1, "--model", local])
        named = {"models": {"same": {"model": "ollama/same", "params": SAMPLERS}}}
        sides = {
            "this": (MOOT, local, {}),
            "earlier": (earlier, local, {}),
            "Ollama": (MOOT, "same", named),
        }
        for job in options.jobs:
            compare(job, jobs[job](options, earlier, folder), sides, folder)
            unload()


if __name__ == "__main__":
    main()
