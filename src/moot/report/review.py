"""A labelled sheet, and the review of it: doubtful rows go out, and corrections come back."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from moot.analysis.labelling import Labelling
from moot.answers import Record
from moot.common.errors import BadInput
from moot.common.hashing import digest
from moot.common.text import brief
from moot.questions import Form, Question, as_text
from moot.questions.formats import read_file
from moot.questions.formats.grid import Hints
from moot.questions.names import name_key
from moot.report.spreadsheets import Row
from moot.run_folder import RunFolder
from moot.run_folder.corrections import Correction, corrections_of, wording
from moot.teams import Transcript

ADDED_COLUMNS = ("moot_answer", "moot_confidence", "moot_review", "moot_status", "moot_calibrated")
BLANK_CELLS = dict(zip(ADDED_COLUMNS, (None, None, "yes", "not asked", None), strict=True))
SCORE_COLUMNS = ("moot_score", "moot_reason")
KEY, CORRECTION = "moot_id", "moot_correction"
CONFIRMED = "ok"
"""In place of a correction, it accepts the answer that is shown."""


class Sheet:
    """The user's rows, each with its correction, else its known answer, else the team's."""

    def __init__(self, folder: RunFolder) -> None:
        if folder.manifest.job != "label":
            raise BadInput(
                f"{folder.path} is a folder of moot {folder.manifest.job}, not of label."
            )
        self._folder, self._done = folder, folder.document("labelling", Labelling)
        self._corrected = corrections_of(folder).answers(folder.dataset.questions)
        self._disputes = {one.id: one for one in self._done.disputes} if self._done else {}
        scored = SCORE_COLUMNS if self._done and self._done.by_score else ()
        self.added = [*ADDED_COLUMNS, *field_cells(folder.dataset.form, None), *scored]
        ours = {*self.added, KEY, CORRECTION, "moot_agreement"}
        self._own = [name for name in folder.dataset.columns if name not in ours]

    def table(self) -> tuple[list[str], Iterator[Row]]:
        rows = (question.row | self._cells(question) for question in self._folder.dataset.questions)
        return [*self._own, *self.added], rows

    def doubtful(self, count: int) -> list[Question]:
        """The rows most worth a look: disputed known answers, then the least sure of the marked."""
        cells = [(question, self._cells(question)) for question in self._folder.questions()]
        marked = [(q, its) for q, its in cells if its["moot_review"] == "yes"]
        order = "moot_score" if "moot_score" in self.added else "moot_confidence"
        marked.sort(key=lambda pair: (not pair[0].answers, pair[1].get(order) or 0))
        # One of each wording, as a correction teaches its duplicates too.
        distinct = {question.fingerprint: question for question, _ in reversed(marked)}
        return [q for q, _ in marked if distinct[q.fingerprint] is q][:count]

    def audit(self, count: int) -> list[Question]:
        """Draw this many more rows at random from those without a known answer, and record it.

        A row that was corrected for being doubtful counts if it is drawn, or the sample would
        lack hard rows.
        """
        folder = self._folder
        rows = [question for question in folder.questions() if not question.answers]
        rows.sort(key=lambda question: digest("audit", folder.manifest.seed, question.id))
        drawn, open_rows = [], list[Question]()
        for question in rows:
            if len(open_rows) == count:
                break
            drawn.append(question.id)
            if question.id not in self._corrected:
                open_rows.append(question)
        before = corrections_of(folder)
        audited = tuple(dict.fromkeys([*before.audited, *drawn]))
        folder.journal.put_documents(corrections=replace(before, audited=audited))
        return open_rows

    def for_review(self, questions: Sequence[Question]) -> tuple[list[str], Iterator[Row]]:
        def row(question: Question) -> Row:
            cells = question.row | self._cells(question) | {KEY: _key(question)}
            if dispute := self._disputes.get(question.id):
                cells |= {"moot_answer": dispute.answer, "moot_confidence": dispute.confidence}
            return cells

        columns = [KEY, *self._own, "moot_answer", CORRECTION, "moot_confidence", "moot_status"]
        return columns, map(row, questions)

    def can_confirm(self, question: Question) -> bool:
        """Whether `ok` accepts the answer shown, which it cannot if it is an answer itself."""
        options = self._folder.dataset.form.kind_for(question).options
        return all(option.casefold() != CONFIRMED for option in options)

    def read_corrections(self, path: Path) -> tuple[int, list[str]]:
        """Keep the file's usable corrections. Returns their number, and a line for each other."""
        found, problems = self._corrections_in(path)
        before = corrections_of(self._folder)
        self._folder.journal.put_documents(corrections=replace(before, by_id=before.by_id | found))
        return len(found), problems

    def has_unread_corrections(self, path: Path) -> bool:
        with suppress(BadInput):
            found, problems = self._corrections_in(path)
            return bool(problems) or not found.items() <= corrections_of(self._folder).by_id.items()
        return False

    def _corrections_in(self, path: Path) -> tuple[dict[str, Correction], list[str]]:
        folder = self._folder
        table = read_file(path, Hints({name_key(KEY), name_key(CORRECTION)}, None, ""))
        keys = {name_key(name): name for name in (KEY, CORRECTION, "moot_answer")}
        names = {keys[name_key(name)]: name for name in table.columns if name_key(name) in keys}
        for needed in (KEY, CORRECTION):
            if needed not in names:
                raise BadInput(f"{path} has no column {needed}; start from moot review --to.")
        questions = {_key(question): question for question in folder.questions()}
        found: dict[str, Correction] = {}
        problems, conflicts = [], set()
        for location, cells in table.rows:
            if not (given := as_text(cells.get(names[CORRECTION]))):
                continue
            key = as_text(cells.get(names[KEY]))
            if (question := questions.get(key.casefold())) is None:
                problems.append(f"{location}: the {KEY} {brief(key)!r} matches no row.")
                continue
            if given.casefold() == CONFIRMED and self.can_confirm(question):
                given = as_text(cells.get(names.get("moot_answer", "")))
            if not given:
                problems.append(f"{location}: there is no moot_answer for {CONFIRMED} to accept.")
            elif (answer := self._answer(question, given)) is None:
                form = folder.dataset.form.kind_for(question).form
                problems.append(f"{location}: {brief(given)!r} is not {brief(form, 300)}.")
            elif (
                found.setdefault(question.id, Correction(answer, wording(question))).answer
                != answer
            ):
                conflicts.add(question.id)
                problems.append(f"{location}: an earlier line corrects this row differently.")
        return {name: its for name, its in found.items() if name not in conflicts}, problems

    def _answer(self, question: Question, text: str) -> str | None:
        kind = self._folder.dataset.form.kind_for(question)
        # A CSV file has an apostrophe before text that could be taken for a formula.
        return kind.known(text) or kind.known(text.removeprefix("'"))

    def _cells(self, question: Question) -> Row:
        cells: tuple[Any, ...]
        form, sure, scored = self._folder.dataset.form, None, {}
        if question.id in self._corrected:
            cells = (self._corrected[question.id], 1.0, "no", "corrected", None)
        elif question.answers and question.id in self._disputes:
            cells = (question.answers[0], None, "yes", "disputed", None)
        elif question.answers:
            cells = (question.answers[0], 1.0, "no", "known", None)
        elif transcript := self._transcript(question):
            confidence, calibrated = confidence_cells(transcript)
            review = "no" if self._done and not self._done.needs_review(transcript) else "yes"
            cells = (transcript.answer, confidence, review, transcript.status, calibrated)
            sure = transcript.field_confidences
            scored = score_cells(transcript) if self._done and self._done.by_score else {}
        else:
            cells = tuple(BLANK_CELLS.values())
        fields = field_cells(form, cells[0], sure)
        return dict(zip(ADDED_COLUMNS, cells, strict=True)) | fields | scored

    def _transcript(self, question: Question) -> Transcript | None:
        return next(iter(self._folder.transcripts(question.id, texts=False)), None)


def confidence_cells(transcript: Transcript) -> tuple[float | None, str | None]:
    """A row's confidence, and whether it is calibrated."""
    if transcript.confidence is None:
        return None, None
    # Raw probabilities may differ only in their sixth decimal.
    digits, mark = (4, "yes") if transcript.calibrated else (8, "no")
    return round(transcript.confidence, digits), mark


def score_cells(transcript: Transcript | None) -> Row:
    score = transcript and transcript.score
    cells = (score.value, score.explanation or None) if score else (None, None)
    return dict(zip(SCORE_COLUMNS, cells, strict=True))


def field_cells(
    form: Form, answer: str | None, confidences: Mapping[str, float] | None = None
) -> Row:
    """A record's fields and their confidences, as moot_answer.NAME and moot_confidence.NAME."""
    if not form.schema:
        return {}
    kind, cells = Record(source=form.schema), dict[str, Any]()
    values = kind.parts(answer) if answer and kind.known(answer) else {}
    for name in kind.fields:
        cells[f"moot_answer.{name}"] = values.get(name)
        sure = (confidences or {}).get(name)
        cells[f"moot_confidence.{name}"] = sure and round(sure, 8)
    return cells


def _key(question: Question) -> str:
    """An id that no spreadsheet program takes for a number or a date. An edit changes it."""
    return f"row-{digest(question.id, wording(question)).hex()[:12]}"
