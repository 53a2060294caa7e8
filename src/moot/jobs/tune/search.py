"""Runs the race, and then confirms its winner against the baselines.

The race stores no results of its own: a second start replays it from the journal.
"""

import logging
from collections.abc import Sequence

from msgspec.structs import replace

from moot.analysis import Entry, Race, Tuning, scores, spend_of
from moot.common.errors import MootError
from moot.common.text import counted
from moot.jobs.run import compare, estimate_question
from moot.jobs.tune.plan import SearchPlan, plan_search
from moot.journal import BudgetSpent, call_key
from moot.models.usage import Meter, Usage
from moot.run_folder import RunFolder, summary_of
from moot.settings import Settings
from moot.study.estimate import Estimator
from moot.study.runner import Job, Runner, Step, waves
from moot.teams import Transcript

log = logging.getLogger("moot")

PLANNED_SHARE = 0.6
"""The share of a cap that the race plans on. The rest is for the confirmation."""
MAX_SHARE = 0.8
"""Where the race ends regardless, as when lost calls or an earlier search took part of the cap."""


def prepare_tune(settings: Settings) -> Job[None]:
    search = plan_search(settings)
    plan = search.plan

    async def work(runner: Runner) -> None:
        folder = runner.folder
        folder.journal.put_documents(tuning=None)
        tuning = await Search(runner, search).run()
        folder.journal.put_documents(tuning=tuning)
        await _confirm(runner, tuning.winner)
        best = _best_team(folder, tuning)
        runner.write_team_file(folder.manifest.teams[best])
        folder.journal.put_documents(tuning=replace(tuning, best=best))

    title = (
        f"Seeking {search.aim} among {counted(len(plan.teams), 'team')} on "
        f"{len(search.questions):,} questions, with {len(plan.questions):,} kept back to confirm"
    )
    return Job(plan, work, title, search.estimate, search.width)


class Search:
    def __init__(self, runner: Runner, search: SearchPlan) -> None:
        # Replayed calls count as if they were paid for, so that a resume takes the same course.
        self._meter = Meter(runner.model, call_key)
        self._runner, self._search = runner.using(self._meter), search
        self._teams = search.plan.teams
        self._scores: dict[str, dict[str, float]] = {name: {} for name in self._teams}
        self._usages: dict[str, list[Usage]] = {name: [] for name in self._teams}
        self._limit = runner.budget.cap * PLANNED_SHARE
        self._asked = 0

    async def run(self) -> Tuning:
        search, budget = self._search, self._runner.budget
        singles = [name for name, team in self._teams.items() if team.method == "single"]
        race = Race(list(self._teams), len(search.questions), search.aim, keep=singles)
        for lap, checkpoint in enumerate(race.checkpoints, 1):
            laps_left = len(race.checkpoints) - lap
            try:
                with budget.limited_to(MAX_SHARE):
                    await self._run_lap(race.running, checkpoint, laps_left)
            except BudgetSpent:
                if not self._asked:
                    raise budget.spent(
                        "the race's share of it is too small for one question, at about "
                        f"{search.each.tokens:,} tokens"
                    ) from None
                laps_left = 0
            race.record(self._entries(race.running), laps_left)
            left = counted(len(race.running), "team")
            log.info("After %s: %s left", counted(self._asked, "question"), left)
            if len(race.running) == 1 or not laps_left:
                break
        return Tuning(
            aim=search.aim,
            candidates=race.candidates(),
            winner=race.winner(search.plan.settings.margin / 100),
            search_calls=self._meter.usage.calls,
            search_tokens=self._meter.usage.tokens,
        )

    async def _run_lap(self, names: Sequence[str], checkpoint: int, laps_left: int) -> None:
        """Take the teams to the checkpoint, or under a cap as far as the lap's equal share goes."""
        meter, asked = self._meter, self._asked
        questions = self._search.questions[asked:checkpoint]
        parts = iter([slice(None)])
        if self._runner.budget.capped:
            if not asked and not self._limit.allows(self._search.each):
                raise BudgetSpent
            start = meter.usage
            allowance = (self._limit - start) * (1 / (laps_left + 1))
            so_far = (sum(u, Usage()) * (asked / len(u)) for n in names if (u := self._usages[n]))
            parts = waves(
                len(questions),
                lambda: allowance - (meter.usage - start),
                lambda: meter.usage,
                (sum(so_far, Usage()), max(1, asked)),
                done=asked,
            )
        for part in parts:
            steps = [Step(name, self._teams[name], q) for q in questions[part] for name in names]
            await self._runner.answer_all(steps, self._keep)
            self._asked += len(questions[part])

    def _keep(self, step: Step, transcript: Transcript) -> None:
        if transcript.score is not None:
            self._scores[step.name][transcript.id] = transcript.score.value
            self._usages[step.name].append(transcript.usage)

    def _entries(self, names: Sequence[str]) -> list[Entry]:
        most = max(len(self._scores[name]) for name in names)
        if not most:
            raise MootError("No team finished a question; the same command tries again.")
        entries = []
        for name in names:
            if len(self._scores[name]) < most / 2:
                log.warning("%s leaves the race: it failed on most questions.", name)
            else:
                spend = spend_of(self._usages[name], self._search.aim.unit)
                entries.append(Entry(name, dict(self._scores[name]), spend))
        return entries


async def _confirm(runner: Runner, name: str) -> None:
    """Run the winner and its baselines on the held-out questions."""
    plan, folder = runner.plan, runner.folder
    winner = {name: plan.teams[name]}
    stored = folder.manifest.teams
    if list(stored)[:1] != [name] or not folder.manifest.alike(stored[name], winner[name]):
        folder.set_teams(winner, (), {})
    each = await estimate_question(Estimator(plan.models.prices), plan, winner, warn=False)
    log.info("Confirming %s", name)
    try:
        await compare(runner, winner, sum(each, Usage()))
    except BudgetSpent as spent:
        # A cap is a usual way to size a search, so only a winner left unconfirmed is a failure.
        if not folder.journal.answered():
            log.info("The unconfirmed winner is in %s", runner.write_team_file(winner[name]))
            raise
        log.warning("The confirmation is cut short. %s", spent)


def _best_team(folder: RunFolder, tuning: Tuning) -> str:
    """The winner, or a baseline that clearly did better on the held-out questions."""
    summary, transcripts, aim = summary_of(folder), folder.by_team(), tuning.aim
    entries = {
        team.team: Entry(team.team, scores(transcripts[team.team]), team.spend(aim.unit))
        for team in summary.teams
        if team.n
    }
    if tuning.winner not in entries:
        raise MootError("The winner finished no held-out question; the same command tries again.")
    return aim.overrule(entries[tuning.winner], list(entries.values()), summary.verdict).name
