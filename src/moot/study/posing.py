from collections.abc import Sequence

from msgspec.structs import replace

from moot.questions import Question, single_question
from moot.teams import PROMPTS, Team


def pose(team: Team, text: str, choices: Sequence[str] = ()) -> tuple[Team, Question]:
    form, question = single_question(team.form, text, choices)
    if team.prompts.get("any_field") not in (None, PROMPTS["any_field"]):
        question = replace(question, field="")
    return replace(team, form=form), question
