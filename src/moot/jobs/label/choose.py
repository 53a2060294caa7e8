"""Chooses the team: single agents first, then teams of the best of them on the same answers."""

from collections.abc import Sequence
from math import inf

from moot.analysis import Aim, Entry, scores, spend_of, unit_of
from moot.analysis.guarantees import leaving_least_review
from moot.analysis.labelling import Tried
from moot.analysis.spending import Unit
from moot.common.errors import MootError
from moot.jobs.label.plan import MIN_ROWS_TO_CHOOSE, LabelPlan
from moot.models.usage import Usage, UsageLimit
from moot.settings import share_of
from moot.study.combine import combined_specs
from moot.study.fitting import Fitted, Fitter, can_fit, rows_needed
from moot.study.runner import Runner
from moot.teams import Team, Transcript
from moot.teams.answering import with_calibration
from moot.teams.memory import CLASSIFIER

SAFE_SHARE = 0.9
"""Of what is left of a cap, the share that the chosen team is expected to use at most."""
DEBATE = "society:traits=nnn,rounds=DD,stop=consensus"
DEBATE_COST = 8
"""As a multiple of one reasoned reply."""
GOOD_ENOUGH = 0.95


class TeamChoice:
    def __init__(self, runner: Runner, job: LabelPlan) -> None:
        metered, self._meter = runner.metered()
        self._job, self._fitter = job, Fitter(metered)
        self._cap = runner.budget.cap
        self._margin = job.plan.settings.margin / 100
        self.results: dict[str, Fitted] = {}
        self.for_review = False
        """Whether the team won by leaving fewer rows for review."""

    async def make(self) -> str:
        """Try the candidates, and return the name of the best that the budget allows."""
        job = self._job
        if len(job.teams) == 1 or not job.choosing:
            name = self._by_estimate()
            self.results[name] = Fitted(job.teams[name], [])
            if job.choosing:
                await self._try(name, job.teams[name])
            return name
        if len(job.choosing) < MIN_ROWS_TO_CHOOSE:
            return await self._likeliest_or_classifier()
        for name, team in job.teams.items():
            await self._try(name, team)
        agents = [entry for entry in self._entries() if entry.name != CLASSIFIER]
        if not self._entries():
            raise MootError("Every call failed; the same command tries again.")
        if agents:
            best = max(agents, key=lambda entry: entry.accuracy)
            await self._try_combinations(job.teams[best.name])
            await self._try_debate(best)
        entries = self._entries()
        affordable = [entry for entry in entries if self._affords(self._usage(entry.name))]
        affordable = affordable or [min(entries, key=lambda entry: entry.spend)]
        name = Aim().pick(self._sparing_review(affordable), self._margin).name
        self.for_review = name != Aim().pick(affordable, self._margin).name
        return name

    @property
    def unit(self) -> Unit:
        return unit_of(one for name in self.results for one in self._graded(name))

    def tried(self) -> tuple[Tried, ...]:
        ranked = sorted(self._entries(), key=lambda entry: (-entry.accuracy, entry.spend))
        return tuple(
            Tried(e.name, e.accuracy, e.spend, self._affords(self._usage(e.name))) for e in ranked
        )

    def _sparing_review(self, entries: list[Entry]) -> list[Entry]:
        """With a precision to certify, the candidates that would mark about the fewest rows."""
        precision = self._job.plan.settings.precision
        teams = {entry.name: self.results[entry.name].team for entry in entries}
        if precision is None or not all(team.calibration for team in teams.values()):
            return entries
        confidences = {
            name: [with_calibration(team, one).confidence or 0 for one in self._graded(name)]
            for name, team in teams.items()
        }
        return leaving_least_review(entries, confidences, share_of(precision), self._margin)

    def _by_estimate(self) -> str:
        """With nothing to choose by: the dearest model that the budget allows, with any cases."""
        job = self._job
        agents = [name for name in job.teams if name != CLASSIFIER] or list(job.teams)
        affordable = [name for name in agents if self._affords(job.estimates[name])]
        if job.named or not affordable:
            return min(
                job.teams, key=lambda n: (job.estimates[n].cost or 0, job.estimates[n].tokens)
            )
        rank = {model: place for place, model in enumerate(job.models)}
        return max(affordable, key=lambda name: rank.get(job.teams[name].models[0], -1))

    async def _likeliest_or_classifier(self) -> str:
        """So few rows cannot rank many teams, but can show that a model trails the classifier."""
        likeliest = self._by_estimate()
        for name in dict.fromkeys((likeliest, CLASSIFIER)):
            await self._try(name, self._job.teams[name])
        accuracy = {entry.name: entry.accuracy for entry in self._entries()}
        return CLASSIFIER if accuracy.get(CLASSIFIER, 0) > accuracy.get(likeliest, 1) else likeliest

    async def _try(self, name: str, team: Team) -> None:
        """Fit and score a team. A cascade aims at the best accuracy so far, within the budget."""
        limit = self._limit()
        dollars = limit.cost < inf
        most = limit.cost if dollars else limit.tokens
        top = max((entry.accuracy for entry in self._entries()), default=None)
        aim = Aim(
            unit="dollars" if dollars else "tokens",
            most_spend=most if most < inf else None,
            target=top and top - self._margin,
        )
        self.results[name] = await self._fitter.fit(team, self._job.choosing, aim)

    async def _try_combinations(self, best: Team) -> None:
        """Weighted teams and cascades of the agents in the best one's style. No call is new."""
        job = self._job
        style = (best.reply, best.learning)
        by_model = {
            team.models[0]: entry
            for entry in self._entries()
            if (team := job.teams[entry.name]).models == (CLASSIFIER,)
            or (team.reply, team.learning) == style
        }
        members = {m: by_model[m] for m in (CLASSIFIER, *job.models) if m in by_model}
        options = f",reply={best.reply or 'reasoned'}" + (",memory=cases" if best.cases else "")
        for spec in combined_specs(members, options):
            if can_fit(team := job.team(spec)) and len(job.choosing) >= rows_needed(team):
                await self._try(spec, team)

    async def _try_debate(self, best: Entry) -> None:
        """A debate may pay where reasons did, mistakes remain, and trying it is a small cost."""
        job, agent = self._job, self._job.teams[best.name]
        dear = self._usage(best.name) * DEBATE_COST
        small = DEBATE_COST * len(job.choosing) <= len(job.new)
        if (
            not agent.is_direct
            and best.accuracy < GOOD_ENOUGH
            and small
            and self._affords(dear * 1.2)
        ):
            spec = f"{DEBATE},models={agent.models[0]},reply=reasoned"
            await self._try(spec, job.team(spec))

    def _graded(self, name: str) -> Sequence[Transcript]:
        return [transcript for transcript in self.results[name].held_out if transcript.score]

    def _entries(self) -> list[Entry]:
        """The candidates so far, less any that failed on most rows."""
        unit = self.unit
        return [
            Entry(name, scores(graded), spend_of(graded, unit))
            for name in self.results
            if 2 * len(graded := self._graded(name)) > len(self._job.choosing)
        ]

    def _usage(self, name: str) -> Usage:
        graded = self._graded(name)
        return sum((transcript.usage for transcript in graded), Usage()) * (1 / len(graded))

    def _limit(self) -> UsageLimit:
        """What each of the remaining rows may use."""
        rows = max(1, len(self._job.checking) + len(self._job.new))
        return (self._cap - self._meter.usage) * (SAFE_SHARE / rows)

    def _affords(self, usage: Usage) -> bool:
        return self._limit().allows(usage)
