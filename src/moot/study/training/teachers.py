"""Where feedback comes from: the known answer, or a judge's critique."""

from string import ascii_uppercase

from moot.questions import Question
from moot.study.grading import accepted
from moot.study.judging import Judge
from moot.teams import Task, Turn
from moot.teams.learning import Feedback, Teacher
from moot.teams.prompts import quotation


def known_answer(question: Question, judge: Judge | None) -> Teacher:
    options = dict(zip(ascii_uppercase, question.choices, strict=False))
    known = " or ".join(f"{a} ({options[a]})" if a in options else a for a in question.answers)

    async def teach(task: Task, own: Turn, leader: Turn) -> Feedback:
        if own.answer is not None and await accepted(own.answer, question, task.kind, judge):
            return Feedback(task.prompt("was_right", known=known), task.prompt("keep"))
        return Feedback(task.prompt("was_wrong", known=known), task.prompt("revise"))

    return teach


def critic(judge: Judge, goal: str) -> Teacher:
    """For one example. The judge reads the leader's answer once, and everyone is told."""
    critique: list[str] = []

    async def teach(task: Task, own: Turn, leader: Turn) -> Feedback:
        if not critique:
            critique.append(await judge.critique(task.posed, leader.answer or leader.text, goal))
        outcome = task.prompt("was_judged", reply=quotation(critique[0]))
        return Feedback(outcome, task.prompt("improve"))

    return teach
