"""Fits a team's options and its calibration on known rows, from one answer of each member."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import UNSET
from msgspec.structs import replace

from moot.analysis import Aim, Measure
from moot.common.errors import BadInput, MootError, blame, located
from moot.common.text import brief
from moot.journal import call_key
from moot.journal.budget import no_price
from moot.models import CallFailed, Model, Reply, Request
from moot.questions import Question
from moot.settings import share_of
from moot.study.plan import Plan
from moot.study.runner import Runner, Step
from moot.teams import FitData, Score, Team, Transcript, agent_name, method_named
from moot.teams.confidence import MIN_ROWS_TO_CALIBRATE, fit_calibration
from moot.teams.memory import Case

log = logging.getLogger("moot")

FOLDS = 5
MIN_ROWS_TO_FIT = 30
MIN_ROWS_FOR_A_MEMBER = 10


@dataclass(frozen=True)
class Fitted:
    team: Team
    """Fitted on every row, and calibrated."""
    held_out: list[Transcript]
    """Each row as answered by a fit that had not seen it."""
    members: Sequence[list[Transcript]] = ()
    """For each seat of the team as it was given, its answers alone."""


def can_fit(team: Team) -> bool:
    return method_named(team.method).fit is not None


def rows_needed(team: Team) -> int:
    return rows_for_members(len(team.models)) if can_fit(team) else MIN_ROWS_TO_CALIBRATE


def rows_for_members(count: int) -> int:
    return max(MIN_ROWS_TO_FIT, MIN_ROWS_FOR_A_MEMBER * count)


def aim_of(plan: Plan, *, priced: bool) -> Aim:
    """What the settings ask a search or a fit to achieve."""
    settings = plan.settings
    tokens, cost = settings.max_tokens_per_question, settings.max_cost_per_question
    if tokens is not None and cost is not None:
        raise BadInput("Limit a question's spend in tokens or in dollars, not both.")
    models = {model for team in plan.teams.values() for model in team.all_models}
    if cost is not None and (unpriced := plan.models.prices.unknown(models)):
        raise no_price(unpriced[0], "--max-cost-per-question")
    money = cost is not None or (tokens is None and priced)
    target = settings.target
    return Aim(
        unit="dollars" if money else "tokens",
        most_spend=cost if money else tokens,
        target=target and share_of(target),
    )


def calibrated(team: Team, transcripts: Sequence[Transcript], rows: Sequence[Question]) -> Team:
    """The team with a calibration from its uncalibrated answers to these rows, if they suffice."""
    curves = fit_calibration(transcripts)
    if not curves and not can_fit(team):
        return team
    return replace(team, calibration=curves or UNSET).having_seen(rows)


def with_cases(team: Team, rows: Sequence[Question], labelled_by: str = "") -> Team:
    """The team with these rows among its cases, in place of any with the same wording."""
    if not (team.keeps_cases and (rows := [row for row in rows if row.answers])):
        return team
    new = {row.fingerprint for row in rows}
    kept = (case for case in team.cases or () if case.question.fingerprint not in new)
    cases = dict.fromkeys([*kept, *(Case.of(row, labelled_by) for row in rows)])
    return replace(team, cases=tuple(cases))


def new_seats(before: Sequence[str], after: Sequence[str]) -> dict[int, int]:
    """By old seat, the new one of each model that a fit kept. Repeats of one keep their order."""
    places = {(model, before[:seat].count(model)): seat for seat, model in enumerate(before)}
    keys = ((model, after[:seat].count(model)) for seat, model in enumerate(after))
    return {places[key]: seat for seat, key in enumerate(keys) if key in places}


class Fitter:
    """Fits teams. It asks each member each question once, however many teams have it."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner.using(_FailsOnce(runner.model))
        self._members: list[tuple[tuple[Team, int], dict[str, Transcript]]] = []

    async def fit(self, team: Team, questions: Sequence[Question], aim: Aim) -> Fitted:
        """Fit and calibrate the team. The calibration is cross-validated."""
        team = team.uncalibrated
        if not can_fit(team):
            answered = await self._runner.transcripts([Step("", team, q) for q in questions])
            return Fitted(calibrated(team, answered, questions), answered)
        columns = await self.member_answers(team, questions)
        rows = [await _pooled(team, *row) for row in zip(questions, *columns, strict=True)]
        rows = _on_one_scale(rows)
        if all(member.status == "failed" for row in rows for member in row):
            raise MootError(f"Every call failed ({rows[0][0].error}); the same command resumes.")
        # By their wording, so that a row and its duplicate are held out together.
        places = {mark: n for n, mark in enumerate(sorted({q.fingerprint for q in questions}))}
        folds = [places[question.fingerprint] % FOLDS for question in questions]
        fits = {
            fold: self._fitted(
                team, [r for r, f in zip(rows, folds, strict=True) if f != fold], aim
            )
            for fold in sorted(set(folds))
        }
        steps = [Step("", fits[fold], q) for q, fold in zip(questions, folds, strict=True)]
        held_out = await self._runner.transcripts(steps, may_fail=True)
        whole = calibrated(self._fitted(team, rows, aim), held_out, questions)
        return Fitted(whole, held_out, columns)

    async def member_answers(
        self, team: Team, questions: Sequence[Question]
    ) -> list[list[Transcript]]:
        """For each of the team's models, its answers to these questions."""
        samples = team.options.get("samples", 1)
        columns, wanted = [], []
        for seat, model in enumerate(team.models):
            member = replace(team.member(seat), method="_member", options={"samples": samples})
            first_seat = team.models[:seat].count(model) * samples
            known = next((its for key, its in self._members if key == (member, first_seat)), None)
            if known is None:
                self._members.append(((member, first_seat), known := {}))
            columns.append(known)
            wanted.append((member, first_seat))
        missing = [
            (known, Step("", member, question, first_seat=first_seat))
            for question in questions
            for known, (member, first_seat) in zip(columns, wanted, strict=True)
            if question.id not in known
        ]
        answers = await self._runner.transcripts([step for _, step in missing], may_fail=True)
        for (known, step), transcript in zip(missing, answers, strict=True):
            known[step.question.id] = transcript
        return [[known[question.id] for question in questions] for known in columns]

    def _fitted(self, team: Team, rows: Sequence[Sequence[Transcript]], aim: Aim) -> Team:
        method = method_named(team.method)
        assert method.fit
        span = Measure.of(transcript for row in rows for transcript in row).span
        data = FitData(
            models=team.models,
            rows=rows,
            margin=self._runner.plan.settings.margin / 100 * span,
            target=aim.target,
            max_spend=aim.most_spend,
            unit=aim.unit,
        )
        whose = f"The fit function of {team.method!r}"
        try:
            result = method.fit(data, **team.options)
        except MootError:
            raise
        except Exception as error:
            raise blame(whose, method.fit, error) from error
        if not isinstance(result, Mapping):
            raise BadInput(f"{whose} returned {brief(repr(result))}; it must return a dict.")
        options = dict(result)
        models = tuple(options.pop("models", team.models))
        if not models or not set(models) <= set(team.models):
            raise BadInput(f"{whose} must choose its models from {', '.join(team.models)}.")
        with located(whose):
            options = method.check(team.options | options)
        # An agent's memory follows its model to a new seat.
        memory = team.memory
        if "models" in result:
            memory = {
                agent_name(new): its
                for old, new in new_seats(team.models, models).items()
                if (its := team.memory.get(agent_name(old)))
            }
        fitted = replace(team, models=models, options=options, memory=memory)
        return fitted.with_named_models(team.named_models or {})


async def _pooled(team: Team, question: Question, *members: Transcript) -> list[Transcript]:
    """The members' transcripts, with one spelling for equivalent answers."""
    answers = await team.form.kind_for(question).pool([member.answer for member in members])
    return [
        one
        if answer == one.answer
        else replace(one, answer=answer, right=(answer,) if one.correct else one.right and ())
        for one, answer in zip(members, answers, strict=True)
    ]


def _on_one_scale(rows: list[list[Transcript]]) -> list[list[Transcript]]:
    """The rows with their scores from 0 to 1, as a fit needs them."""
    values = [one.score.value for row in rows for one in row if one.score]
    low, high = min([0.0, *values]), max([1.0, *values])
    if (low, high) == (0, 1):
        return rows
    return [
        [replace(t, grade=t.score and Score((t.score.value - low) / (high - low))) for t in row]
        for row in rows
    ]


class _FailsOnce:
    """A model that repeats a call's failure without sending it again. The journal keeps none."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._failures: dict[bytes, CallFailed] = {}

    async def complete(self, request: Request) -> Reply:
        if self._failures and (failure := self._failures.get(call_key(request))):
            raise failure.with_traceback(None)
        try:
            return await self._model.complete(request)
        except CallFailed as failure:
            self._failures[call_key(request)] = failure
            raise
