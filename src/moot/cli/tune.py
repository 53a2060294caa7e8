import shlex
from typing import Annotated, Any

from typer import Argument

from moot.cli.flags import DATA_FLAGS, MODEL_FLAGS, DryRun, Json, as_settings, with_flags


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
    from moot.cli.console import notice, print_estimate, print_summary, progress
    from moot.study.folder import TEAM_FILE
    from moot.study.settings import gather_settings
    from moot.study.tuning import plan_tuning, run_tuning

    job = plan_tuning(gather_settings({"data": data, **as_settings(flags)}))
    if dry_run:
        print_estimate(job.describe(), job.estimate, json=json)
        return
    with progress() as bar:
        run_tuning(job, bar)
    print_summary(job.plan.out, json=json)
    folder, team = shlex.quote(str(job.plan.out)), shlex.quote(str(job.plan.out / TEAM_FILE))
    notice(f"\nNext: moot report {folder}, or moot serve {team}")
    bar.raise_for_failures()
