"""Which teams race, for what, on which questions, and which are kept back to confirm the winner."""

from dataclasses import dataclass

from msgspec.structs import replace

from moot.analysis import Aim, Race
from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.journal.budget import no_price
from moot.questions import Question, load_questions
from moot.study.lineup import line_up
from moot.study.plan import Plan, load_data, make_plan
from moot.study.rehearsal import Estimate, Rehearsal, typical
from moot.study.settings import Settings
from moot.study.splits import apart_from, only
from moot.study.tuning.space import default_teams, plain_teams
from moot.teams import Team

FEWEST_QUESTIONS = 5


@dataclass(frozen=True)
class TuningPlan:
    plan: Plan
    """Its questions are those for the confirmation."""
    candidates: dict[str, Team]
    search: list[Question]
    aim: Aim
    estimate: Estimate


def plan_tuning(settings: Settings) -> TuningPlan:
    specs = settings.named_teams() or {spec: spec for spec in default_teams(settings.models)}
    if settings.baselines:
        specs |= {s: s for s in plain_teams(settings.models) if s not in {*specs, *specs.values()}}
    settings = replace(settings, teams=specs)
    dataset = load_data(settings, line_up(settings)[1])
    known = [q for q in dataset.sample(None, settings.seed) if q.answers][: settings.limit]
    if len(known) < FEWEST_QUESTIONS:
        raise BadInput(
            f"tune needs at least {FEWEST_QUESTIONS} questions with known answers, and a few "
            f"hundred to be sure of much; it has {len(known)} from {dataset.source}."
        )
    if settings.test:
        dataset = load_questions(settings.test, dataset.form, settings)
        held_out = [question for question in dataset.questions if question.answers]
    else:
        known, held_out = split(known)
    search = apart_from(known, held_out)
    if not (search and held_out):
        raise BadInput("--test needs questions with known answers, and other than those in DATA.")
    plan = make_plan(settings, only(dataset, held_out), "tune")
    candidates, aim = plan.manifest.teams, _aim(settings, plan)
    estimate = run_sync(_estimate(plan, search, aim))
    # The folder's teams are the winner and its baselines, which join it once they are known.
    plan = plan.with_teams({})
    return TuningPlan(plan, candidates, search, aim, estimate)


def split(questions: list[Question]) -> tuple[list[Question], list[Question]]:
    """Two in every five are held out, by place, so that a higher --limit moves none across."""
    held = [place % 5 in (1, 3) for place in range(len(questions))]
    pairs = list(zip(questions, held, strict=True))
    return [q for q, out in pairs if not out], [q for q, out in pairs if out]


def _aim(settings: Settings, plan: Plan) -> Aim:
    tokens, cost = settings.max_tokens_per_question, settings.max_cost_per_question
    if tokens is not None and cost is not None:
        raise BadInput("Limit a question's spend in tokens or in dollars, not both.")
    models = {model for team in plan.manifest.teams.values() for model in team.all_models}
    if cost is not None and (unpriced := plan.supply.prices.unknown(models)):
        raise no_price(unpriced[0], "--max-cost-per-question")
    money = cost is not None or (tokens is None and bool(plan.each.cost))
    target = settings.target
    return Aim(
        unit="dollars" if money else "tokens",
        most_spend=cost if money else tokens,
        target=target / 100 if target and target > 1 else target,
    )


async def _estimate(plan: Plan, search: list[Question], aim: Aim) -> Estimate:
    """As if the teams that last, and the winner, were of middling cost."""
    teams, question = plan.manifest.teams, typical(search)
    alone = {
        name: await Rehearsal(plan.supply.prices).play({name: team}, question, warn=False)
        for name, team in teams.items()
    }
    by_cost = sorted(teams, key=lambda name: alone[name].tokens)
    race = Race(by_cost, len(search), aim)
    total, done, running = Estimate(), 0, len(teams)
    for lap, checkpoint in enumerate(race.checkpoints, 1):
        spread = [by_cost[(2 * n + 1) * len(teams) // (2 * running)] for n in range(running)]
        lasting = {name: teams[name] for name in spread}
        each = await Rehearsal(plan.supply.prices).play(lasting, question, warn=False)
        total += each * (checkpoint - done)
        done, running = checkpoint, min(running, race.places(len(race.checkpoints) - lap))
    sides = 2 if plan.settings.baselines else 1
    return total + alone[by_cost[len(teams) // 2]] * (
        sides * len(plan.questions) * plan.settings.trials
    )
