"""Fits a team's options and its calibration on known rows, from one answer of each member."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import UNSET
from msgspec.structs import replace

from moot.analysis import Aim, Measure
from moot.common.errors import BadInput, MootError, blame, located
from moot.common.text import brief
from moot.engine.plan import Plan
from moot.engine.runner import Runner, Step
from moot.journal import call_key
from moot.journal.budget import no_price
from moot.models import CallFailed, Model, Reply, Request
from moot.questions import Question
from moot.settings import share_of
from moot.teams import FitData, Score, Team, Transcript, agent_name, method_named
from moot.teams.confidence import MIN_ROWS_TO_CALIBRATE, fit_calibration
from moot.teams.memory import Case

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
    """What the settings ask a selection or a fit to achieve."""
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


class MemberAnswers:
    """Asks each member each question once, however many of the teams to fit have that member."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner.using(_FailsOnce(runner.model))
        self._members: list[_Member] = []

    async def of(self, team: Team, rows: Sequence[Question]) -> list[list[Transcript]]:
        """For each seat of the team, its answers to these rows."""
        members = [self._member(team, seat) for seat in range(len(team.models))]
        missing = [(m, row) for row in rows for m in members if row.id not in m.answers]
        steps = [Step("", m.agent, row, first_seat=m.first_seat) for m, row in missing]
        answers = await self.runner.transcripts(steps, may_fail=True)
        for (member, row), answer in zip(missing, answers, strict=True):
            member.answers[row.id] = answer
        return [[member.answers[row.id] for row in rows] for member in members]

    def _member(self, team: Team, seat: int) -> "_Member":
        samples = team.options.get("samples", 1)
        agent = replace(team.member(seat), method="_member", options={"samples": samples})
        member = _Member(agent, team.models[:seat].count(team.models[seat]) * samples)
        if member not in self._members:
            self._members.append(member)
        return self._members[self._members.index(member)]


@dataclass(frozen=True)
class _Member:
    agent: Team
    first_seat: int
    answers: dict[str, Transcript] = field(default_factory=dict, compare=False)


async def fit(
    members: MemberAnswers, team: Team, rows: Sequence[Question], aim: Aim, margin: float
) -> Fitted:
    """Fit the team's options, and calibrate it by cross-validation.

    `margin` is the accuracy, as a share, that may be given up for a lower cost.
    """
    runner, team = members.runner, team.uncalibrated
    if not can_fit(team):
        answers = await runner.answers(team, rows)
        return Fitted(calibrated(team, answers, rows), answers)
    columns = await members.of(team, rows)
    table = _on_one_scale([await _pooled(team, *row) for row in zip(rows, *columns, strict=True)])
    if all(answer.status == "failed" for answers in table for answer in answers):
        raise MootError(f"Every call failed ({table[0][0].error}); the same command resumes.")
    folds, fits = _folds(rows), {}
    for fold in sorted(set(folds)):
        others = [answers for answers, own in zip(table, folds, strict=True) if own != fold]
        fits[fold] = _with_fitted_options(team, others, aim, margin)
    steps = [Step("", fits[fold], row) for row, fold in zip(rows, folds, strict=True)]
    held_out = await runner.transcripts(steps, may_fail=True)
    whole = _with_fitted_options(team, table, aim, margin)
    return Fitted(calibrated(whole, held_out, rows), held_out, columns)


def _folds(rows: Sequence[Question]) -> list[int]:
    """Each row's fold. It goes by wording, so that a row and its copy are held out together."""
    fingerprints = sorted({row.fingerprint for row in rows})
    places = {fingerprint: place for place, fingerprint in enumerate(fingerprints)}
    return [places[row.fingerprint] % FOLDS for row in rows]


def _with_fitted_options(
    team: Team, table: Sequence[Sequence[Transcript]], aim: Aim, margin: float
) -> Team:
    """The team as its method's fit function leaves it, given each member's answer to each row."""
    method = method_named(team.method)
    assert method.fit
    span = Measure.of(answer for answers in table for answer in answers).span
    data = FitData(
        models=team.models,
        rows=table,
        margin=margin * span,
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
    memories = team.memory
    if "models" in result:
        # An agent's memory follows its model to a new seat.
        memories = {
            agent_name(new): memory
            for old, new in new_seats(team.models, models).items()
            if (memory := team.memory.get(agent_name(old)))
        }
    fitted = replace(team, models=models, options=options, memory=memories)
    return fitted.with_named_models(team.named_models or {})


async def _pooled(team: Team, row: Question, *answers: Transcript) -> list[Transcript]:
    """The members' transcripts, with one spelling for equivalent answers."""
    spellings = await team.form.kind_for(row).pool([answer.answer for answer in answers])
    return list(map(_respelled, answers, spellings))


def _respelled(transcript: Transcript, answer: str | None) -> Transcript:
    if answer is None or answer == transcript.answer:
        return transcript
    right = (answer,) if transcript.correct else transcript.right and ()
    return replace(transcript, answer=answer, right=right)


def _on_one_scale(table: list[list[Transcript]]) -> list[list[Transcript]]:
    """The answers with their scores from 0 to 1, as a fit needs them."""
    values = [answer.score.value for answers in table for answer in answers if answer.score]
    low, high = min([0.0, *values]), max([1.0, *values])
    if (low, high) == (0, 1):
        return table

    def scaled(answer: Transcript) -> Transcript:
        grade = answer.score and Score((answer.score.value - low) / (high - low))
        return replace(answer, grade=grade)

    return [list(map(scaled, answers)) for answers in table]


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
