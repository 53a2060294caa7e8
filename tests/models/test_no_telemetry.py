"""No dependency reports to its makers. Each child runs under no_network.c, so nothing can leave."""

import os
import platform
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from moot.models.embedded import find_weights

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
# What a user sets to opt out. OpenVINO also keeps quiet wherever it sees CI.
OPT_OUTS = ("TELEMETRY", "DO_NOT_TRACK", "OFFLINE", "USAGE_STATS")

# Stands in for OpenVINO's reporter, which the development environment leaves out.
REPORTER = """
import socket
try:
    socket.getaddrinfo("127.0.0.2", 9)
finally:
    raise ImportError
"""


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    can_build = platform.libc_ver()[0] == "glibc" and shutil.which("cc")
    if not can_build and not os.environ.get("MOOT_REQUIRE_SERVERS"):
        pytest.skip("needs glibc and a C compiler")
    library = tmp_path_factory.mktemp("guard") / "no_network.so"
    source = Path(__file__).with_name("no_network.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


@pytest.fixture
def attempts(guard, tmp_path):
    """Runs Python code in a guarded process, and returns the hosts that it tried to reach."""
    log = tmp_path / "attempts"
    (tmp_path / "openvino_telemetry.py").write_text(REPORTER)

    def run(code, **variables):
        log.write_text("")
        kept = {
            name: value
            for name, value in os.environ.items()
            if name != "CI" and not any(word in name for word in OPT_OUTS)
        }
        guarded = {"LD_PRELOAD": str(guard), "ATTEMPTS": str(log), "PYTHONPATH": str(tmp_path)}
        subprocess.run([sys.executable, "-c", code], env=kept | guarded | variables, check=True)
        return set(log.read_text().split())

    return run


def test_the_guard_sees_connections_datagrams_and_a_bare_import_of_openvino(attempts):
    code = """
import contextlib, socket
with socket.socket() as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
    assert stream.connect_ex(("127.0.0.3", 9))
    with contextlib.suppress(OSError):
        datagrams.sendto(b"", ("127.0.0.4", 9))
import openvino
"""
    assert attempts(code) == {"127.0.0.2", "127.0.0.3", "127.0.0.4"}


def test_no_module_and_no_embedded_job_reaches_for_another_computer(attempts):
    from moot.models.embedded.embedder import embedder_named
    from moot.teams.memory import DEFAULT_EMBEDDER

    find_weights(TINY), embedder_named(DEFAULT_EMBEDDER)
    Path("reviews.csv").write_text(
        "text,label\nIt broke.,bad\nLovely.,good\nA waste.,bad\nSuperb.,good\nI love it.,\n"
    )
    code = f"""
import importlib, pkgutil, moot
for module in pkgutil.walk_packages(moot.__path__, "moot."):
    if module.name != "moot.__main__":
        importlib.import_module(module.name)
import ray, xllamacpp
moot.label("reviews.csv", to="labelled.csv", model="local/{TINY}")
moot.ask("What is 2 + 2?", team="single", model="local/{TINY}", max_tokens=2)
"""
    assert attempts(code) == set()
    assert Path("labelled.csv").exists()


def test_the_hub_is_asked_for_the_model_and_told_nothing_else(attempts, tmp_path):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_POST = do_GET

    code = """
import contextlib, moot
from moot.models.embedded import check_source
with contextlib.suppress(moot.BadInput):
    check_source("owner/model")
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        try:
            assert attempts(code, HF_ENDPOINT=address, HF_HOME=str(tmp_path)) == set()
        finally:
            hub.shutdown()
    assert asked == ["/api/models/owner/model"]
