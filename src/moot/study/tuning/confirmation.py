"""The winner of the race meets its baselines on questions that took no part in choosing it."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from moot.analysis import Entry, Summary, Tuning, scores
from moot.common.errors import MootError
from moot.common.text import counted
from moot.journal.budget import BudgetSpent
from moot.run_folder import summary_of
from moot.study.comparing import compare
from moot.study.rehearsal import Rehearsal, typical
from moot.study.runner import Runner
from moot.study.settings import Settings
from moot.study.study import Study
from moot.study.tuning.plan import TuningPlan, plan_tuning
from moot.study.tuning.search import Search
from moot.teams import Transcript

log = logging.getLogger("moot")


def prepare_tuning(settings: Settings) -> Study:
    job = plan_tuning(settings)

    async def work(runner: Runner) -> None:
        folder = runner.folder
        folder.journal.put_documents(tuning=None)
        tuning = await Search(runner, job).run()
        folder.journal.put_documents(tuning=tuning)
        winner = {tuning.winner: job.candidates[tuning.winner]}
        if list(folder.manifest.teams.items())[:1] != list(winner.items()):
            folder.set_teams(winner, (), {})
        try:
            await _confirm(runner, job, tuning.winner)
        except BudgetSpent as spent:
            # A cap is a usual way to size a search, so only a winner left unconfirmed is a failure.
            if not folder.journal.answered():
                log.info("The unconfirmed winner is in %s", folder.publish(winner[tuning.winner]))
                raise
            log.warning("The confirmation is cut short. %s", spent)
        tuning = _conclude(tuning, summary_of(folder), folder.by_team())
        folder.publish(folder.manifest.teams[tuning.best or tuning.winner])
        folder.journal.put_documents(tuning=tuning)

    title = (
        f"Seeking {job.aim} among {counted(len(job.candidates), 'team')} on "
        f"{len(job.search):,} questions, with {len(job.plan.questions):,} kept back to confirm"
    )
    return Study(job.plan, work, title, job.estimate)


async def _confirm(runner: Runner, job: TuningPlan, name: str) -> None:
    plan, teams = job.plan, {name: job.candidates[name]}
    rehearsal, question = Rehearsal(plan.supply.prices), typical(plan.questions)
    each = await rehearsal.play(teams, question, warn=False)
    plan = replace(plan.with_teams(teams), each=each)
    if plan.settings.baselines:
        plan = replace(plan, each_baseline=await rehearsal.play_baselines(teams, question))
    log.info("Confirming %s", name)
    await compare(replace(runner, plan=plan))


def _conclude(tuning: Tuning, summary: Summary, by_team: dict[str, list[Transcript]]) -> Tuning:
    aim = tuning.aim
    entries = {
        team.team: Entry(team.team, scores(by_team[team.team]), team.spend(aim.unit))
        for team in summary.teams
        if team.n
    }
    if tuning.winner not in entries:
        raise MootError("The winner finished no held-out question; the same command tries again.")
    best = aim.overrule(entries[tuning.winner], list(entries.values()), summary.verdict)
    text = " ".join(_sentences(tuning, best, summary))
    return structs.replace(tuning, best=best.name, text=text)


def _sentences(tuning: Tuning, best: Entry, summary: Summary) -> Iterator[str]:
    low, high = next(team.ci for team in summary.teams if team.team == best.name and team.ci)
    if best.name != tuning.winner:
        yield (
            f"{tuning.winner} won the race, but on new questions a baseline is the better buy; "
            "being chosen on them flatters it a little."
        )
    yield (
        f"The team file holds {best.name}: {best.accuracy:.1%} right ({low:.0%} to {high:.0%}) on "
        f"{counted(len(best.scores), 'question')} that the search never saw."
    )
    if not tuning.aim.is_met(best):
        yield f"On those it misses the aim, which was {tuning.aim}."
    elif tuning.aim.target is not None and low < tuning.aim.target:
        yield "Its true accuracy may still be below the target."
