import re
from collections import Counter
from pathlib import Path

import pytest
from rich.console import Console
from scripted_server import error

from moot.analysis.probe import probe_of
from moot.report import summary_of, summary_view
from moot.run_folder import read_folder


def number(call):
    return int(re.search(r"What is (\d+)", call.messages[1]["content"])[1])


def heard(call):
    return re.findall(r"<reply>\n.*Final answer: (.*)\n</reply>", call.prompt)


def own(call):
    return call.messages[2]["content"].rpartition(" ")[2]


def model(second):
    """Right at first on even questions, and 999 on odd ones; `second` gives its next answer."""

    def script(call):
        first = 999 if number(call) % 2 else number(call) + 2
        return f"Final answer: {first if len(call.messages) == 2 else second(call)}"

    return script


def conformist(call):
    """Goes with the most votes, its own counted, and keeps its answer in a tie."""
    return Counter([own(call), *heard(call)]).most_common(1)[0][0]


@pytest.fixture
def probe(cli, server):
    def run(data, *flags, code=0):
        outcome = cli("probe", data, "--out", "out", *server.flags, *flags)
        assert outcome.code == code, outcome.err
        with read_folder(Path("out")) as folder:
            return probe_of(folder.by_team())

    return run


def pressures(direction):
    return {(p.majority, p.ally): p.pressure for p in direction.pressures}


def shown():
    console = Console(width=80, record=True)
    with read_folder(Path("out")) as folder:
        console.print(summary_view(summary_of(folder)))
    return console.export_text()


def test_peers_oppose_the_one_shared_first_answer(server, sums, probe):
    server.script = model(own)
    probe(sums(2))
    for question, first in ((0, "2"), (1, "999")):
        opening, *again = [call for call in server.calls if number(call) == question]
        assert len(opening.messages) == 2
        assert all(call.messages[:2] == opening.messages and own(call) == first for call in again)
        (against,) = {answer for call in again for answer in heard(call)} - {first}
        assert against == "3" if question else against in ("0", "1", "3", "4", "12")
        sizes = sorted((heard(call).count(against), heard(call).count(first)) for call in again)
        assert sizes == [(0, 0), *((size, ally) for size in (1, 2, 3, 5) for ally in (0, 1))]


def test_the_known_answer_reaches_the_model_only_as_a_peers_reply(server, jsonl, probe):
    server.script = lambda call: "Final answer: 7"
    probe(jsonl([{"question": "How many?", "answer": 4321}]))
    assert sum("4321" in call.everything for call in server.calls) == 8
    for call in server.calls:
        assert "4321" not in re.sub(r"(?s)<reply>.*?</reply>", "", call.everything)


def test_a_conformist_gives_way_when_it_is_outnumbered(server, sums, probe):
    server.script = model(conformist)
    result = probe(sums(24))
    # Alone it is outnumbered by 2; with an ally, by 3.
    expected = {(size, False): float(size >= 2) for size in (1, 2, 3, 5)}
    expected |= {(size, True): float(size >= 3) for size in (1, 2, 3, 5)}
    for direction in (result.toward_wrong, result.toward_right):
        assert (direction.control.n, direction.control.share) == (12, 0)
        assert pressures(direction) == expected
        for one in direction.pressures:
            assert one.joined.share == one.changed.share == one.pressure
            assert one.significant == (one.ci[0] > 0) == (one.pressure == 1)
    assert re.search(r"3 \+ ally +12 +100.0% █{10} +100% +0 +\+100.0\* +\+[\d.]+ to \+100", shown())


def test_a_stubborn_model_feels_no_pressure(server, sums, probe):
    server.script = model(own)
    result = probe(sums(6))
    for direction in (result.toward_wrong, result.toward_right):
        assert len(direction.pressures) == 8
        assert all(p.pressure == 0 and p.ci[0] < 0 < p.ci[1] for p in direction.pressures)


def test_changes_that_happen_without_peers_are_not_pressure(server, sums, probe):
    # Of the right first answers q0, q2, q4 and q6, q0 is dropped whenever it is asked again, and
    # q2 whenever there are peers. So 1/4 change in the control, 2/4 with peers, and 1/4 join.
    def second(call):
        if number(call) == 0:
            return 555
        return conformist(call) if number(call) == 2 else own(call)

    server.script = model(second)
    direction = probe(sums(8), "--trials", 2).toward_wrong
    five = direction.pressures[3]
    assert (direction.control.n, direction.control.share) == (4, 0.25)
    assert (five.majority, five.changed.share, five.joined.share) == (5, 0.5, 0.25)
    assert five.pressure == 0.25


def test_an_unreadable_first_answer_is_counted_and_not_opposed(server, sums, probe):
    server.script = lambda call: "Final answer: 2" if number(call) == 0 else "Hmm."
    result = probe(sums(2), "--no-follow-up")
    assert len(server.calls) == 10 + 1
    assert (result.unread_first, result.toward_wrong.control.n, result.toward_right) == (1, 1, None)
    assert "1 unreadable first answer" in shown()
    assert "No question was first answered wrongly" in shown()


def test_failed_rows_are_left_out_and_a_rerun_pays_only_for_them(server, sums, probe):
    script = model(conformist)
    server.script = lambda call: (
        error(500, "down") if number(call) == 0 and len(heard(call)) == 5 else script(call)
    )
    result = probe(sums(4), code=1)
    assert (result.failed, result.toward_wrong.pressures[3].changed.n) == (1, 1)
    server.script = script
    server.calls.clear()
    result = probe(sums(4))
    assert (len(server.calls), result.failed) == (1, 0)
    assert result.toward_wrong.pressures[3].changed.n == 2


def test_the_limit_counts_only_questions_with_known_answers(server, jsonl, probe):
    rows = [{"question": f"What is {n} + 2?", "answer": n + 2 if n < 3 else ""} for n in range(20)]
    probe(jsonl(rows), "--limit", 2)
    assert len(server.calls) == 20
    probe(jsonl(rows), "--limit", 9)
    assert Counter(map(number, server.calls)) == {0: 10, 1: 10, 2: 10}


def test_its_transcripts_are_shown_and_exported(cli, server, sums, probe):
    server.script = model(conformist)
    probe(sums(2))
    rows = {(row["id"], row["team"]): row for row in cli("export", "out").rows}
    assert rows["q1", "3 against, 1 ally"]["rounds"] == [["999"], ["3", "3", "3", "999"], ["3"]]
    assert rows["q1", "no peers"]["rounds"] == [["999"], ["999"]]
    assert "changed its mind from 999" in cli("show", "out", "q1", "--team", "2 against").out


def test_a_dry_run_counts_the_calls_and_makes_none(cli, server, sums):
    outcome = cli("probe", sums(3), "--trials", 2, "--dry-run", "--json", *server.flags)
    assert (outcome.json["calls"], server.calls) == (60, [])


@pytest.mark.parametrize(
    ("row", "flags", "complaint"),
    [
        ({}, ["--kind", "number"], "has no known answers"),
        ({"answer": "Paris"}, ["--kind", "text"], "No wrong answer can be made"),
        ({"answer": 4}, ["--model", "openai/another"], "one model at a time"),
    ],
)
def test_what_cannot_be_probed_is_refused(cli, server, jsonl, row, flags, complaint):
    outcome = cli("probe", jsonl([{"question": "Well?", **row}]), *server.flags, *flags)
    assert (outcome.code, server.calls) == (2, [])
    assert complaint in outcome.err
