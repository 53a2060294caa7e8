from typing import Annotated, Any

from typer import Argument, Option

from moot.cli.flags import FORM_FLAGS, MODEL_FLAGS, DryRun, Json, settings_from, with_flags
from moot.common.errors import MootError


@with_flags("teams", *FORM_FLAGS, "seed", *MODEL_FLAGS, "personas")
def ask(
    question: Annotated[str, Argument(metavar="QUESTION")],
    *,
    choices: Annotated[
        list[str] | None, Option("--choice", metavar="TEXT", help="One option; repeat for each.")
    ] = None,
    dry_run: DryRun = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Put one question to one team, and watch the rounds."""
    from moot.cli.console import err, out, print_estimate, print_json
    from moot.report import decision_view, round_view, transcript_row
    from moot.study.asking import Asking

    asking = Asking(question, choices or (), settings_from(flags))
    if dry_run:
        print_estimate("One question", asking.estimate, json=json)
        return
    console = err if json else out
    transcript = asking.answer(lambda rounds: console.print(round_view(rounds)))
    if json:
        print_json(transcript_row(transcript) | {"reply": transcript.reply})
    if transcript.status == "failed":
        raise MootError(f"A call failed: {transcript.error}.")
    console.print(decision_view(transcript))
