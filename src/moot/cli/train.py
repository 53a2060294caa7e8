from typing import Annotated, Any

from typer import Argument

from moot.cli.flags import DATA_FLAGS, MODEL_FLAGS, DryRun, Json, settings_from, with_flags


@with_flags(
    *("teams", "preset", "test", "stages", "stage_size", "validation", "patience", "goal"),
    *("out", "limit", "trials", "seed", *MODEL_FLAGS, "baselines", "judge", *DATA_FLAGS),
)
def train(
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="The examples, or a study file.")
    ] = None,
    *,
    dry_run: DryRun = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Train a network by feedback in language, and write its team file."""
    from moot.cli.studies import conduct
    from moot.study.training import prepare_training

    conduct(prepare_training(settings_from(flags, data=data)), dry_run=dry_run, json=json)
