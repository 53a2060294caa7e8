"""A run as rows for other programs."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from moot.study.folder import Folder
from moot.teams import Transcript


def transcript_row(transcript: Transcript) -> dict[str, Any]:
    turns = list(transcript.turns())
    row = {
        "team": transcript.team,
        "id": transcript.id,
        "trial": transcript.trial,
        "answer": transcript.answer,
        "correct": transcript.correct,
        "status": transcript.status,
        "agreement": transcript.agreement,
        "rounds": [[turn.answer for turn in turns] for turns in transcript.rounds],
        "calls": transcript.calls,
        "input_tokens": transcript.input_tokens,
        "output_tokens": transcript.output_tokens,
        "forced": sum(turn.forced for turn in turns),
        "cut_off": sum(turn.cut_off for turn in turns),
    }
    return row | {"error": transcript.error or None}


def long_rows(folder: Folder) -> Iterator[dict[str, Any]]:
    """One per team, question and trial, with the user's own columns under `row`."""
    for question in folder.questions():
        for transcript in folder.transcripts(question.id, texts=False):
            yield transcript_row(transcript) | {"row": question.row}


def write_jsonl(folder: Folder, file: BinaryIO) -> None:
    for row in long_rows(folder):
        file.write(msgspec.json.encode(row) + b"\n")
