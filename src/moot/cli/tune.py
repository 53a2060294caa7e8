from typing import Annotated, Any

from typer import Argument

from moot.cli.flags import DATA_FLAGS, MODEL_FLAGS, DryRun, Json, settings_from, with_flags


@with_flags(
    *("teams", "preset", "target", "max_tokens_per_question", "max_cost_per_question", "test"),
    *("out", "limit", "trials", "seed", *MODEL_FLAGS),
    *("personas", "baselines", "margin", "by", "judge", *DATA_FLAGS),
)
def tune(
    data: Annotated[
        str, Argument(metavar="DATA", help="Questions with known answers, or a study file.")
    ],
    *,
    dry_run: DryRun = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Search for the best team, confirm it on new questions, and write its team file."""
    from moot.cli.studies import conduct
    from moot.study.tuning import prepare_tuning

    conduct(prepare_tuning(settings_from(flags, data=data)), dry_run=dry_run, json=json)
