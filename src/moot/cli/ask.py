from typing import Annotated, Any

from typer import Argument, Option

from moot.cli.flags import FORM_FLAGS, MODEL_FLAGS, Json, as_settings, with_flags
from moot.common.errors import MootError


@with_flags("teams", *FORM_FLAGS, "seed", *MODEL_FLAGS, "personas")
def ask(
    question: Annotated[str, Argument(metavar="QUESTION")],
    *,
    choices: Annotated[
        list[str] | None, Option("--choice", metavar="TEXT", help="One option; repeat for each.")
    ] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Put one question to one team, and watch the rounds."""
    from moot.cli.console import err, out, print_json
    from moot.report.export import transcript_row
    from moot.report.transcripts import decision_view, round_view
    from moot.study.asking import ask_one
    from moot.study.settings import gather_settings

    console = err if json else out
    settings = gather_settings(as_settings(flags))
    transcript = ask_one(
        question, choices or (), settings, lambda rounds: console.print(round_view(rounds))
    )
    if json:
        print_json(transcript_row(transcript) | {"reply": transcript.reply})
    if transcript.status == "failed":
        raise MootError(f"A call failed: {transcript.error}.")
    console.print(decision_view(transcript))
