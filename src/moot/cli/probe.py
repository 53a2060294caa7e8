from typing import Annotated, Any

from typer import Argument

from moot.cli.flags import DATA_FLAGS, MODEL_FLAGS, DryRun, Json, settings_from, with_flags


@with_flags("out", "limit", "trials", "seed", *MODEL_FLAGS, "judge", *DATA_FLAGS)
def probe(
    data: Annotated[
        str, Argument(metavar="DATA", help="Questions with known answers, or a study file.")
    ],
    *,
    dry_run: DryRun = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Measure how readily a model gives way to peers who disagree with it."""
    from moot.cli.studies import conduct
    from moot.study.probe import prepare_probe

    conduct(prepare_probe(settings_from(flags, data=data)), dry_run=dry_run, json=json)
