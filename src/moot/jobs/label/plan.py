"""Plans a labelling: the rows that teach, choose and check, and the single agents to try."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from moot.analysis.classes import LabelledRows
from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.jobs.label.corrections import stored_corrections
from moot.jobs.label.rows import SheetRows, distinct
from moot.models.usage import Usage, UsageLimit
from moot.questions import Dataset, Question, as_text
from moot.settings import Settings, share_of
from moot.study.data import load_data
from moot.study.estimate import Estimator, typical
from moot.study.fitting import can_fit, rows_needed, with_cases
from moot.study.plan import Plan, plan_study
from moot.study.teams import TeamBuilder
from moot.teams import Team
from moot.teams.members import predictors_for

log = logging.getLogger("moot")

DEFAULT_MARGIN = 1.0
MIN_ROWS_TO_CHOOSE = 15
MIN_ROWS_TO_TRY_THE_CLASSIFIER = 5
USUAL_ROWS_TO_CHOOSE = 100
MAX_ROWS_TO_CHOOSE = 500
MAX_ROWS_TO_CHECK = 2000
SHARE_FOR_CHOOSING = 0.3
"""The most of a spending cap that trying the single agents may take."""


@dataclass(frozen=True)
class LabelPlan:
    plan: Plan
    teams: dict[str, Team]
    """The user's team, or else the single agents to try, each with its cases."""
    named: bool
    estimates: dict[str, Usage]
    """For each of those, on one question."""
    rows: SheetRows
    choosing: list[Question]
    checking: list[Question]
    models: tuple[str, ...]
    """From the cheapest to the dearest."""
    dearest_alone: Usage
    width: int
    by_score: bool
    """Whether a rubric or a scorer grades every row, so that none needs a known answer."""

    @cached_property
    def labelled(self) -> LabelledRows:
        return LabelledRows(self.plan.dataset.form, self.rows.known)

    @cached_property
    def known_answers(self) -> dict[str, str]:
        return {row.id: row.answers[0] for row in self.rows.known}

    @property
    def has_a_race(self) -> bool:
        """Whether several agents are to be tried, on enough rows to rank them."""
        return len(self.teams) > 1 and len(self.choosing) >= MIN_ROWS_TO_CHOOSE

    def within_cap(self, cap: UsageLimit, estimates: dict[str, Usage]) -> "LabelPlan":
        """The plan with the agents and rows that the cap allows trying, at this usage a row."""
        if not self.has_a_race:
            return self
        allowance = cap * SHARE_FOR_CHOOSING
        teams, size = dict(self.teams), len(self.choosing)
        while len(teams) > 1:
            allowed = allowance.times_allowed(sum((estimates[name] for name in teams), Usage()))
            if allowed >= min(size, 2 * MIN_ROWS_TO_CHOOSE):
                break
            del teams[max(teams, key=lambda name: by_price(estimates[name]))]
        size = int(min(size, allowed)) if len(teams) > 1 else 0
        spared = [] if self.by_score else self.choosing[size:]
        return dataclasses.replace(
            self,
            teams=teams,
            estimates=estimates,
            choosing=self.choosing[:size],
            checking=[*spared, *self.checking][:MAX_ROWS_TO_CHECK],
        )

    def team(self, spec: str) -> Team:
        builder = TeamBuilder(self.plan.settings)
        return with_cases(builder.team(spec).with_form(self.plan.dataset.form), self.rows.teaching)

    def on_new_rows(self, sample: Sequence[Usage]) -> Usage:
        """The usage of all the new rows, at the mean of these."""
        return sum(sample, Usage()) * (len(self.rows.new) / len(sample)) if sample else Usage()


def by_price(usage: Usage) -> tuple[float, int]:
    return usage.cost or 0, usage.tokens


def plan_labelling(settings: Settings) -> LabelPlan:
    _check_settings(settings)
    if "margin" not in settings.given:
        settings = replace(settings, margin=DEFAULT_MARGIN)
    dataset = load_data(replace(settings, blank=settings.blank or "unknown"))
    by_score = any(row.scored for row in dataset.questions)
    if by_score and settings.precision is not None:
        raise BadInput(
            "--precision is for rows that cannot be checked, and here every row gets a score of "
            "its own; leave it out."
        )
    if not (by_score or settings.answer_column or any(row.answers for row in dataset.questions)):
        _warn_of_unused_answers(dataset)
    corrections = stored_corrections(settings, dataset)
    rows = SheetRows.of(dataset, dataset.sample(settings.limit, settings.seed), corrections)
    teaching, known = rows.teaching, distinct(rows.new) if by_score else rows.known
    named, models = bool(settings.teams), TeamBuilder(settings).base.models
    specs = settings.teams or tuple(_single_agents(settings, dataset.form.kind, bool(teaching)))
    plan = plan_study("label", replace(settings, teams=specs), dataset)
    teams = {name: with_cases(team, teaching) for name, team in plan.teams.items()}
    question = typical(plan.questions)
    estimates, width = {}, 1
    for name, team in teams.items():
        estimator = Estimator.of(plan)
        estimates[name] = run_sync(estimator.teams({name: team}, question))
        width = max(width, estimator.width)
    first = next(iter(teams.values()))
    alone = {
        model: run_sync(Estimator.of(plan).answer(first.alone(model), question)).usage
        for model in (first.all_models if named else models)
    }
    priced = all(usage.cost is not None for usage in alone.values())
    # Without prices, the models are taken to be given from the cheapest to the dearest.
    order = tuple(sorted(alone, key=lambda model: alone[model].cost or 0 if priced else 0))
    if settings.agree is not None:
        size = 0
    elif named:
        size = _rows_to_fit(settings, *next(iter(teams.items())), known)
    else:
        size = _rows_to_try(settings, teams, len(known), len(rows.new))
    choosing, checking = known[:size], known[size:]
    checking = [] if by_score else checking
    seen = first.seen(checking) if named else set()
    checking = [row for row in checking if row.id not in seen][:MAX_ROWS_TO_CHECK]
    log.info(
        "%s to label, and %s with a known answer",
        counted(len(rows.new) + rows.repeats, "row"),
        f"{len(teaching):,}",
    )
    dearest = alone[order[-1]] if order else Usage()
    return LabelPlan(
        plan, teams, named, estimates, rows, choosing, checking, order, dearest, width, by_score
    )


def _check_settings(settings: Settings) -> None:
    if len(settings.named_teams()) > 1:
        raise BadInput("label takes one --team, or none to let it choose.")
    for flag, percent in (("--precision", settings.precision), ("--agree", settings.agree)):
        if percent is not None and share_of(percent) == 1:
            raise BadInput(f"{flag} 1 means 100%, which no sample can guarantee; try 99.")
    if settings.agree is None:
        return
    others = {
        "--team": bool(settings.teams),
        "--precision": settings.precision is not None,
        "--margin": "margin" in settings.given,
        "--rubric": bool(settings.rubric),
        "--scorer": bool(settings.scorer),
    }
    if other := next((flag for flag, given in others.items() if given), None):
        raise BadInput(f"--agree and {other} cannot be combined; leave one out.")
    if len(set(settings.models)) != 2:
        raise BadInput("--agree takes two models: a cheap one, and the one that it must match.")


def _warn_of_unused_answers(dataset: Dataset) -> None:
    rows = [question.row for question in dataset.questions if question.text]
    for column in (name for name in dataset.columns if not name.startswith("moot_")):
        texts = [text for row in rows if (text := as_text(row.get(column)))]
        if 0 < 2 * len(set(texts)) <= len(texts) < len(rows):
            log.warning(
                "%r is partly filled. If it holds known answers, name it with --answer-column.",
                column,
            )


def _single_agents(settings: Settings, kind: str, has_cases: bool) -> list[str]:
    """Direct replies where the answer is short, and reasons where they may change it."""
    styles = {
        "label": ["direct"],
        "labels": ["direct"],
        "record": ["direct"],
        "choice": ["direct", "reasoned"],
        "number": ["reasoned", "direct"],
    }
    chosen = [settings.reply] if settings.reply else styles.get(kind, ["reasoned"])
    options = [f"reply={style}" for style in chosen]
    if settings.agree is not None:
        options = options[:1]
    elif has_cases:
        options.insert(0, f"{options[0]},memory=cases")
    models = dict.fromkeys(TeamBuilder(settings).base.models)
    specs = [f"single:models={model},{option}" for option in options for model in models]
    return specs + list(predictors_for(kind) if has_cases and not settings.agree else ())


def _rows_to_fit(settings: Settings, name: str, team: Team, known: Sequence[Question]) -> int:
    if set(team.memory_kinds) - {"cases"} and team.awaits_training:
        raise BadInput(f"label gives no feedback; train {name} first, and name its team file.")
    if not can_fit(team):
        # The rows that certify cannot calibrate, so some others must.
        size = min(USUAL_ROWS_TO_CHOOSE, len(known) // 3)
        needed = settings.precision is not None and not team.calibration
        return size if needed and size >= rows_needed(team) else 0
    if team.fitted_on:
        return 0
    size = min(MAX_ROWS_TO_CHOOSE, max(rows_needed(team), len(known) // 3))
    if size > len(known) * 2 // 3:
        log.warning("%s runs untrained: fitting it takes %s known rows.", name, size * 3 // 2 + 1)
        return 0
    return size


def rows_to_choose(known: int, new: int, *, agents: int, certifying: bool) -> int:
    """How many known rows choose the team, so that choosing costs a small part of the job."""
    # A guarantee needs most of the known rows for itself.
    share = known // (3 if certifying else 2)
    return min(share, MAX_ROWS_TO_CHOOSE, max(USUAL_ROWS_TO_CHOOSE, new // (10 * agents)))


def _rows_to_try(settings: Settings, teams: dict[str, Team], known: int, new: int) -> int:
    size = rows_to_choose(known, new, agents=len(teams), certifying=settings.precision is not None)
    classifies = any(team.predictors for team in teams.values())
    least = MIN_ROWS_TO_TRY_THE_CLASSIFIER if classifies else MIN_ROWS_TO_CHOOSE
    return size if size >= least else 0
