from typing import Annotated, Any

from typer import Argument

from moot.cli.flags import DATA_FLAGS, MODEL_FLAGS, DryRun, Json, settings_from, with_flags


@with_flags(
    *("teams", "preset", "out", "limit", "trials", "seed"),
    *(*MODEL_FLAGS, "personas", "baselines", "margin", "by", "judge", *DATA_FLAGS),
)
def run(
    data: Annotated[
        str,
        Argument(
            metavar="DATA", help="A file or folder of questions, a benchmark, or a study file."
        ),
    ],
    *,
    dry_run: DryRun = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Have teams answer every question, and grade them."""
    from moot.cli.studies import conduct
    from moot.study.comparing import prepare_run

    conduct(prepare_run(settings_from(flags, data=data)), dry_run=dry_run, json=json)
