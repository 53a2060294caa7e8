import shlex
from typing import Annotated, Any

from typer import Argument, Option

from moot.cli.flags import DATA_FLAGS, MODEL_FLAGS, Json, as_settings, with_flags
from moot.common.errors import MootError
from moot.common.text import counted


@with_flags(
    *("teams", "preset", "out", "limit", "trials", "seed"),
    *(*MODEL_FLAGS, "personas", "baselines", "judge", *DATA_FLAGS),
)
def run(
    data: Annotated[
        str,
        Argument(
            metavar="DATA", help="A file or folder of questions, a benchmark, or a study file."
        ),
    ],
    *,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the estimate; call nothing.")] = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Have teams answer every question, and grade them."""
    from moot.api import load
    from moot.cli.console import notice, out, print_json, progress
    from moot.report.tables import summary_view
    from moot.study.plan import make_plan
    from moot.study.runner import describe_cost, run_plan
    from moot.study.settings import gather_settings

    plan = make_plan(gather_settings({"data": data, **as_settings(flags)}))
    if dry_run:
        times = len(plan.questions) * plan.settings.trials
        if json:
            print_json(
                {"calls": plan.estimate.calls * times, "tokens": plan.estimate.tokens * times}
            )
        else:
            print(describe_cost(plan, times))
        return
    with progress() as bar:
        run_plan(plan, bar)
    summary = load(plan.out).summary
    if json:
        print_json(summary)
    else:
        out.print(summary_view(summary))
    notice(f"Read a transcript: moot show {shlex.join([str(plan.out), plan.questions[0].id])}")
    if bar.failures:
        raise MootError(
            f"{counted(len(bar.failures), 'row')} failed ({bar.failures[-1]}); "
            "the same command retries only those."
        )
