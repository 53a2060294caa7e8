import shlex
from typing import Annotated, Any

from typer import Argument

from moot.cli.flags import DATA_FLAGS, MODEL_FLAGS, DryRun, Json, as_settings, with_flags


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
    from moot.cli.console import notice, print_estimate, print_summary, progress
    from moot.study.folder import TEAM_FILE
    from moot.study.settings import gather_settings
    from moot.study.training import plan_training, run_training

    job = plan_training(gather_settings({"data": data, **as_settings(flags)}))
    if dry_run:
        print_estimate(f"Training: {job.estimate}", job.estimate, json=json)
        return
    with progress() as bar:
        run_training(job, bar)
    print_summary(job.plan.out, json=json)
    notice(f"Use it: moot run DATA --team {shlex.quote(str(job.plan.out / TEAM_FILE))}")
    bar.raise_for_failures()
