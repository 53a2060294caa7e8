"""Lessons: after some mistakes each agent proposes changes to its list, and code merges them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from moot.common.tasks import settle
from moot.models import Model
from moot.questions import Form, Question
from moot.teams.learning import known_text, layers_of, score_text
from moot.teams.memory import Learning, Lesson, Memory, agent_name
from moot.teams.prompts import PROMPTS, fill, quotation
from moot.teams.task import Task, without_model
from moot.teams.team import Team
from moot.teams.transcript import Transcript, Turn
from moot.teams.wording import question_text

MAX_CHARACTERS = 240
MIN_CHARACTERS = 12
COPIED_WORDS = 6
"""A lesson with this many of its question's words in a row is a copy, not a lesson."""
TOKENS_FOR_A_LINE = 64

_EDIT = re.compile(r"[\W_]*(?i:(add|change|remove))(?:[*_ ]*(\d{1,4})\b[*_ ]*:?|[*_ ]*:)(.*)")
_OPEN_EDIT = re.compile(r"(?im)^([\W_]*change[*_ ]*\d{1,4}[*_ :]*)\n\s*")
_NO_CHANGE = re.compile(r"[\W_]*(?i:keep|none|no change)[\W_]*$", re.MULTILINE)
_NUMBER = re.compile(r"^\d{1,2}[.)]\s+")


class Change(NamedTuple):
    """One edit of an agent's lessons. With only `new` it adds, and with only `old` it removes."""

    agent: str
    old: str
    new: str
    label: str = ""
    """The label, if it is an entry of a codebook that changes."""


class Advice(NamedTuple):
    """What one agent wrote in a backward pass."""

    about: Question
    reply: Turn
    changes: list[Change]


@dataclass(frozen=True)
class Writers:
    """A team's language models as writers of their own lessons. A teacher writes for them all."""

    team: Team
    model: Model
    seed: int
    teacher: Team | None = None

    def prompt(self, name: str, /, **values: str) -> str:
        return fill(self.team.prompts.get(name, PROMPTS[name]), **values)

    def from_the_top(self, answers: Iterable[Transcript]) -> list[list[Turn]]:
        """A turn of each language model that spoke in these answers, by layer from the top down."""
        seats: dict[int, tuple[int, Turn]] = {}
        for answer in answers:
            for depth, layer in enumerate(layers_of(answer.rounds)):
                seats |= {t.seat: (depth, t) for t in layer if t.model in self.team.all_models}
        depths = sorted({depth for depth, _ in seats.values()}, reverse=True)
        return [[seats[s][1] for s in sorted(seats) if seats[s][0] == depth] for depth in depths]

    def passed_down(self, above: Iterable[Advice]) -> str:
        """What those above proposed, as a paragraph of a prompt."""
        changes = (change for advice in above for change in advice.changes)
        quoted = "\n".join(quotation(change.new) for change in changes if change.new)
        return quoted and self.prompt("advice", peers=quoted)

    async def write(self, speaker: Turn, about: Question, prompt: str, lines: int = 1) -> Turn:
        """The reply of the agent that took this turn. It thinks first only if it does to answer."""
        agent = self.teacher or self.team.alone(speaker.model)
        (name,), cap = agent.models, agent.max_tokens
        agent = replace(
            agent,
            reply=UNSET,
            thinking=agent.thinking_for(name) or UNSET,
            max_tokens=cap if agent.thinks(name) else min(cap, TOKENS_FOR_A_LINE * lines),
            form=Form("text"),
        )
        task = Task(agent, Question(about.id, about.text), self.model, self.seed, 0)
        reply, _ = await task.agent(0).remark(prompt, "lesson")
        return replace(reply, seat=speaker.seat)


async def propose(
    writers: Writers, mistakes: Sequence[tuple[Question, Transcript]]
) -> list[Advice]:
    """The backward pass: from the top down, each agent proposes changes for the rows it got wrong.

    Each reads what those above it proposed.
    """

    async def write(speaker: Turn, above: Sequence[Advice]) -> list[Advice]:
        own = [
            (question, mistake, turn)
            for question, mistake in mistakes
            for layer in layers_of(mistake.rounds)
            for turn in layer
            if turn.seat == speaker.seat and turn.answer not in (mistake.right or ())
        ]
        if not own:
            return []
        name, questions = agent_name(speaker.seat), [question for question, _, _ in own]
        lessons = writers.team.memory.get(name, Memory()).lessons
        numbered = "\n".join(f"{n}. {lesson.text}" for n, lesson in enumerate(lessons, 1))
        request = "edit_lessons" if lessons else "first_lesson"
        parts = (
            *(_told(writers, *mistake) for mistake in own),
            writers.passed_down(above),
            writers.prompt(request, notes=numbered, count=str(len(own))),
        )
        about = Question(questions[0].id, "\n\n".join(question.text for question in questions))
        reply = await writers.write(speaker, about, "\n\n".join(filter(None, parts)), len(own))
        return [Advice(about, reply, read_changes(reply, name, lessons, questions)[: len(own)])]

    advice: list[Advice] = []
    for layer in writers.from_the_top(mistake for _, mistake in mistakes):
        written = await settle(write(speaker, advice) for speaker in layer)
        advice = [*advice, *(own for some in written for own in some)]
    return advice


def _told(writers: Writers, question: Question, mistake: Transcript, turn: Turn) -> str:
    is_wrong = mistake.correct is False and question.answers
    task = without_model(writers.team.alone(turn.model), question)
    return writers.prompt(
        "mistake" if is_wrong else "low_score",
        question=question_text(question, writers.team.form.instruction),
        reply=quotation(turn.said),
        known=known_text(question) if is_wrong else score_text(task, mistake.score),
    )


def read_changes(
    said: Turn, agent: str, lessons: Sequence[Lesson], questions: Sequence[Question]
) -> list[Change]:
    """The changes that a reply proposes, one to a line. If none names an action, each adds."""
    if said.refused or _NO_CHANGE.match(said.text):
        return []
    lines = [_NUMBER.sub("", x.strip()) for x in _OPEN_EDIT.sub(r"\1 ", said.text).splitlines()]
    edits = [_EDIT.fullmatch(line) for line in lines]
    has_actions = any(edit and (edit[2] or edit[3].strip("*_ ")) for edit in edits)
    taken, changes = [_words(lesson.text) for lesson in lessons], []
    for place, (line, edit) in enumerate(zip(lines, edits, strict=True), 1):
        action, number, text = edit.groups() if edit else ("add", "", "" if has_actions else line)
        action, old = action.lower(), ""
        if action != "add":
            if not number or not 1 <= int(number) <= len(lessons):
                continue
            old = lessons[int(number) - 1].text
        new = _shortened(text.strip("*_ -"), unfinished=said.cut_off and place == len(lines))
        is_copy = _words(new) in taken or any(copies(new, question.text) for question in questions)
        if action == "remove":
            changes.append(Change(agent, old, ""))
        elif len(new) >= MIN_CHARACTERS and not (is_copy or new.endswith(":")):
            changes.append(Change(agent, old, new))
            taken.append(_words(new))
    return changes


def merged(team: Team, changes: Sequence[Change], gain: float = 0.0) -> Team:
    """The team with these changes, credited with `gain`. A full list loses its least useful."""
    memory, cap = dict(team.memory), (team.learning or Learning()).lessons
    for agent, old, new, label in changes:
        before = memory.get(agent, Memory())
        if label:
            memory[agent] = replace(before, codebook=before.codebook | {label: new})
            continue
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


def copies(lesson: str, question: str) -> bool:
    """Whether a lesson has a run of the question's words."""
    words, own = _words(question), f" {' '.join(_words(lesson))} "
    size = min(COPIED_WORDS, len(words))
    runs = (" ".join(words[n : n + size]) for n in range(len(words) - size + 1))
    return size >= COPIED_WORDS // 2 and any(f" {run} " in own for run in runs)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
