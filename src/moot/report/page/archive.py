"""The page's transcripts: compressed chunks, which `browser.js` decodes when they are wanted.

A chunk holds whole questions, and each of its texts once. A small index of every transcript
serves the filters, so that only a search has to open every chunk.
"""

import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import IO, Any

import msgspec

from moot.questions import Question
from moot.teams import Transcript, Turn

CHUNK_CHARACTERS = 200_000
CHUNK_TRANSCRIPTS = 2_000
MIN_SHARED_QUOTE_LENGTH = 40
OUTCOMES = ("right", "wrong", "ungraded")
STATUSES = ("ok", "tie", "unparsed", "truncated", "failed")


class Archive:
    def __init__(self, teams: Sequence[str], spool: IO[bytes]) -> None:
        """Start an archive. Finished chunks go to the file `spool`, to keep memory low."""
        self._teams = {name: number for number, name in enumerate(teams)}
        self._spool = spool
        self._chunk = _Chunk()
        self._starts = [0]
        self._rows: list[tuple[int, int, int, bool]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, question: Question, transcripts: Sequence[Transcript]) -> None:
        self._chunk.add(question, transcripts)
        for transcript in transcripts:
            team = self._teams.setdefault(transcript.team, len(self._teams))
            outcome = {True: 0, False: 1, None: 2}[transcript.correct]
            status = STATUSES.index(transcript.status)
            self._rows.append((team, outcome, status, _changed_its_mind(transcript)))
        if self._chunk.is_full:
            self._close_chunk()

    def packed(self) -> tuple[str, Iterator[str]]:
        """Return the index and the chunks, in Base64."""
        self._close_chunk()
        index = {
            "teams": list(self._teams),
            "outcomes": OUTCOMES,
            "statuses": STATUSES,
            "starts": self._starts,
            "rows": self._rows,
        }
        self._spool.seek(0)
        return _pack(index).decode(), (line.decode().rstrip() for line in self._spool)

    def _close_chunk(self) -> None:
        if self._chunk.transcripts:
            self._spool.write(_pack(self._chunk.contents()) + b"\n")
            self._starts.append(len(self._rows))
        self._chunk = _Chunk()


class _Chunk:
    def __init__(self) -> None:
        self.transcripts: list[dict[str, Any]] = []
        self._questions: list[dict[str, Any]] = []
        self._texts: dict[str, int] = {}
        self._turns: dict[Turn, int] = {}
        self._packed_turns: list[dict[str, Any]] = []
        self._characters = 0

    @property
    def is_full(self) -> bool:
        return self._characters > CHUNK_CHARACTERS or len(self.transcripts) > CHUNK_TRANSCRIPTS

    def contents(self) -> dict[str, Any]:
        return {
            "texts": list(self._texts),
            "questions": self._questions,
            "turns": self._packed_turns,
            "transcripts": self.transcripts,
        }

    def add(self, question: Question, transcripts: Sequence[Transcript]) -> None:
        self.transcripts += (self._transcript(question, one) for one in transcripts)
        self._questions.append(
            {
                "id": question.id,
                "text": self._text(question.text),
                "choices": question.choices,
                "answers": question.answers,
            }
        )

    def _transcript(self, question: Question, transcript: Transcript) -> dict[str, Any]:
        rounds = []
        latest: dict[int, Turn] = {}
        for turns in transcript.rounds:
            rounds.append([self._turn(turn, question, latest) for turn in turns])
            latest.update((turn.seat, turn) for turn in turns)
        return {
            "question": len(self._questions),
            "trial": transcript.trial,
            "rounds": rounds,
            "answer": transcript.answer,
            "right": transcript.right,
            "agreement": round(transcript.agreement, 3),
            "calls": transcript.calls,
            "tokens": transcript.tokens,
            "error": transcript.error,
            "confidence": transcript.confidence,
            "calibrated": transcript.calibrated,
            "grade": transcript.grade,
        }

    def _turn(self, turn: Turn, question: Question, latest: dict[int, Turn]) -> int:
        """Store a turn once, however many teams share it, and return its number."""
        number = self._turns.setdefault(turn, len(self._turns))
        if number == len(self._packed_turns):
            quotes = [question.text, *(latest[seat].text for seat in turn.heard if seat in latest)]
            prompt = [self._text(piece) for piece in _cut_around(quotes, turn.prompt)]
            fields = msgspec.to_builtins(turn)
            fields["system"] = self._text(turn.system)
            fields["recalled"] = [(self._text(text), answer) for text, answer in turn.recalled]
            self._packed_turns.append(fields | {"prompt": prompt, "text": self._text(turn.text)})
        return number

    def _text(self, text: str) -> int:
        if text not in self._texts:
            self._texts[text] = len(self._texts)
            self._characters += len(text)
        return self._texts[text]


def _cut_around(quotes: Sequence[str], prompt: str) -> Iterator[str]:
    """Split a prompt around the texts that it quotes, which are stored already."""
    long = (quote for quote in quotes if len(quote) >= MIN_SHARED_QUOTE_LENGTH)
    done = 0
    for start, quote in sorted((prompt.find(quote), quote) for quote in long):
        if start >= done:
            yield from (prompt[done:start], quote)
            done = start + len(quote)
    yield prompt[done:]


def _changed_its_mind(transcript: Transcript) -> bool:
    """Tell whether any agent gave two different answers."""
    first: dict[int, str] = {}
    return any(
        first.setdefault(turn.seat, turn.answer) != turn.answer
        for turn in transcript.turns()
        if turn.answer is not None and not turn.remark
    )


def _pack(value: object) -> bytes:
    # Above this level, the time grows much faster than the page shrinks.
    return b64encode(zlib.compress(msgspec.json.encode(value), 4))
