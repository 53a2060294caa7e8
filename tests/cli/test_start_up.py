import subprocess
import sys

HEAVY = {"numpy", "scipy", "psutil", "pyarrow", "python_calamine", "xllamacpp", "matplotlib"}


def test_a_lone_team_on_a_server_with_no_page_loads_no_heavy_library(server, sums):
    command = [sys.executable, "-X", "importtime", "-m", "moot", "run", sums(2), *server.flags]
    done = subprocess.run(
        [*command, "--team", "society", "--no-baselines", "--no-report"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "aiohttp" in loaded
    assert not loaded & HEAVY
