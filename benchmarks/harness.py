"""What the speed benchmarks share: the scripted provider, a measured process, a printed figure.

It imports nothing heavy, since a child's peak memory starts from that of its parent.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

HERE = Path(__file__).parent
MOOT = [sys.executable, "-m", "moot"]
DEBATE = "society:traits=ooe,rounds=DDD"
CALLS_IN_A_DEBATE = 12

# Bytecode is cached as in any installation, and no key or proxy of the user's takes part.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name != "PYTHONDONTWRITEBYTECODE" and not name.endswith("_API_KEY")
} | {"no_proxy": "127.0.0.1"}


class Usage(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s ({self.cpu:.2f} s of CPU, {self.megabytes:.0f} MB)"


class Provider(NamedTuple):
    url: str

    @property
    def flags(self):
        return ["--model", "openai/scripted", "--base-url", self.url]

    def tally(self):
        """The calls, the most in flight and the time of the first, since this was last asked."""
        with build_opener(ProxyHandler({})).open(f"{self.url}/tally") as response:
            return json.load(response)


@contextmanager
def running(command, **streams):
    with subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, text=True, **streams) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def scripted_provider(delay=0.0, share_right=0.7, labels=None):
    command = [sys.executable, HERE / "scripted_provider.py", delay, share_right]
    command += [labels] if labels else []
    with running(command, stdout=subprocess.PIPE) as child:
        yield Provider(child.stdout.readline().strip())


def measure(command, kill_when=None):
    """A whole process, from start to exit, or to a SIGKILL as soon as `kill_when()` holds."""
    began = time.perf_counter()
    with TemporaryFile("w+") as log, running(command, stdout=log, stderr=log) as child:
        killed = False
        while True:
            ended, status, usage = os.wait4(child.pid, os.WNOHANG if kill_when else 0)
            if ended:
                break
            if kill_when():
                os.kill(child.pid, signal.SIGKILL)
                killed, kill_when = True, None
            time.sleep(0.05)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode and not killed:
            log.seek(0)
            sys.exit(f"{' '.join(child.args)} failed:\n{log.read()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6)


def write_questions(folder, count):
    path = Path(folder) / f"sums-{count}.csv"
    rows = (f"What is {n} + {n + 17}?,{2 * n + 17}\n" for n in range(count))
    path.write_text("question,answer\n" + "".join(rows), "utf-8")
    return path


def show(figure, measured, target="", met=None):
    verdict = f"  [target: {target}; {'met' if met else 'MISSED'}]" if target else ""
    print(f"{figure}: {measured}{verdict}", flush=True)
