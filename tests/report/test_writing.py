"""Where a report or an export goes, and what happens when it cannot go there."""

import os
import random
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from moot.run_folder import lock_folder

resource = pytest.importorskip("resource")

# Root ignores permission bits unless it gives up these capabilities.
AS_A_USER = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search", "--inh-caps", "-all"]
MAX_FILE_BYTES = 40_000


@pytest.fixture
def folder(cli, server, jsonl):
    noise = random.Random(0)
    rows = (
        {"question": f"{noise.randbytes(2000).hex()} What is {n} + 2?", "answer": n + 2}
        for n in range(30)
    )
    flags = ["--team", "single", "--no-baselines", "--out", "out", *server.flags]
    assert cli("run", jsonl(rows), *flags).code == 0
    return Path("out")


def moot(*arguments, prefix=(), **options):
    command = [*prefix, sys.executable, "-m", "moot", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in done.stderr
    return done


@pytest.fixture
def as_a_user():
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("Root can write anywhere, and setpriv is not installed.")
    return lambda *arguments: moot(*arguments, prefix=AS_A_USER if os.geteuid() == 0 else ())


def test_to_takes_the_page_tables_and_figures(folder, cli):
    before = set(folder.iterdir())
    assert cli("report", "out", "--to", "a/b", "--tables", "md", "--figures").code == 0
    for name in ("report.html", "tables/teams.md", "figures/accuracy-spend.svg"):
        assert Path("a/b", name).stat().st_size
    assert set(folder.iterdir()) == before


def test_a_place_that_was_asked_for_must_be_writable(folder, as_a_user):
    Path("locked").mkdir(0o555)
    for command in (["report", "out", "--to", "locked"], ["export", "out", "--to", "locked/a.csv"]):
        done = as_a_user(*command)
        assert done.returncode == 2
        assert "Cannot write to locked" in done.stderr


@pytest.fixture(params=["finished", "running"])
def read_only(folder, request):
    with lock_folder(folder) if request.param == "running" else nullcontext():
        for file in folder.iterdir():
            file.chmod(0o444)
        folder.chmod(0o555)
        yield
        folder.chmod(0o755)


def test_a_read_only_folder_is_reported_shown_and_exported(read_only, as_a_user):
    done = as_a_user("report", "out")
    assert (done.returncode, "Results" in done.stdout) == (0, True)
    assert "not written" in done.stderr
    assert "--to" in done.stderr
    assert as_a_user("report", "out", "--figures").returncode == 2
    assert as_a_user("report", "out", "--to", "elsewhere").returncode == 0
    assert Path("elsewhere/report.html").exists()
    assert "What is" in as_a_user("show", "out", "--json").stdout
    assert len(as_a_user("export", "out").stdout.splitlines()) == 30


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.xlsx", "report"])
def test_running_out_of_space_is_a_sentence_and_leaves_no_partial_file(folder, name):
    """A limit on the size of files makes the system refuse writes, as a full disk does."""
    Path("full").mkdir()
    command = ["report", "--to", "full"] if name == "report" else ["export", "--to", f"full/{name}"]
    limit = (MAX_FILE_BYTES, MAX_FILE_BYTES)
    done = moot(
        *command,
        "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.returncode == 1
    assert "Free some space" in done.stderr
    assert list(Path("full").iterdir()) == []


def test_a_write_protected_journal_is_read_and_resumes_once_it_is_writable(
    folder, as_a_user, server
):
    journal = folder / "journal.sqlite"
    command = ["run", "questions.jsonl", "--team", "vote:agents=2", "--no-baselines"]
    command += ["--out", "out", *server.flags]
    journal.chmod(0o444)
    assert len(as_a_user("export", "out").stdout.splitlines()) == 30
    refused = as_a_user(*command)
    assert (refused.returncode, "read-only" in refused.stderr, len(server.calls)) == (2, True, 30)
    journal.chmod(0o644)
    assert (as_a_user(*command).returncode, len(server.calls)) == (0, 60)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "command", ["export", "export --format csv", "export --format xlsx", "show", "report --json"]
)
def test_standard_output_on_a_full_disk_is_a_sentence(folder, command):
    with Path("/dev/full").open("wb") as full:
        arguments = [sys.executable, "-m", "moot", *command.split(), "out"]
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "No space left" in done.stderr.splitlines()[-1]
