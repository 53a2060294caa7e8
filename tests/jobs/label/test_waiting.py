"""`moot label` does no work twice, and its progress has one total."""

import csv
from collections import OrderedDict
from pathlib import Path

import pytest
from scripted_server import error

from moot.engine.progress import Progress
from moot.engine.settings import gather_settings
from moot.models.embedded.embedder import Embedder
from moot.questions.generate import colours
from moot.teams.members import registry
from moot.workflow.jobs import start_job

COLOURS = {question.text: question.answers[0] for question in colours().questions}
TEXTS = [f"{start} {text}" for start in ("a", "the", "my") for text in COLOURS][:120]
UNCHANGED = "Nothing has changed"


def write(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def colour_of(text):
    return COLOURS[text.partition(" ")[2]]


def write_sheet(known=70):
    labels = [colour_of(text) if n < known else "" for n, text in enumerate(TEXTS)]
    write("sheet.csv", [{"text": t, "label": a} for t, a in zip(TEXTS, labels, strict=True)])


@pytest.fixture
def label(server, cli):
    server.script = lambda call: colour_of(call.prompt.splitlines()[0])
    write_sheet()
    flags = ["--model", "openai/m", "--base-url", server.url, "--reply", "direct"]
    return lambda *more: cli(
        "label", "sheet.csv", "--out", "out", "--to", "done.csv", *flags, *more
    )


@pytest.fixture
def embedded(monkeypatch):
    """The lists of texts that the embedder is given."""
    monkeypatch.setattr("moot.teams.vectors.cache_folder", lambda name: Path())
    monkeypatch.setattr("moot.teams.cases._casebooks", OrderedDict())
    batches, embed = [], Embedder.embed

    def noting(self, texts):
        batches.append(list(texts))
        return embed(self, texts)

    monkeypatch.setattr(Embedder, "embed", noting)
    return batches


def test_rows_are_embedded_together_and_once(label, embedded):
    assert label("--team", "single:memory=cases").code == 0
    together = [text for batch in embedded if len(batch) > 1 for text in batch]
    assert sorted(together) == sorted(TEXTS)
    assert len(embedded) < 8


def test_a_dry_run_embeds_only_a_few_rows(label, embedded):
    assert label("--dry-run").code == 0
    assert 0 < sum(map(len, embedded)) < 30


@pytest.mark.pages
def test_a_rerun_leaves_everything_as_it_was(label, monkeypatch):
    first = label()
    sheet, page = Path("done.csv").read_bytes(), Path("out/report.html").stat().st_mtime_ns
    Path("done.csv").unlink()
    monkeypatch.setattr("moot.jobs.label.job.choose_team", None)
    again = label()
    assert (again.code, again.out) == (0, first.out) and UNCHANGED not in first.err
    assert Path("done.csv").read_bytes() == sheet
    assert Path("out/report.html").stat().st_mtime_ns == page


@pytest.mark.pages
def test_a_page_that_is_cut_short_or_outdated_is_drawn_again(label):
    label("--team", "single")
    page = Path("out/report.html")
    whole = page.read_bytes()
    page.write_bytes(whole[:1000])
    label("--team", "single")
    assert page.read_bytes() == whole
    write_sheet(known=80)
    label("--team", "single")
    assert page.read_bytes().splitlines()[:-1] != whole.splitlines()[:-1]


def type_a_correction():
    rows = read("done.csv")
    other = next(c for c in COLOURS.values() if c != rows[-1]["moot_answer"])
    rows[-1]["moot_answer"] = other
    write("done.csv", rows)


CHANGES = {
    "a known answer": lambda: write_sheet(known=71),
    "a typed correction": type_a_correction,
    "a lost team file": Path("out/team.toml").unlink,
    "an edited team file": lambda: Path("out/team.toml").write_text("# mine\n"),
    "a setting": lambda: ["--precision", 80],
    "a price": lambda: ["--price", "openai/m=1,1"],
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_has_the_work_done_again(label, change):
    label("--team", "single")
    assert UNCHANGED in label("--team", "single").err
    flags = CHANGES[change]()
    flags = ["--team", "single", *(flags if isinstance(flags, list) else [])]
    changed = label(*flags)
    assert changed.code == 0 and UNCHANGED not in changed.err
    assert UNCHANGED in label(*flags).err


def test_a_failed_call_is_tried_again_though_it_left_no_row_unanswered(label, server):
    answer = server.script
    server.script = lambda call: error(400, "No.") if call.prompt == TEXTS[0] else answer(call)
    label("--team", "single")
    server.script = answer
    server.calls.clear()
    label("--team", "single")
    assert [call.prompt for call in server.calls] == TEXTS[:1]


def test_a_users_member_is_never_fitted_on_a_sample(label, cli, monkeypatch):
    monkeypatch.setattr(registry, "_PREDICTORS", dict(registry._PREDICTORS))
    sizes = []

    @registry.register_member
    class Counting(registry.Predictor):
        name = "counting"

        def fit(self, questions, answers):
            sizes.append(len(questions))

        def predict(self, question):
            return None

    assert cli("label", "sheet.csv", "--team", "counting", "--dry-run").code == 0
    assert min(sizes) > 50


def test_a_users_member_is_always_asked_again(label, cli, monkeypatch):
    monkeypatch.setattr(registry, "_PREDICTORS", dict(registry._PREDICTORS))
    for colour in sorted(set(map(colour_of, TEXTS[:70])))[:2]:
        Path("mine.py").write_text(
            "import moot\n@moot.register_member\nclass Steady(moot.Predictor):\n"
            f"    name = 'steady'\n    def predict(self, question): return {colour!r}\n"
        )
        flags = ["--plugin", "mine.py", "--team", "steady", "--out", "out", "--to", "done.csv"]
        outcome = cli("label", "sheet.csv", *flags)
        assert outcome.code == 0 and UNCHANGED not in outcome.err


class Tally(Progress):
    def __init__(self):
        self.totals, self.done = [], 0

    def planned(self, steps):
        self.totals.append(steps)

    def finished(self, step=None):
        self.done += 1

    def skipped(self, steps):
        self.done += steps


@pytest.mark.parametrize("more", [{}, {"agree": 90, "model": ["openai/m", "openai/n"]}])
def test_progress_has_one_total_and_reaches_it(label, server, more):
    given = {"data": "sheet.csv", "model": "openai/m", "base_url": server.url, "reply": "direct"}
    job = start_job("label", gather_settings(given | {"out": "out"} | more, "label"))
    job.run(tally := Tally())
    assert tally.totals == [tally.done] and tally.done >= 100


def test_a_run_with_baselines_has_one_total_too(server, sums):
    server.script = lambda call: "Final answer: 4"
    given = {"data": sums(5), "model": "openai/m", "base_url": server.url, "team": "society"}
    start_job("run", gather_settings(given, "run")).run(tally := Tally())
    (total,) = tally.totals
    assert 5 < total / 2 < tally.done <= total
