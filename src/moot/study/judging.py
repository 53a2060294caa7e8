"""A judge model's verdicts. They go through the journal, and count toward no team's cost."""

from collections.abc import Mapping
from dataclasses import dataclass

from moot.common.tasks import settle
from moot.models import Model
from moot.questions import Form, Question, content_id
from moot.teams import Task, Team, Turn
from moot.teams.prompts import quotation


@dataclass(frozen=True)
class Judge:
    name: str
    model: Model
    prompts: Mapping[str, str]
    max_tokens: int

    async def rule(self, prompt: str, labels: tuple[str, ...], **values: str) -> Turn:
        """The judge's reply to a named prompt; its answer is one of the labels, or None."""
        task = self._task(prompt, labels)
        turn, _ = await task.agent(0, "judge").ask(task.prompt(prompt, **values), "judge")
        return turn

    async def critique(self, question: str, answer: str, goal: str) -> str:
        task = self._task("critique", ())
        prompt = task.prompt("critique", question=question, reply=quotation(answer), goal=goal)
        turn, _ = await task.agent(0, "judge").remark(prompt, "critique")
        return turn.text

    async def compare(self, question: str, own: str | None, other: str | None, goal: str) -> int:
        """1 if `own` is preferred in both orders, -1 if `other` is, and else 0."""
        if own is None or other is None or own == other:
            return (own is not None) - (other is not None)
        rulings = await settle(
            self.rule("compare", ("A", "B"), question=question, goal=goal, first=a, second=b)
            for a, b in ((quotation(own), quotation(other)), (quotation(other), quotation(own)))
        )
        picks = [ruling.answer for ruling in rulings]
        return (picks == ["A", "B"]) - (picks == ["B", "A"])

    def _task(self, prompt: str, labels: tuple[str, ...]) -> Task:
        team = Team(
            method="single",
            models=(self.name,),
            temperature=0.0,
            max_tokens=self.max_tokens,
            form=Form("label", labels),
            prompts=dict(self.prompts),
        )
        # One draw for every team and trial, so that the same case gets the same verdict.
        return Task(team, Question(content_id(prompt), ""), self.model, seed=0, trial=0)
