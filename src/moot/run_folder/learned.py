"""Reads what the team of a training learned, for the report."""

from collections.abc import Mapping
from dataclasses import dataclass

from moot.analysis import Training
from moot.analysis.training_log import TrainingLog
from moot.questions import Question
from moot.run_folder.folder import RunFolder
from moot.teams import Turn, agent_name
from moot.teams.memory import Memory


@dataclass(frozen=True)
class Learned:
    log: TrainingLog
    """Empty if the folder has none."""
    memory: Mapping[str, Memory]
    """That of the trained team, or of the latest stage while training is unfinished."""
    first_turns: Mapping[str, tuple[Question, Turn]]
    """By agent, the first test question that it answered, and its first turn there."""


def learned_of(folder: RunFolder, training: Training | None) -> Learned | None:
    if training is None:
        return None
    log = folder.document("training_log", TrainingLog) or TrainingLog()
    team = folder.manifest.teams.get(training.team)
    if training.chosen is None or team is None:
        return Learned(log, log.stages[-1].memory if log.stages else {}, {})
    return Learned(log, team.memory, _first_turns(folder, training.team))


def _first_turns(folder: RunFolder, name: str) -> dict[str, tuple[Question, Turn]]:
    def turns(question: Question, *, texts: bool) -> list[Turn]:
        own = (t for t in folder.transcripts(question.id, texts=texts) if t.team == name)
        return [turn for transcript in own for turn in transcript.turns()]

    first: dict[int, tuple[Question, Turn]] = {}
    for question in folder.questions():
        # The later steps of a cascade answer only some questions.
        if any(turn.seat not in first for turn in turns(question, texts=False)):
            for turn in turns(question, texts=True):
                first.setdefault(turn.seat, (question, turn))
    return {agent_name(seat): opening for seat, opening in first.items()}
