from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from moot.cli.flags import Json
from moot.common.errors import BadInput


def show(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    question_id: Annotated[
        str | None, Argument(metavar="[ID]", help="The question; without it, list them.")
    ] = None,
    team: Annotated[str | None, Option(metavar="NAME", help="Only this team.")] = None,
    prompts: Annotated[bool, Option("--prompts", help="Show what each agent was told.")] = False,
    json: Json = False,
) -> None:
    """Print one question's transcripts."""
    from rich.rule import Rule

    from moot.cli.console import out, print_json
    from moot.common.text import brief
    from moot.report.export import check_team
    from moot.report.transcripts import plain, question_view, transcript_view
    from moot.study.folder import reading

    with reading(folder) as run:
        questions = {question.id: question for question in run.questions()}
        if question_id is None:
            if json:
                print_json({name: question.text for name, question in questions.items()})
            else:
                out.print(plain("\n".join(f"{n}  {brief(q.text)}" for n, q in questions.items())))
            return
        if question_id not in questions:
            raise BadInput(f"{folder} has no question {question_id!r}; leave it out to list them.")
        check_team(run, team)
        transcripts = [t for t in run.transcripts(question_id) if team in (None, t.team)]
    if json:
        print_json(transcripts)
        return
    out.print(question_view(questions[question_id]))
    if not transcripts:
        out.print("No team has finished this question yet.")
    for transcript in transcripts:
        out.print()
        out.print(Rule(plain(f"{transcript.team}, trial {transcript.trial}"), align="left"))
        out.print(transcript_view(transcript, prompts=prompts))
