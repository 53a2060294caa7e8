"""The job of `moot report`: a run's page, and its tables and figures as files of their own."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryFile

from moot.analysis import Summary
from moot.analysis.words import distinguishing_words
from moot.common.errors import BadInput
from moot.common.files import replacing
from moot.common.text import counted, dollars
from moot.report.content import Section
from moot.report.figures.svg import light_svg
from moot.report.formats.latex import latex_table
from moot.report.formats.markdown import markdown_table
from moot.report.page.archive import Archive
from moot.report.page.html import page_html
from moot.report.sections import Findings, sections_of
from moot.run_folder import RunFolder
from moot.teams import Turn

PAGE_FILE = "report.html"
TABLES_FOLDER = "tables"
FIGURES_FOLDER = "figures"
CALLS_FOR_WORDS = 10_000
"""Counting words is slow, and this many replies show the telling ones."""
TABLE_FORMATS = {"md": markdown_table, "tex": latex_table}


def publish_report(
    run: RunFolder, summary: Summary, *, tables: str | None = None, figures: bool = False
) -> list[Section]:
    """`tables` is one of TABLE_FORMATS. Returns what the page says, for the terminal."""
    try:
        with TemporaryFile(dir=run.path) as spool:
            archive = Archive(list(run.manifest.teams), spool)
            stride = max(1, summary.spend.calls // CALLS_FOR_WORDS)
            words = distinguishing_words(_archived_turns(run, archive, stride))
            sections = sections_of(Findings(summary, words, stride, _unfinished(run)))
            svgs = {one.name: light_svg(one) for section in sections for one in section.figures}
            title = Path(run.dataset.source).name or run.path.resolve().name
            page = page_html(title, _facts(run, summary), sections, svgs, archive)
            _write(run.path / PAGE_FILE, page)
        if tables:
            as_text = TABLE_FORMATS[tables]
            texts = {one.name: as_text(one) for section in sections for one in section.tables}
            _write_each(run.path / TABLES_FOLDER, texts, tables)
        if figures:
            _write_each(run.path / FIGURES_FOLDER, svgs, "svg")
    except OSError as error:
        raise BadInput(f"Cannot write the report in {run.path}: {error.strerror}.") from None
    return sections


def _archived_turns(run: RunFolder, archive: Archive, stride: int) -> Iterator[Turn]:
    """Archives every question, and on the way yields the turns of one in every `stride`."""
    answered = ((q, its) for q in run.questions() if (its := run.transcripts(q.id)))
    for number, (question, transcripts) in enumerate(answered):
        archive.add(question, transcripts)
        if number % stride == 0:
            yield from dict.fromkeys(turn for one in transcripts for turn in one.turns())


def _unfinished(run: RunFolder) -> int:
    manifest = run.manifest
    if manifest.job in ("train", "tune", "serve"):
        return 0  # These choose their work as they go.
    questions = run.questions()
    graded = sum(bool(question.answers) for question in questions)
    due = (graded if name in manifest.baselines else len(questions) for name in manifest.teams)
    return max(0, sum(due) * manifest.trials - len(run.journal.finished()))


def _facts(run: RunFolder, summary: Summary) -> list[tuple[str, str]]:
    manifest, spend = run.manifest, summary.spend
    models = list(
        dict.fromkeys(model for team in manifest.teams.values() for model in team.all_models)
    )
    baselines = len(manifest.baselines)
    teams = f"{len(manifest.teams) - baselines:,}"
    facts = {
        "Model" if len(models) == 1 else "Models": ", ".join(models),
        "Questions": f"{len(run.questions()):,}",
        "Trials": str(manifest.trials),
        "Teams": ""
        if summary.probe
        else teams + f" + {counted(baselines, 'baseline')}" * (baselines > 0),
        "Calls paid for": f"{spend.calls:,}",
        "Tokens in / out": f"{spend.input_tokens:,} / {spend.output_tokens:,}",
        "Cost": dollars(spend.cost) if spend.cost else "",
    }
    return [(name, value) for name, value in facts.items() if value]


def _write_each(folder: Path, texts: Mapping[str, str], ending: str) -> None:
    folder.mkdir(exist_ok=True)
    for name, text in texts.items():
        _write(folder / f"{name}.{ending}", [text])


def _write(path: Path, pieces: Iterable[str]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(pieces)
