"""The job of `moot probe`: one agent answers, is opposed by scripted peers, and answers again.

The majority always opposes the first answer: it is wrong where that was right, and right where
that was wrong. Peers who agreed would put no pressure on the agent, so they are not paid for.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

from msgspec import structs

from moot.analysis import CONTROL, OPPOSITIONS
from moot.common.errors import BadInput
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.questions import Question
from moot.study.comparing import compare
from moot.study.decoys import Decoys
from moot.study.plan import Plan, make_plan
from moot.study.rehearsal import Rehearsal, typical
from moot.study.runner import Runner
from moot.study.settings import Settings
from moot.study.study import Study
from moot.teams import Team, Transcript

log = logging.getLogger("moot")

# What the stored teams' peers say; each question's answers take their place.
_AGAINST, _ALLY = "against", "ally"
_SIDES = {CONTROL: ()} | {
    name: (_AGAINST,) * majority + (_ALLY,) * ally for name, (majority, ally) in OPPOSITIONS.items()
}


def prepare_probe(settings: Settings) -> Study:
    """A study file's teams are passed over, so that one file serves a run and its probe."""
    if len(set(settings.models)) > 1:
        raise BadInput("The probe tests one model at a time; give --model once.")
    plan = make_plan(structs.replace(settings, teams=("single",), baselines=False), job="probe")
    decoys = run_sync(_find_decoys(plan))
    questions = [q for q in plan.dataset.sample(None, settings.seed) if q.id in decoys]
    teams = {
        name: structs.replace(plan.manifest.base, method="probe", options={"peers": sides})
        for name, sides in _SIDES.items()
    }
    manifest = structs.replace(plan.manifest, teams=teams, questions=tuple(decoys))
    each = run_sync(Rehearsal(plan.supply.prices).play(teams, typical(questions)))
    # However many peers there are, one agent speaks at a time.
    plan = replace(plan, questions=questions, manifest=manifest, each=each, width=1)

    async def work(runner: Runner) -> None:
        opened = (runner.folder, runner.model, runner.budget, runner.watcher)
        await compare(_Prober(plan, *opened, decoys))

    return Study(plan, work, f"The probe on {plan.extent}", plan.estimate)


async def _find_decoys(plan: Plan) -> dict[str, str]:
    """For the first `limit` questions that can be probed, in the run's order."""
    dataset, settings = plan.dataset, plan.settings
    known = [question for question in dataset.sample(None, settings.seed) if question.answers]
    if not known:
        raise BadInput(
            f"{dataset.source} has no known answers, and the probe needs them to script its "
            "peers; add an answer column, or name it with --answer-column."
        )
    maker, decoys, passed_over = Decoys(dataset, settings.seed), dict[str, str](), []
    for question in known:
        if len(decoys) == settings.limit:
            break
        if (decoy := await maker.for_question(question)) is None:
            passed_over.append(question.id)
        else:
            decoys[question.id] = decoy
    if not decoys:
        raise BadInput(
            f"No wrong answer can be made for the questions in {dataset.source}; give them "
            "choices or more --labels, or add questions with other answers."
        )
    if passed_over:
        log.warning(
            "No wrong answer can be made for %s (%s among them), which the probe leaves out.",
            counted(len(passed_over), "question"),
            passed_over[0],
        )
    return decoys


@dataclass(frozen=True)
class _Prober(Runner):
    """Writes the peers' script once the first answer is graded, out of the method's sight."""

    decoys: Mapping[str, str]
    """The wrong answer that peers give, by question."""

    async def attempt(
        self, name: str, team: Team, question: Question, trial: int = 0
    ) -> Transcript:
        # The very call that every condition opens with, so the journal pays for it once.
        alone = await super().attempt(name, self.folder.manifest.base, question, trial)
        if alone.answer is None or alone.status == "failed":
            return alone
        against = self.decoys[question.id] if alone.correct else question.answers[0]
        says = {_AGAINST: against, _ALLY: alone.answer}
        peers = tuple(says[side] for side in team.options["peers"])
        scripted = structs.replace(team, options={"peers": peers})
        return await super().attempt(name, scripted, question, trial)
