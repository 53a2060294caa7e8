"""A job states one total as it starts, and its progress never passes that."""

import re
from io import StringIO

import pytest
from rich.console import Console
from scripted_server import completion

from moot.cli.console import progress_bar
from moot.engine.progress import Progress
from moot.engine.settings import gather_settings
from moot.workflow.jobs import start_job


class Positions(Progress):
    """Each total that is announced, and how far the job was as each call was paid for."""

    def __init__(self):
        self.totals, self.done, self.at_calls = [], 0, []

    def planned(self, steps):
        self.totals.append(steps)

    def paid(self, reply):
        self.at_calls.append(self.done)

    def finished(self, step=None):
        self.done += 1

    def skipped(self, steps):
        self.done += steps


@pytest.fixture
def positions(server, sums):
    server.script = lambda call: completion("Final answer: 4", usage=(100, 100))

    def run(job, rows, **more):
        given = {"data": sums(rows), "model": "openai/m", "base_url": server.url, "out": "out"}
        start_job(job, gather_settings(given | more, job)).run(progress := Positions())
        return progress

    return run


def test_a_search_has_one_total_and_a_second_start_goes_on_from_the_first(positions, server):
    first = positions("tune", 70, team=["vote:agents=3", "vote:agents=5"])
    assert first.totals == [first.done]
    assert first.at_calls[0] == 0
    assert first.done / 2 < first.at_calls[-1] < first.done
    calls = len(server.calls)
    second = positions("tune", 70, team=["vote:agents=3", "vote:agents=9"])
    assert second.totals == [second.done]
    assert second.at_calls[0] == calls


def test_the_total_of_a_capped_search_is_what_the_cap_affords(positions, server):
    progress = positions("tune", 2000, team=["vote:agents=3"], budget_tokens=40_000)
    (total,) = progress.totals
    assert len(server.calls) / 3 < total < len(server.calls) * 3
    assert progress.done == total


def test_a_probe_in_waves_has_one_total(positions):
    progress = positions("probe", 12, budget_tokens=10_000_000)
    assert progress.totals == [progress.done]
    assert progress.done % 12 == 0 < progress.done


def test_the_bar_is_first_drawn_with_its_total(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    terminal = Console(file=StringIO(), force_terminal=True, color_system=None)
    monkeypatch.setattr("moot.cli.console.err", terminal)
    with progress_bar() as bar:
        bar.planned(7)
    assert set(re.findall(r"\d+/\d+", terminal.file.getvalue())) == {"0/7"}
