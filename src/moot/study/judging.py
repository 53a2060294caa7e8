"""A judge model's verdicts. They go through the journal, and count toward no team's cost."""

from collections.abc import Mapping
from dataclasses import dataclass

from moot.models import Model
from moot.questions import Form, Question, content_id
from moot.teams import Task, Team, Turn


@dataclass(frozen=True)
class Judge:
    name: str
    model: Model
    prompts: Mapping[str, str]
    max_tokens: int

    async def rule(self, prompt: str, labels: tuple[str, ...], **values: str) -> Turn:
        """The judge's reply to a named prompt; its answer is one of the labels, or None."""
        team = Team(
            method="single",
            models=(self.name,),
            temperature=0.0,
            max_tokens=self.max_tokens,
            form=Form("label", labels),
            prompts=dict(self.prompts),
        )
        # One draw for every team and trial, so that the same case gets the same verdict.
        task = Task(team, Question(content_id(prompt), ""), self.model, seed=0, trial=0)
        turn, _ = await task.agent(0, "judge").ask(task.prompt(prompt, **values), "judge")
        return turn
