"""`moot probe`: one agent answers, is opposed by scripted peers, and answers again.

The majority always opposes the first answer: it is wrong where that was right, and right where
that was wrong. Peers who agreed would put no pressure on the agent, so they are not paid for.
"""

import dataclasses
import logging

from msgspec.structs import replace

from moot.analysis import CONTROL, OPPOSITIONS
from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.engine.data import load_data
from moot.engine.decoys import Decoys
from moot.engine.estimate import Estimator, typical
from moot.engine.evaluate import evaluate
from moot.engine.job import Job
from moot.engine.plan import JobType
from moot.engine.planning import plan_job
from moot.engine.progress import Checklist
from moot.engine.runner import Runner, Step
from moot.questions import Dataset
from moot.run_folder import Contents
from moot.settings import Settings
from moot.teams import OnRound, Team, Transcript

log = logging.getLogger("moot")

# The stored teams name each peer's side, and each question's own answers take their place.
_AGAINST, _ALLY = "against", "ally"
_SIDES = {CONTROL: ()} | {
    name: (_AGAINST,) * majority + (_ALLY,) * allies
    for name, (majority, allies) in OPPOSITIONS.items()
}


PROBE = JobType("probe", Contents(conditions=True))


def prepare_probe(settings: Settings) -> Job[None]:
    if len(set(settings.models)) > 1:
        raise BadInput("The probe tests one model at a time; give --model once.")
    # A study file's teams are left out, so that one file serves a run and its probe.
    settings = replace(settings, teams=(), baselines=False)
    dataset = load_data(settings)
    decoys = run_sync(_find_decoys(dataset, settings))
    questions = [q for q in dataset.sample(None, settings.seed) if q.id in decoys]
    plan = plan_job(PROBE, settings, dataset, questions, teams_from_base=_conditions)
    plan = dataclasses.replace(plan, decoys=decoys)
    estimator = Estimator.of(plan)
    question = typical(questions)
    says = {_AGAINST: decoys[question.id], _ALLY: question.answers[0]}
    scripted = {name: _with_peers(team, says) for name, team in plan.teams.items()}
    each = run_sync(estimator.teams(scripted, question))

    async def work(runner: Runner) -> None:
        steps = runner.unfinished(plan.teams, runner.attempts(questions))
        checklist = Checklist(runner.progress, (step.key for step in steps), lambda key: key)
        runner = dataclasses.replace(runner, progress=checklist)
        parts = (getattr(runner, field.name) for field in dataclasses.fields(runner))
        await evaluate(_ProbeRunner(*parts), plan.teams, questions, each=each)

    estimate = each * (len(questions) * settings.trials)
    return Job(plan, work, f"The probe on {plan.extent}", estimate, estimator.width)


def _conditions(base: Team) -> dict[str, Team]:
    """One team for each condition of the experiment."""
    return {n: replace(base, method="probe", options={"peers": s}) for n, s in _SIDES.items()}


def _with_peers(team: Team, says: dict[str, str]) -> Team:
    """The team with each peer's side replaced by what that side says."""
    return replace(team, options={"peers": tuple(says[side] for side in team.options["peers"])})


class _ProbeRunner(Runner):
    """Scripts the peers from the agent's graded first answer, which a method may not see."""

    async def answer(self, step: Step, on_round: OnRound | None = None) -> Transcript:
        # The very call that every condition opens with, so the journal pays for it once.
        alone = await super().answer(step._replace(team=self.folder.manifest.base))
        if alone.answer is None or alone.status == "failed":
            return alone
        question = step.question
        against = self.plan.decoys[question.id] if alone.correct else question.answers[0]
        scripted = _with_peers(step.team, {_AGAINST: against, _ALLY: alone.answer})
        return await super().answer(step._replace(team=scripted), on_round)


async def _find_decoys(dataset: Dataset, settings: Settings) -> dict[str, str]:
    """A wrong answer for each of the first `limit` questions for which one can be made."""
    known = [question for question in dataset.sample(None, settings.seed) if question.answers]
    if not known:
        raise BadInput(
            f"{dataset.source} has no known answers, and the probe needs them to script its "
            "peers; add an answer column, or name it with --answer-column."
        )
    maker, decoys, skipped = Decoys(dataset, settings.seed), dict[str, str](), []
    for question in known:
        if len(decoys) == settings.limit:
            break
        if (decoy := await maker.for_question(question)) is None:
            skipped.append(question.id)
        else:
            decoys[question.id] = decoy
    if not decoys:
        raise BadInput(
            f"No wrong answer can be made for the questions in {dataset.source}; give them "
            "choices or more --labels, or add questions with other answers."
        )
    if skipped:
        log.warning(
            "No wrong answer can be made for %s (%s among them), which the probe leaves out.",
            counted(len(skipped), "question"),
            skipped[0],
        )
    return decoys
