"""The commands as processes: under signals, and in a terminal that lacks some characters."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

MOOT = [sys.executable, "-m", "moot"]
# Stands for a long computation, such as embedding a large sheet, which never yields to the loop.
ENDLESS = """
import moot

@moot.method
async def endless(task):
    print("planning", flush=True)
    while True:
        pass
"""


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
@pytest.mark.parametrize("job", [["label", "--to", "done.csv"], ["run"]], ids=lambda job: job[0])
def test_one_signal_stops_a_job_that_is_being_planned(server, sums, job, stop, code):
    Path("endless.py").write_text(ENDLESS)
    command = [*MOOT, *job, sums(4), "--plugin", "endless.py", "--team", "endless", *server.flags]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == "planning\n"
            process.send_signal(stop)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in errors) == (code, False)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_what_the_terminal_cannot_encode_is_escaped(server, jsonl, encoding):
    known = ["账单", "故障"] * 10 + [None] * 2
    sheet = jsonl({"id": n, "text": f"问题 {n} 😀", "label": known[n]} for n in range(22))
    server.script = lambda call: "Final answer: 故障"
    Path("故障.toml").write_text('method = "vote"\nmodels = ["openai/scripted"]')
    for command in (
        ["label", sheet, "--to", "done.csv", "--out", "out", "--team", "故障.toml", "--no-report"],
        ["ask", "问题?", "--team", "single"],
        ["show", "out", "21"],
    ):
        done = subprocess.run(
            [*MOOT, *command, *server.flags * (command[0] != "show")],
            capture_output=True,
            env=os.environ | {"PYTHONIOENCODING": encoding},
        )
        assert (done.returncode, rb"\u6545\u969c" in done.stdout) == (0, True), done.stderr
    assert "故障" in Path("done.csv").read_text("utf-8")
