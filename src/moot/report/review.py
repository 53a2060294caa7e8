"""A labelled sheet, and the review of it: doubtful rows go out, and corrections come back."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from moot.analysis.labelling import Labelling
from moot.answers import Record
from moot.common.errors import BadInput
from moot.questions import Form, Question
from moot.report.spreadsheets import Row
from moot.run_folder import RunFolder
from moot.run_folder.copies import repeated_answers, wording_of
from moot.run_folder.corrections import corrections_of, in_audit_order
from moot.run_folder.stamps import CORRECTION, KEY, Stamper
from moot.run_folder.typed import read_typed
from moot.teams import Transcript

ADDED_COLUMNS = ("moot_answer", "moot_confidence", "moot_review", "moot_status", "moot_calibrated")
BLANK_CELLS = dict(zip(ADDED_COLUMNS, (None, None, "yes", "not asked", None), strict=True))
SCORE_COLUMNS = ("moot_score", "moot_reason")


class Sheet:
    """The user's rows, each with its correction, else its text's known answer, else the team's."""

    def __init__(self, folder: RunFolder) -> None:
        if not folder.manifest.contents.sheet:
            raise BadInput(
                f"{folder.path} is a folder of moot {folder.manifest.job}, not of label."
            )
        self._folder, self._done = folder, folder.document("labelling", Labelling)
        self._corrected = corrections_of(folder).answers(folder.dataset.questions)
        self._disputes = (
            {dispute.id: dispute for dispute in self._done.disputes} if self._done else {}
        )
        self._repeats = repeated_answers(folder.dataset.questions, self._corrected)
        self._disputed_texts = {
            wording_of(question)
            for question in folder.dataset.questions
            if question.id in self._disputes and question.id not in self._corrected
        }
        scored = SCORE_COLUMNS if self._done and self._done.by_score else ()
        self.added = [*ADDED_COLUMNS, *field_cells(folder.dataset.form, None), *scored]
        self._stamper = Stamper(folder.dataset)
        self._own = list(self._stamper.names.values())

    def table(self) -> tuple[list[str], Iterator[Row]]:
        return [*self._own, *self.added], map(self._row, self._folder.dataset.questions)

    def doubtful(self, count: int) -> list[Question]:
        """The rows most worth a look: disputed known answers, then the least sure of the marked."""
        cells = [(question, self._cells(question)) for question in self._folder.questions()]
        marked = [(q, row) for q, row in cells if row["moot_review"] == "yes"]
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
        folder, seed = self._folder, self._folder.manifest.seed
        rows = [question for question in folder.questions() if not question.answers]
        drawn, open_rows = [], list[Question]()
        for question in in_audit_order(rows, seed):
            if len(open_rows) == count:
                break
            drawn.append(question.id)
            if question.id not in self._corrected:
                open_rows.append(question)
        before = corrections_of(folder)
        audited = tuple(dict.fromkeys([*before.audited, *drawn]))
        folder.journal.put_documents(corrections=replace(before, audited=audited, audit_seed=seed))
        return open_rows

    def for_review(self, questions: Sequence[Question]) -> tuple[list[str], Iterator[Row]]:
        def row(question: Question) -> Row:
            cells = self._row(question)
            if dispute := self._disputes.get(question.id):
                cells |= {"moot_answer": dispute.answer, "moot_confidence": dispute.confidence}
            return cells | {KEY: str(self._stamper.stamp(question, cells))}

        columns = [KEY, *self._own, "moot_answer", CORRECTION, "moot_confidence", "moot_status"]
        return columns, map(row, questions)

    def read_corrections(self, path: Path) -> tuple[int, list[str]]:
        """Keep the file's usable corrections. Returns their number, and a line for each other."""
        if (typed := read_typed(path, self._folder.dataset)) is None:
            raise BadInput(f"{path} has no column {KEY}; start from moot review --to.")
        after = corrections_of(self._folder).updated(typed.corrections)
        self._folder.journal.put_documents(corrections=after)
        kept = sum(after.by_id[name] is new for name, new in typed.corrections.items())
        return kept, list(typed.problems.values())

    def _row(self, question: Question) -> Row:
        return self._stamper.own_cells(question) | self._cells(question)

    def _cells(self, question: Question) -> Row:
        cells: tuple[Any, ...]
        form, sure, scored = self._folder.dataset.form, None, {}
        if question.id in self._corrected:
            cells = (self._corrected[question.id], 1.0, "no", "corrected", None)
        elif question.answers and question.id in self._disputes:
            cells = (question.answers[0], None, "yes", "disputed", None)
        elif question.answers:
            cells = (question.answers[0], 1.0, "no", "known", None)
        elif question.id in self._repeats and wording_of(question) in self._disputed_texts:
            cells = (self._repeats[question.id], None, "yes", "disputed", None)
        elif question.id in self._repeats:
            cells = (self._repeats[question.id], 1.0, "no", "known", None)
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
