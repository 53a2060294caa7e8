"""Runs the race, and then confirms its winner against the baselines.

The race stores no results of its own: a second start replays it from the journal.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product

from msgspec.structs import replace

from moot.analysis import Entry, Measure, Race, Tuning, scores, spend_of
from moot.analysis.ranking import least_accuracy
from moot.common.errors import MootError
from moot.common.text import counted
from moot.jobs.run import compare, estimate_question
from moot.jobs.tune.plan import SearchPlan, plan_search
from moot.journal import BudgetSpent
from moot.models.usage import Usage
from moot.run_folder import RunFolder, statistics_of
from moot.settings import Settings
from moot.study.aim import describe_aim
from moot.study.combine import combined_specs
from moot.study.estimate import Estimator
from moot.study.fitting import Fitter, calibrated, can_fit, rows_needed
from moot.study.job import Job
from moot.study.runner import Runner, Step
from moot.study.teams import TeamBuilder
from moot.study.waves import waves
from moot.teams import Team, Transcript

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
        tuning, winner = await Search(runner, search).run()
        folder.journal.put_documents(tuning=tuning)
        await _confirm(runner, {tuning.winner: winner})
        best = _best_team(folder, tuning)
        team = folder.manifest.teams[best]
        if best != tuning.winner:
            team = calibrated(team, folder.by_team([best])[best], plan.questions)
        runner.write_team_file(team)
        folder.journal.put_documents(tuning=replace(tuning, best=best))

    measure = Measure("score" if settings.rubric or settings.scorer else "accuracy")
    title = (
        f"Seeking {describe_aim(search.aim, measure)} among {counted(len(plan.teams), 'team')} on "
        f"{len(search.questions):,} questions, with {len(plan.questions):,} kept back to confirm"
    )
    return Job(plan, work, title, search.estimate, search.width)


class Search:
    def __init__(self, runner: Runner, search: SearchPlan) -> None:
        self._runner, self._meter = runner.metered()
        self._search = search
        self._teams = dict(search.plan.teams)
        self._fitter = Fitter(self._runner)
        self._graded: dict[str, list[Transcript]] = defaultdict(list)
        self._limit = runner.budget.cap * PLANNED_SHARE
        self._asked = 0
        self._reached: Counter[str] = Counter()
        """By team, how many questions it has been asked."""

    async def run(self) -> tuple[Tuning, Team]:
        """Race the teams, and return the record with the winner, fitted and calibrated."""
        search, budget = self._search, self._runner.budget
        singles = [name for name, team in self._teams.items() if team.method == "single"]
        racing = [name for name, team in self._teams.items() if not can_fit(team)]
        race = Race(racing, len(search.questions), search.aim, keep=singles)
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
            running = race.running if laps_left else await self._with_fitted(race.running)
            if running:
                race.record(self._entries(running), laps_left)
            left = counted(len(race.running), "team")
            log.info("After %s: %s left", counted(self._asked, "question"), left)
            if not laps_left or (len(race.running) == 1 and not search.throughout):
                break
        if not race.running:
            raise budget.spent("the race's share of it covers too few questions to fit a team")
        name = race.winner(search.plan.settings.margin / 100)
        winner = self._teams[name]
        if not (can_fit(winner) or winner.calibration):
            winner = calibrated(winner, self._graded[name], search.questions[: self._asked])
        tuning = Tuning(
            aim=search.aim,
            candidates=race.candidates(),
            winner=name,
            search_calls=self._meter.usage.calls,
            search_tokens=self._meter.usage.tokens,
        )
        return tuning, winner

    async def _with_fitted(self, finalists: Sequence[str]) -> list[str]:
        """Add the teams that are fitted, each scored by cross-validation on replayed calls."""
        search, names = self._search, list(finalists)
        fitted = {name: team for name, team in self._teams.items() if can_fit(team)}
        if search.combine:
            fitted |= self._combinations()
        # Cascades come last, because they aim at the best accuracy that the others reach.
        for name, team in sorted(fitted.items(), key=lambda pair: pair[1].method == "cascade"):
            if self._asked < rows_needed(team):
                log.warning("%s is left out: it needs %s questions.", name, rows_needed(team))
                continue
            aim = search.aim
            if names and aim.target is None and aim.most_spend is None:
                target = least_accuracy(self._entries(names), search.plan.settings.margin / 100)
                aim = replace(aim, target=target)
            fit = await self._fitter.fit(team, search.questions[: self._asked], aim)
            self._teams[name] = fit.team
            for transcript in fit.held_out:
                self._keep(name, transcript)
            names.append(name)
        return names

    def _combinations(self) -> dict[str, Team]:
        """Teams of the single agents that have answered every question, in each style."""
        plan, found = self._search.plan, {}
        builder = TeamBuilder(plan.settings)
        compared = plan.settings.named_instructions()
        for style, (title, text) in product(("direct", "reasoned"), compared.items()):
            members = {
                team.models[0]: self._entry(name)
                for name, team in plan.teams.items()
                if team.method == "single"
                and (team.reply or "reasoned") == style
                and (not title or team.form.instruction == text)
                and self._reached[name] >= self._asked
                and self._graded[name]
            }
            option = "" if style == (plan.settings.reply or "direct") else f",reply={style}"
            for spec in combined_specs(members, option):
                name = f"{spec} ({title})" if title else spec
                found[name] = builder.per_instruction(spec, spec, plan.dataset.form)[name]
        usable = {name: team for name, team in found.items() if can_fit(team)}
        enough = {name: team for name, team in usable.items() if self._asked >= rows_needed(team)}
        if usable and not enough:
            log.warning("No weighted team or cascade is tried: fitting one takes more questions.")
        return enough

    async def _run_lap(self, names: Sequence[str], checkpoint: int, laps_left: int) -> None:
        """Take the teams to the checkpoint, or under a cap as far as the lap's equal share goes."""
        meter, asked = self._meter, self._asked
        fitted = [self._teams[n] for n in self._search.throughout if can_fit(self._teams[n])]
        members = (n for n in self._search.throughout if not can_fit(self._teams[n]))
        names = list(dict.fromkeys([*names, *members]))
        questions = self._search.questions[asked:checkpoint]
        parts = iter([slice(None)])
        if self._runner.budget.capped:
            if not asked and not self._limit.allows(self._search.each):
                raise BudgetSpent
            start = meter.usage
            allowance = (self._limit - start) * (1 / (laps_left + 1))
            so_far = (
                sum((t.usage for t in its), Usage()) * (asked / len(its))
                for name in names
                if (its := self._graded[name])
            )
            parts = waves(
                len(questions),
                lambda: allowance - (meter.usage - start),
                lambda: meter.usage,
                (sum(so_far, Usage()), max(1, asked)),
                done=asked,
            )
        for part in parts:
            steps = [Step(name, self._teams[name], q) for q in questions[part] for name in names]
            await self._runner.answer_all(steps, lambda step, its: self._keep(step.name, its))
            for team in fitted:
                await self._fitter.member_answers(team, questions[part])
            self._asked += len(questions[part])
            self._reached.update(dict.fromkeys(names, len(questions[part])))

    def _keep(self, name: str, transcript: Transcript) -> None:
        if transcript.score is not None:
            self._graded[name].append(replace(transcript, rounds=(), reply=""))

    def _entry(self, name: str) -> Entry:
        graded = sorted(self._graded[name], key=lambda transcript: transcript.id)
        return Entry(name, scores(graded), spend_of(graded, self._search.aim.unit))

    def _entries(self, names: Sequence[str]) -> list[Entry]:
        most = max(len(self._graded[name]) for name in names)
        if not most:
            raise MootError("No team finished a question; the same command tries again.")
        entries = []
        for name in names:
            if len(self._graded[name]) < most / 2:
                log.warning("%s leaves the race: it failed on most questions.", name)
            else:
                entries.append(self._entry(name))
        return entries


async def _confirm(runner: Runner, winner: dict[str, Team]) -> None:
    """Run the winner and its baselines on the held-out questions."""
    plan, folder = runner.plan, runner.folder
    (name,) = winner
    folder.set_main_team(name, winner[name])
    each = await estimate_question(Estimator.of(plan), plan, winner, warn=False)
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
    summary, transcripts, aim = statistics_of(folder), folder.by_team(), tuning.aim
    entries = {
        team.team: Entry(team.team, scores(transcripts[team.team]), team.spend(aim.unit))
        for team in summary.teams
        if team.n
    }
    if tuning.winner not in entries:
        raise MootError("The winner finished no held-out question; the same command tries again.")
    return aim.overrule(entries[tuning.winner], list(entries.values()), summary.verdict).name
