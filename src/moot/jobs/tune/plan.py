"""Plans a search: which teams race, for what aim, and on which questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from msgspec.structs import replace

from moot.analysis import Aim, Race
from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.models.usage import Usage
from moot.questions import Question
from moot.settings import Settings
from moot.study.data import load_data, load_graded, subset, without_duplicates_of
from moot.study.estimate import Estimator, typical
from moot.study.fitting import aim_of, can_fit, rows_needed
from moot.study.plan import Plan, plan_study

MIN_QUESTIONS = 5

_DIRECT_KINDS = ("choice", "label", "labels", "number")
_PLAIN = ("single", "vote:agents=5")
_FOR_EACH_MODEL = ("vote:agents=3", "vote:agents=15,lead=3", "society:traits=nnn,rounds=D")
_FOR_ALL_MODELS = (
    *(f"society:traits={traits},rounds=DD,stop=consensus" for traits in ("ooe", "eee", "ooeee")),
    *(f"society:traits=ooe,rounds={rounds}" for rounds in ("DR", "RD")),
    *("refine", "judge", "reconcile", "moa", "dylan", "council", "escalate"),
)


@dataclass(frozen=True)
class SearchPlan:
    plan: Plan
    """Its teams are the candidates, and its questions are held out to confirm the winner."""
    questions: list[Question]
    """The questions of the race."""
    aim: Aim
    each: Usage
    """What all the candidates together are estimated to use on one question."""
    estimate: Usage
    width: int
    throughout: list[str]
    """The teams whose members answer every question of the race, for the fits at its end."""
    combine: bool
    """Whether to try weighted teams and cascades of the models."""


def plan_search(settings: Settings) -> SearchPlan:
    dataset = load_data(settings)
    known = [q for q in dataset.sample(None, settings.seed) if q.graded][: settings.limit]
    if len(known) < MIN_QUESTIONS:
        raise BadInput(
            f"tune needs at least {MIN_QUESTIONS} questions with known answers or a way to "
            f"score them, and a few hundred to be sure of much; it has {len(known)} from "
            f"{dataset.source}."
        )
    if settings.test:
        dataset = load_graded(settings.test, dataset.form, settings)
        held_out = [question for question in dataset.questions if question.graded]
    else:
        known, held_out = split(known)
    questions = without_duplicates_of(held_out, known)
    if not (questions and held_out):
        raise BadInput("--test needs questions with known answers, and other than those in DATA.")
    widen = not settings.teams
    specs = settings.named_teams() or {spec: spec for spec in default_teams(settings.models)}
    added = plain_teams(settings.models) if settings.baselines else []
    if widen and not settings.reply and dataset.form.kind in _DIRECT_KINDS:
        added += _for_each_model(["single:reply=direct"], settings.models)
    specs = specs | {spec: spec for spec in added if spec not in {*specs, *specs.values()}}
    plan = plan_study("tune", replace(settings, teams=specs), subset(dataset, held_out))
    for name, team in plan.teams.items():
        if can_fit(team) and len(questions) < (needed := rows_needed(team)):
            total = needed if settings.test else ceil(needed * 5 / 3) + 1
            raise BadInput(
                f"Fitting {name} takes {needed} questions besides those that confirm the winner; "
                f"tune has {len(questions)}, so give at least {total} with known answers."
            )
    combine = widen and len(set(settings.models)) > 1
    estimator = Estimator.of(plan)
    each = run_sync(estimator.teams(plan.teams, typical(plan.questions)))
    aim = aim_of(plan, priced=bool(each.cost))
    throughout = [
        name
        for name, team in plan.teams.items()
        if can_fit(team) or (combine and team.method == "single" and team.is_direct)
    ]
    estimate = run_sync(_estimate(plan, questions, aim, throughout))
    return SearchPlan(plan, questions, aim, each, estimate, estimator.width, throughout, combine)


def split(questions: list[Question]) -> tuple[list[Question], list[Question]]:
    """Hold out two questions in every five, by position, so that a higher --limit moves none."""
    pairs = [(question, place % 5 in (1, 3)) for place, question in enumerate(questions)]
    return [q for q, held in pairs if not held], [q for q, held in pairs if held]


def plain_teams(models: Sequence[str]) -> list[str]:
    """The teams that join any search, so that it can end in "use one agent" or "just vote"."""
    return _for_each_model(_PLAIN, models)


def default_teams(models: Sequence[str]) -> list[str]:
    """The teams that a search tries when the user names none."""
    mixed = [f"vote:agents={2 * len(models) + 1}"] if len(set(models)) > 1 else []
    return [
        *_for_each_model(_PLAIN, models),
        *_for_each_model(_FOR_EACH_MODEL, models),
        *mixed,
        *_FOR_ALL_MODELS,
    ]


def _for_each_model(specs: Sequence[str], models: Sequence[str]) -> list[str]:
    if len(set(models)) <= 1:
        return list(specs)
    return [
        f"{spec}{',' if ':' in spec else ':'}models={model}"
        for model in dict.fromkeys(models)
        for spec in specs
    ]


async def _estimate(
    plan: Plan, questions: list[Question], aim: Aim, throughout: list[str]
) -> Usage:
    """Estimate the whole job, as if the teams that last, and the winner, were of middling cost."""
    teams, question = plan.teams, typical(questions)

    async def together(names: Sequence[str]) -> Usage:
        chosen = {name: teams[name] for name in names}
        return await Estimator.of(plan).teams(chosen, question, warn=False)

    alone = {name: await together([name]) for name in teams}
    by_cost = sorted(teams, key=lambda name: alone[name].tokens)
    race = Race(by_cost, len(questions), aim)
    total, done, running = Usage(), 0, len(teams)
    for lap, checkpoint in enumerate(race.checkpoints, 1):
        spread = [by_cost[(2 * n + 1) * len(teams) // (2 * running)] for n in range(running)]
        total += await together([*spread, *throughout]) * (checkpoint - done)
        done, running = checkpoint, min(running, race.places(len(race.checkpoints) - lap))
    sides = 2 if plan.settings.baselines else 1
    confirmation = sides * len(plan.questions) * plan.settings.trials
    return total + alone[by_cost[len(teams) // 2]] * confirmation
