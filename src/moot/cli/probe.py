import shlex
from typing import Annotated, Any

from typer import Argument

from moot.cli.flags import DATA_FLAGS, MODEL_FLAGS, DryRun, Json, as_settings, with_flags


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
    from moot.cli.console import notice, print_estimate, print_summary, progress
    from moot.study.probe import plan_probe, run_probe
    from moot.study.settings import gather_settings

    job = plan_probe(gather_settings({"data": data, **as_settings(flags)}))
    plan = job.plan
    if dry_run:
        print_estimate(plan.describe(), plan.estimate, json=json)
        return
    with progress() as bar:
        run_probe(job, bar)
    print_summary(plan.out, json=json)
    notice(f"Read a transcript: moot show {shlex.join([str(plan.out), plan.questions[0].id])}")
    bar.raise_for_failures()
