import shlex
from typing import Annotated, Any

from typer import Argument

from moot.cli.flags import DATA_FLAGS, MODEL_FLAGS, DryRun, Json, as_settings, with_flags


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
    from moot.cli.console import notice, print_estimate, print_summary, progress
    from moot.study.comparing import run_plan
    from moot.study.plan import make_plan
    from moot.study.settings import gather_settings

    plan = make_plan(gather_settings({"data": data, **as_settings(flags)}))
    if dry_run:
        print_estimate(plan.describe(), plan.estimate, json=json)
        return
    with progress() as bar:
        run_plan(plan, bar)
    print_summary(plan.out, json=json)
    folder, first = shlex.quote(str(plan.out)), shlex.quote(plan.questions[0].id)
    notice(f"\nNext: moot report {folder}, or moot show {folder} {first}")
    bar.raise_for_failures()
