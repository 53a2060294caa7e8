"""Lessons: after a mistake each agent proposes one change to its list, and code merges it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from moot.common.tasks import settle
from moot.models import Model
from moot.questions import Form, Question
from moot.teams.learning import known_text, layers_of, score_text
from moot.teams.memory import Learning, Lesson, Memory, agent_name
from moot.teams.prompts import quotation
from moot.teams.task import Task
from moot.teams.team import Team
from moot.teams.transcript import Transcript, Turn
from moot.teams.wording import question_text

MAX_CHARACTERS = 240
MIN_CHARACTERS = 12
COPIED_WORDS = 6
"""A lesson with this many of its question's words in a row is a copy, not a lesson."""
WRITING_TOKENS = 96

_EDIT = re.compile(r"(?m)^[\W_]*(?i:(add|change|remove))(?:[*_ ]*(\d{1,4})\b[*_ ]*:?|[*_ ]*:)(.*)")
_NO_CHANGE = re.compile(r"[\W_]*(?i:keep|none|no change)[\W_]*$", re.MULTILINE)


class Change(NamedTuple):
    """One edit of an agent's lessons. With only `new` it adds, and with only `old` it removes."""

    agent: str
    old: str
    new: str


async def propose(
    team: Team,
    question: Question,
    mistake: Transcript,
    model: Model,
    seed: int,
    teacher: Team | None,
) -> tuple[list[Change], list[Turn]]:
    """The backward pass: from the top down, each agent that was wrong proposes one change.

    Each reads what those above it proposed. A teacher, if there is one, writes for them all.
    Also returns the replies, each in the seat of the agent that it was written for.
    """

    async def write(turn: Turn, above: Sequence[Change]) -> tuple[Change | None, Turn]:
        writer = _as_writer(teacher or team.alone(turn.model))
        task = Task(writer, question, model, seed, 0, first_seat=turn.seat)
        name = agent_name(turn.seat)
        lessons = team.memory.get(name, Memory()).lessons
        numbered = "\n".join(f"{n}. {lesson.text}" for n, lesson in enumerate(lessons, 1))
        advice = "\n".join(quotation(change.new) for change in above if change.new)
        parts = (
            task.prompt(
                "mistake" if mistake.correct is False and question.answers else "low_score",
                question=question_text(question, team.form.instruction),
                reply=quotation(turn.said),
                known=known_text(question)
                if mistake.correct is False and question.answers
                else score_text(task, mistake.score),
            ),
            task.prompt("advice", peers=advice) if advice else "",
            task.prompt("edit_lessons", notes=numbered) if lessons else task.prompt("first_lesson"),
        )
        said, _ = await task.agent(0).remark("\n\n".join(filter(None, parts)), "lesson")
        return read_change(said, name, lessons, question), replace(said, seat=turn.seat)

    changes: list[Change] = []
    replies: list[Turn] = []
    for layer in reversed(layers_of(mistake.rounds)):
        wrong = [
            turn
            for turn in layer
            if turn.answer not in (mistake.right or ()) and turn.model in team.all_models
        ]
        written = await settle(write(turn, changes) for turn in wrong)
        changes += (change for change, _ in written if change)
        replies += (reply for _, reply in written)
    return changes, replies


def _as_writer(agent: Team) -> Team:
    """The agent, set to write a line of text. It thinks first only if it does so for an answer."""
    (model,) = agent.models
    cap = agent.max_tokens if agent.thinks(model) else min(agent.max_tokens, WRITING_TOKENS)
    thinking = agent.thinking_for(model) or UNSET
    return replace(agent, reply=UNSET, thinking=thinking, max_tokens=cap, form=Form("text"))


def read_change(
    said: Turn, agent: str, lessons: Sequence[Lesson], question: Question
) -> Change | None:
    """The change that a reply proposes. One that names no action adds its first lines."""
    if said.refused or _NO_CHANGE.match(said.text):
        return None
    action, number, text = edit.groups() if (edit := _EDIT.search(said.text)) else ("add", "", "")
    action, old = action.lower(), ""
    if action != "add":
        if not number or not 1 <= int(number) <= len(lessons):
            return None
        old = lessons[int(number) - 1].text
    if action == "remove":
        return Change(agent, old, "")
    rest = said.text[edit.end() :] if edit else said.text
    lines = [
        line for line in map(str.strip, (text + rest).splitlines()) if line and line[-1] != ":"
    ]
    new = (
        _shortened(lines[0].strip("*_ -"), unfinished=said.cut_off and len(lines) == 1)
        if lines
        else ""
    )
    words = _words(new)
    repeats = any(words == _words(lesson.text) for lesson in lessons)
    if len(new) < MIN_CHARACTERS or repeats or _copies(words, _words(question.text)):
        return None
    return Change(agent, old, new)


def merged(team: Team, changes: Sequence[Change], gain: float = 0.0) -> Team:
    """The team with these changes, credited with `gain`. A full list loses its least useful."""
    memory, cap = dict(team.memory), (team.learning or Learning()).lessons
    for agent, old, new in changes:
        before = memory.get(agent, Memory())
        lessons = list(before.lessons)
        place = next((n for n, lesson in enumerate(lessons) if lesson.text == old), None)
        if place is not None:
            helped = round(lessons[place].helped + gain, 2)
            lessons[place : place + 1] = [Lesson(new, helped)] if new else []
        elif new:
            while len(lessons) >= cap:
                lessons.remove(min(lessons, key=lambda lesson: lesson.helped))
            lessons.append(Lesson(new, gain))
        memory[agent] = replace(before, lessons=tuple(lessons))
    return replace(team, memory=memory)


def _shortened(text: str, *, unfinished: bool) -> str:
    """The text up to its last whole sentence that fits, or nothing if there is none."""
    if len(text) <= MAX_CHARACTERS and not unfinished:
        return text
    ends = [end.end() for end in re.finditer(r"""[.!。]["']?(?= |$)""", text[:MAX_CHARACTERS])]
    return text[: ends[-1]] if ends else ""


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _copies(lesson: Sequence[str], question: Sequence[str]) -> bool:
    size = min(COPIED_WORDS, len(question))
    runs = (" ".join(question[n : n + size]) for n in range(len(question) - size + 1))
    return size >= COPIED_WORDS // 2 and any(f" {run} " in f" {' '.join(lesson)} " for run in runs)
