"""The steps of a search: race the teams, and confirm the winner against the baselines."""

import logging
from collections.abc import Iterable
from functools import partial
from itertools import product

from msgspec.structs import replace

from moot.analysis import Entry, Measure, Tuning, scores
from moot.common.errors import MootError
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.engine.aim import describe_aim
from moot.engine.candidates import combined
from moot.engine.estimate import Estimator, estimate_question
from moot.engine.evaluate import evaluate
from moot.engine.fit import calibrated, rows_needed
from moot.engine.job import Job
from moot.engine.race import Pace
from moot.engine.runner import Runner
from moot.engine.select import Rules, cascades_last, select
from moot.engine.standings import Standings
from moot.engine.teams import TeamBuilder
from moot.jobs.tune.plan import SearchPlan, estimate_search, plan_search
from moot.journal import BudgetSpent
from moot.models.usage import Meter, Usage
from moot.run_folder import RunFolder, statistics_of
from moot.settings import Settings
from moot.teams import Team

log = logging.getLogger("moot")


def prepare_tune(settings: Settings) -> Job[None]:
    plan = plan_search(settings)
    measure = Measure("score" if settings.rubric or settings.scorer else "accuracy")
    title = (
        f"Seeking {describe_aim(plan.aim, measure)} among {counted(len(plan.teams), 'team')} on "
        f"{len(plan.choosing):,} questions, with {len(plan.questions):,} kept back to confirm"
    )
    estimate = run_sync(estimate_search(plan))
    return Job(plan, partial(_tune, plan), title, estimate, plan.width, open_ended=True)


async def _tune(plan: SearchPlan, runner: Runner) -> None:
    folder = runner.folder
    folder.journal.put_documents(tuning=None)
    metered, meter = runner.metered()
    winner, standings = await select(metered, plan.teams, plan.choosing, _SearchRules(plan, meter))
    tuning = Tuning(
        aim=plan.aim,
        candidates=standings.laps,
        winner=winner,
        search_calls=meter.usage.calls,
        search_tokens=meter.usage.tokens,
    )
    folder.journal.put_documents(tuning=tuning)
    await _confirm(runner, winner, standings.teams[winner])
    best = _best_team(folder, tuning)
    team = folder.manifest.teams[best]
    if best != winner:
        team = calibrated(team, folder.by_team([best])[best], plan.questions)
    runner.write_team_file(team)
    folder.journal.put_documents(tuning=replace(tuning, best=best))


class _SearchRules(Rules):
    def __init__(self, plan: SearchPlan, meter: Meter) -> None:
        super().__init__(plan.aim, plan.settings.margin / 100, Pace(meter, plan.each, plan.members))
        self._plan = plan

    def latecomers(self, standings: Standings) -> Iterable[tuple[str, Team]]:
        """Teams of the single agents that have answered every question, in each style."""
        plan, teams = self._plan, dict[str, Team]()
        if not plan.combines:
            return ()
        builder = TeamBuilder(plan.settings)
        instructions = plan.settings.named_instructions().items()
        for style, (title, instruction) in product(("direct", "reasoned"), instructions):
            singles = [
                name
                for name, team in plan.teams.items()
                if team.method == "single"
                and (team.reply or "reasoned") == style
                and (not title or team.form.instruction == instruction)
                and len(standings.answers[name]) >= len(standings.rows)
            ]
            members = {plan.teams[e.name].models[0]: e for e in standings.entries(singles)}
            options = {} if style == (plan.settings.reply or "direct") else {"reply": style}
            for spec in (spec.having(**options) for spec in combined(members)):
                name = f"{spec.name} ({title})" if title else spec.name
                teams[name] = builder.per_instruction(spec.name, spec, plan.dataset.form)[name]
        rows = len(standings.rows)
        enough = {name: team for name, team in teams.items() if rows >= rows_needed(team)}
        if teams and not enough:
            log.warning("No weighted team or cascade is tried: fitting one takes more questions.")
        return cascades_last(enough)


async def _confirm(runner: Runner, name: str, team: Team) -> None:
    """Run the winner and its baselines on the held-out questions."""
    plan, winner = runner.plan, {name: team}
    runner.folder.set_main_team(name, team)
    each = sum(await estimate_question(Estimator.of(plan), plan, winner, warn=False), Usage())
    log.info("Confirming %s", name)
    try:
        await evaluate(runner, winner, plan.questions, baselines=plan.settings.baselines, each=each)
    except BudgetSpent as spent:
        # A cap is a usual way to size a search, so only a winner left unconfirmed is a failure.
        if not runner.folder.journal.answered():
            log.info("The unconfirmed winner is in %s", runner.write_team_file(team))
            raise
        log.warning("The confirmation is cut short. %s", spent)


def _best_team(folder: RunFolder, tuning: Tuning) -> str:
    """The winner, or a baseline that clearly did better on the held-out questions."""
    summary, transcripts, aim = statistics_of(folder), folder.by_team(), tuning.aim
    entries = {
        team.team: Entry(team.team, scores(transcripts[team.team]), team.spend(aim.unit))
        for team in summary.teams
        if team.n
    }
    if tuning.winner not in entries:
        raise MootError("The winner finished no held-out question; the same command tries again.")
    return aim.overrule(entries[tuning.winner], list(entries.values()), summary.verdict).name
