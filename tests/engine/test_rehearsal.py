"""A folder of an earlier release is never paid for again unasked. See releases.py."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from releases import ARCHIVES, Fixed, start

import moot
from moot.run_folder import read_folder

BLANK_ROW = "What is 1 + 3?,\n"


@pytest.fixture(autouse=True)
def _provider():
    moot.register_provider("fixed", Fixed)


def unpack(release="0.2.0"):
    shutil.unpack_archive(ARCHIVES / f"{release}.zip")


def change(folder, *statements):
    with closing(sqlite3.connect(f"{folder}/journal.sqlite")) as journal, journal:
        for statement in statements:
            journal.execute(statement)


def reword(folder):
    """Make the folder one whose release worded every call differently."""
    change(folder, "UPDATE calls SET key = randomblob(16)")


def interrupt(folder, result):
    """Leave the folder as a kill would have, halfway through its calls."""
    change(
        folder,
        "DELETE FROM calls WHERE rowid > (SELECT count(*) / 2 FROM calls)",
        "DELETE FROM transcripts",
        f"DELETE FROM documents WHERE name = '{result}'",
        "UPDATE documents SET body = json_set(body, '$.teams', json('{}'), '$.votes', json('{}'),"
        " '$.baselines', json('[]')) WHERE name = 'manifest'",
    )


def paid(folder):
    with read_folder(Path(folder)) as opened:
        return opened.journal.ledger.calls()


def append(file, text):
    Path(file).write_text(Path(file).read_text() + text)


def assert_refused(study, **settings):
    before = {path: path.read_bytes() for path in Path(study).iterdir()}
    with pytest.raises(moot.BadInput, match="add --pay-again"):
        start(study, **settings)
    assert {path: path.read_bytes() for path in Path(study).iterdir()} == before


@pytest.mark.parametrize(
    ("release", "study"),
    [("0.1.0", "tune"), ("0.1.0", "train"), ("0.2.0", "label"), ("0.2.0", "train-cases")],
)
def test_finished_work_is_paid_for_again_only_with_consent(release, study):
    unpack(release)
    reword(study)
    before = paid(study)
    assert_refused(study)
    paid_again = start(study, pay_again=True).summary.spend.calls
    assert before < paid_again == start(study).summary.spend.calls


def test_the_command_refuses_too(cli):
    unpack()
    reword("label")
    outcome = cli("label", "label.toml", "--to", "done.csv")
    assert (outcome.code, "--pay-again" in outcome.err) == (2, True)
    assert not Path("done.csv").exists()


def test_a_folder_that_is_already_migrated_is_still_guarded():
    unpack()
    start("label")
    reword("label")
    assert_refused("label")


def test_a_call_that_the_old_job_never_made_is_not_added_unasked():
    unpack()
    change("tune", "DELETE FROM calls WHERE rowid = 1")
    assert_refused("tune")


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize("more", [{"limit": 3}, {"trials": 2}, {"team": "society:rounds=RR"}])
def test_a_run_takes_more_questions_trials_and_teams(release, more):
    unpack(release)
    before = paid("run")
    assert start("run", **more).summary.spend.calls > before


def test_a_run_whose_calls_differ_keeps_its_finished_transcripts():
    unpack()
    reword("run")
    before = paid("run")
    assert start("run").summary.spend.calls == before


def test_a_new_row_to_label_pays_for_itself_alone():
    unpack()
    append("partly.csv", BLANK_ROW)
    before = paid("label")
    assert start("label").summary.spend.calls == before + 3


def test_a_new_row_or_column_does_not_ask_for_the_old_rows_again():
    unpack()
    reword("label")
    append("partly.csv", BLANK_ROW)
    assert_refused("label")
    lines = Path("partly.csv").read_text().splitlines()
    Path("partly.csv").write_text("".join(f"{line},note\n" for line in lines))
    assert_refused("label")


def test_a_new_known_row_asks_for_the_calls_that_it_may_change():
    unpack()
    reword("label")
    append("partly.csv", "What is 2 + 2?,4\n")
    before = paid("label")
    assert start("label").summary.spend.calls > before


def test_a_correction_asks_for_the_calls_that_it_may_change(cli):
    unpack()
    assert cli("export", "label", "--format", "csv", "--to", "done.csv").code == 0
    reword("label")
    assert_refused("label", to="done.csv")
    *rows, last = Path("done.csv").read_text("utf-8-sig").splitlines()
    cells = last.split(",")
    cells[rows[0].split(",").index("moot_answer")] = "77"
    Path("done.csv").write_text("\n".join([*rows, ",".join(cells)]))
    before = paid("label")
    assert start("label", to="done.csv").summary.spend.calls > before


@pytest.mark.parametrize(
    ("study", "result"), [("tune", "tuning"), ("label", "labelling"), ("train", "training")]
)
def test_an_interrupted_job_is_finished_unless_its_first_half_would_be_redone(study, result):
    unpack()
    whole = paid(study)
    interrupt(study, result)
    shutil.copytree(study, "interrupted")
    assert start(study).summary.spend.calls == whole
    shutil.rmtree(study)
    shutil.move("interrupted", study)
    reword(study)
    assert_refused(study)
