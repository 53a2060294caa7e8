"""Chooses the team: single agents first, then teams of the best of them on the same answers."""

from collections.abc import Sequence
from itertools import chain
from math import inf
from statistics import fmean

from msgspec.structs import replace

from moot.analysis import Aim, Entry, scores, spend_of, unit_of
from moot.analysis.classes import LEAST_RECALL, given_up, labels_without_rows, recalls_of
from moot.analysis.guarantees import leaving_least_review
from moot.analysis.labelling import Tried
from moot.analysis.spending import Unit
from moot.common.errors import MootError
from moot.jobs.label.plan import MIN_ROWS_TO_CHOOSE, SHARE_FOR_CHOOSING, LabelPlan, by_price
from moot.jobs.label.rows import distinct
from moot.models.usage import Usage, UsageLimit
from moot.questions import Question
from moot.settings import share_of
from moot.study.combine import combined_specs
from moot.study.fitting import Fitted, Fitter, can_fit, rows_needed
from moot.study.runner import Runner, Step
from moot.teams import Team, Transcript
from moot.teams.answering import with_calibration

SAFE_SHARE = 0.9
"""Of what is left of a cap, the share that the chosen team is expected to use at most."""
DEBATE = "society:traits=nnn,rounds=DD,stop=consensus"
DEBATE_COST = 8
"""As a multiple of one reasoned reply."""
GOOD_ENOUGH = 0.95
PILOT_ROWS = 3
"""Under a cap, these show what an agent really uses, which may be many times its estimate."""
ROWS_FOR_A_LABEL = 12


class TeamChoice:
    def __init__(self, runner: Runner, job: LabelPlan) -> None:
        metered, self._meter = runner.metered()
        self.job, self._runner, self._fitter = job, metered, Fitter(metered)
        cap = runner.budget.cap
        # A cap that is already passed pays for no other team, so the stored calls are followed.
        self._cap = cap if cap.allows(runner.folder.journal.ledger.spend()) else UsageLimit()
        self._margin = job.plan.settings.margin / 100
        self.results: dict[str, Fitted] = {}
        self.for_review = False
        """Whether the team won by leaving fewer rows for review."""
        self.for_labels: list[str] = []
        """The labels that the team won by finding."""

    async def make(self) -> str:
        """Try the candidates, and return the name of the best that the budget allows."""
        self.job = self.job.within_cap(self._cap, self.job.estimates)
        if self.job.has_a_race and self._cap != UsageLimit():
            self.job = self.job.within_cap(self._cap, await self._measured())
        job = self.job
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
        agents = [entry for entry in self._entries() if job.teams[entry.name].all_models]
        if not self._entries():
            raise MootError("Every call failed; the same command tries again.")
        if agents:
            best = max(agents, key=lambda entry: entry.accuracy)
            await self._try_combinations(job.teams[best.name])
            await self._try_debate(best)
        affordable = self._eligible()
        name = Aim().pick(self._sparing_review(affordable), self._margin).name
        self.for_review = name != Aim().pick(affordable, self._margin).name
        return name

    async def check(self, name: str) -> list[Transcript]:
        """The team's raw answers to the checking rows, or to those that the cap can spare."""
        team, rows = self.results[name].team.uncalibrated, self.job.checking
        if rows and self._cap != UsageLimit():
            usage = self._usage(name) if self._graded(name) else await self._pilot(team, rows)
            left = (self._cap - self._meter.usage) * SAFE_SHARE
            spare = left.times_allowed(usage) - self._rows_to_label()
            rows = rows[: int(max(0, min(spare, len(rows))))]
        return await self._runner.transcripts([Step(name, team, row) for row in rows])

    async def for_every_label(self, name: str, checked: Sequence[Transcript]) -> str:
        """The team, or if it gives up a label, one that finds it and has a better mean recall.

        A rare label hardly shows in the choosing rows or in their accuracy, so the rivals answer
        more of its rows.
        """
        labelled = self.job.labelled
        lost = given_up(labelled.classes_of([*self.results[name].held_out, *checked]))
        if not lost or len(self.results) < 2 or len(entries := self._eligible()) < 2:
            return name
        each = (labelled.having(label, self.job.checking)[:ROWS_FOR_A_LABEL] for label in lost)
        rows = distinct([*chain(*each)])[: len(self.job.choosing)]
        recalls = {}
        for rival in dict.fromkeys([name, *(entry.name for entry in entries)]):
            steps = [Step("", self.results[rival].team, row) for row in rows]
            answers = await self._runner.transcripts(steps, may_fail=True)
            recalls[rival] = recalls_of(labelled.classes_of([*self._graded(rival), *answers]))
        better = [
            replace(entry, scores=recall)
            for entry in entries
            if fmean((recall := recalls[entry.name]).values()) > fmean(recalls[name].values())
            and any(recall.get(label, 0) >= LEAST_RECALL for label in lost)
        ]
        if not better:
            return name
        best = Aim().pick(better, self._margin)
        self.for_labels = [label for label in lost if best.scores.get(label, 0) >= LEAST_RECALL]
        return best.name

    @property
    def unit(self) -> Unit:
        return unit_of(one for name in self.results for one in self._graded(name))

    def tried(self) -> tuple[Tried, ...]:
        ranked = sorted(self._entries(), key=lambda entry: (-entry.accuracy, entry.spend))
        return tuple(
            Tried(e.name, e.accuracy, e.spend, self._affords(self._usage(e.name))) for e in ranked
        )

    async def _measured(self) -> dict[str, Usage]:
        """What each agent uses on a row, from the cheapest up, for as long as the cap allows."""
        job, usages = self.job, dict(self.job.estimates)
        allowance = self._cap * SHARE_FOR_CHOOSING
        for name in sorted(job.teams, key=lambda name: by_price(usages[name])):
            if allowance.allows(self._meter.usage):
                usages[name] = await self._pilot(job.teams[name], job.choosing)
            else:
                usages[name] = self._meter.usage
        return usages

    async def _pilot(self, team: Team, rows: Sequence[Question]) -> Usage:
        steps = [Step("", team, row) for row in rows[:PILOT_ROWS]]
        answers = await self._runner.transcripts(steps, may_fail=True)
        return mean_usage([answer for answer in answers if answer.status != "failed"])

    def _eligible(self) -> list[Entry]:
        """The candidates that the cap allows, or else the cheapest."""
        entries = self._entries()
        affordable = [entry for entry in entries if self._affords(self._usage(entry.name))]
        able = [entry for entry in affordable if self._can_give_every_label(entry.name)]
        return able or affordable or [min(entries, key=lambda entry: entry.spend)]

    def _can_give_every_label(self, name: str) -> bool:
        """False of a classifier alone, where the user lists a label that no known row has."""
        team, rows = self.results[name].team, self.job.rows.teaching
        return bool(team.all_models) or not labels_without_rows(team.form, rows)

    def _sparing_review(self, entries: list[Entry]) -> list[Entry]:
        """With a precision to certify, the candidates that would mark about the fewest rows."""
        precision = self.job.plan.settings.precision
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
        job = self.job
        agents = [name for name, team in job.teams.items() if team.all_models] or list(job.teams)
        affordable = [name for name in agents if self._affords(job.estimates[name])]
        if job.named or not affordable:
            return min(job.teams, key=lambda name: by_price(job.estimates[name]))
        rank = {model: place for place, model in enumerate(job.models)}
        return max(affordable, key=lambda name: rank.get(job.teams[name].models[0], -1))

    async def _likeliest_or_classifier(self) -> str:
        """So few rows cannot rank many teams, but can show that a model trails the classifier."""
        likeliest = self._by_estimate()
        predictors = [name for name, team in self.job.teams.items() if team.predictors]
        for name in dict.fromkeys((likeliest, *predictors)):
            await self._try(name, self.job.teams[name])
        accuracy = {entry.name: entry.accuracy for entry in self._entries()}
        best = max(predictors, key=lambda name: accuracy.get(name, 0))
        leads = accuracy.get(best, 0) > accuracy.get(likeliest, 1)
        return best if leads and self._can_give_every_label(best) else likeliest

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
        self.results[name] = await self._fitter.fit(team, self.job.choosing, aim)

    async def _try_combinations(self, best: Team) -> None:
        """Weighted teams and cascades of the agents in the best one's style. No call is new."""
        job = self.job
        style = (best.reply, best.learning)
        by_model = {
            team.models[0]: entry
            for entry in self._entries()
            if (team := job.teams[entry.name]).predictors or (team.reply, team.learning) == style
        }
        predictors = [name for team in job.teams.values() for name in team.predictors]
        members = {m: by_model[m] for m in (*predictors, *job.models) if m in by_model}
        options = f",reply={best.reply or 'reasoned'}" + (",memory=cases" if best.cases else "")
        for spec in combined_specs(members, options):
            if can_fit(team := job.team(spec)) and len(job.choosing) >= rows_needed(team):
                await self._try(spec, team)

    async def _try_debate(self, best: Entry) -> None:
        """A debate may pay where reasons did, mistakes remain, and trying it is a small cost."""
        job, agent = self.job, self.job.teams[best.name]
        dear = self._usage(best.name) * DEBATE_COST
        small = DEBATE_COST * len(job.choosing) <= len(job.rows.new)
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
            if 2 * len(graded := self._graded(name)) > len(self.job.choosing)
        ]

    def _usage(self, name: str) -> Usage:
        return mean_usage(self._graded(name))

    def _rows_to_label(self) -> int:
        """Corrected rows count, since they are answered too, to be compared with the known."""
        return len(self.job.rows.rest)

    def _limit(self) -> UsageLimit:
        """What each of the remaining rows may use."""
        rows = max(1, len(self.job.checking) + self._rows_to_label())
        return (self._cap - self._meter.usage) * (SAFE_SHARE / rows)

    def _affords(self, usage: Usage) -> bool:
        return self._limit().allows(usage)


def mean_usage(answers: Sequence[Transcript]) -> Usage:
    return sum((answer.usage for answer in answers), Usage()) * (1 / max(1, len(answers)))
