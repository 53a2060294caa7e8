"""What run, tune, train and probe have in common: cost it, do it, and show the result."""

import shlex

from moot.cli.console import notice, out, print_estimate, print_json, progress
from moot.common.errors import MootError
from moot.common.text import counted
from moot.report import summary_view
from moot.run_folder import TEAM_FILE, read_folder, summary_of
from moot.study.study import Study


def conduct(study: Study, *, dry_run: bool, json: bool) -> None:
    if dry_run:
        print_estimate(study.title, study.estimate, json=json)
        return
    with progress() as bar:
        study.carry_out(bar)
    with read_folder(study.plan.out) as run:
        summary = summary_of(run)
    if json:
        print_json(summary)
    else:
        out.print(summary_view(summary))
    if summary.stopped:
        raise MootError(summary.stopped)
    folder, team = str(study.plan.out), study.plan.out / TEAM_FILE
    other = ["serve", str(team)] if team.exists() else ["show", folder, study.plan.questions[0].id]
    address = " with your --base-url" * bool(team.exists() and study.plan.settings.base_urls)
    notice(f"\nNext: moot report {shlex.quote(folder)}, or moot {shlex.join(other)}{address}")
    if bar.failures:
        raise MootError(
            f"{counted(len(bar.failures), 'row')} failed ({bar.failures[-1]}); "
            "the same command retries only those."
        )
