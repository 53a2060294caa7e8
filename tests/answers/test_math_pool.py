import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from moot.answers.math_pool import MathPool
from moot.common.errors import MootError

HOPELESS = "9^{9^{9^{9}}}"


def run_script(source, *arguments):
    command = [sys.executable, "-X", "dev", "-c", source, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_a_hopeless_expression_holds_up_nothing_else():
    with closing(MathPool(seconds=600, size=2)) as pool:
        stuck = pool.check(HOPELESS)
        assert pool.check(HOPELESS) is stuck
        assert pool.check("2^3", "8").result()
        assert not stuck.done()


def test_a_worker_that_runs_out_of_time_is_replaced():
    with closing(MathPool(seconds=1, size=1)) as pool:
        assert not pool.check(HOPELESS).result()
        assert pool.check(HOPELESS).done()
        assert pool.check("2^3", "8").result()


def test_a_worker_that_cannot_start_is_an_error_and_not_a_wrong_answer(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    with closing(MathPool()) as pool, pytest.raises(MootError, match="cannot be compared"):
        pool.check("x").result()


def test_a_script_without_a_main_guard_ends_quietly_and_leaves_no_worker():
    done = run_script(
        "import sys, psutil, moot.answers as answers\n"
        "assert answers.Math().same('2^3', '8') and 'sympy' not in sys.modules\n"
        "print(psutil.Process().children()[0].pid)"
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert not psutil.pid_exists(int(done.stdout))


def test_a_busy_worker_ends_after_its_parent_is_killed():
    done = run_script(
        "import sys, time, psutil; from moot.answers.math_pool import MathPool\n"
        "pool = MathPool(seconds=600); pool.check('2').result()\n"
        "(worker,) = psutil.Process().children(); idle = worker.cpu_times().user\n"
        "pool.check(sys.argv[1])\n"
        "while worker.cpu_times().user < idle + 0.3: time.sleep(0.05)\n"
        "print(worker.pid, flush=True); psutil.Process().kill()",
        HOPELESS,
    )
    with suppress(psutil.NoSuchProcess):
        worker, deadline = psutil.Process(int(done.stdout)), time.monotonic() + 60
        while worker.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                worker.kill()
                pytest.fail("The worker outlived its parent.")
            time.sleep(0.05)


def test_sympy_cannot_be_made_to_run_text(tmp_path):
    done = run_script(
        "import sys, sympy; from moot.answers.math_worker import forbid_code\n"
        "forbid_code(); print(sympy.sympify('3/6'))\n"
        "sympy.sympify(f'open({sys.argv[1]!r}, \"w\")')",
        tmp_path / "made",
    )
    assert done.stdout == "1/2\n"
    assert "Only numerals" in done.stderr
    assert not (tmp_path / "made").exists()
