"""What a start grades before any new work: the stored transcripts, and the user's scores."""

import logging

from msgspec import structs

from moot.analysis.judge import JudgeAgreement
from moot.common.tasks import for_each
from moot.engine.runner import Runner, Step
from moot.engine.user_scores import UserScore
from moot.models import CallFailed
from moot.questions import Question

log = logging.getLogger("moot")


async def regrade(runner: Runner) -> None:
    """Grade the stored transcripts again if a user's code grades them, as it may have changed.

    A user's kind also pools votes, so the teams that are run now replay their stored calls.
    """
    plan, folder = runner.plan, runner.folder
    own_kind = plan.dataset.form.kind and not plan.dataset.form.is_built_in
    if not (plan.scorer or own_kind) or not plan.questions:
        return
    models = {model for team in plan.teams.values() for model in team.all_models}

    async def work(question: Question) -> None:
        for old in folder.transcripts(question.id):
            team = folder.manifest.teams.get(old.team)
            if team is None or old.status == "failed":
                continue
            is_run_now = old.team in plan.teams or old.team in folder.manifest.baselines
            # An adversary has its brief only for the questions of this start.
            is_run_now &= old.decoy is None or question.id in plan.decoys
            if own_kind and is_run_now and models >= {*team.all_models}:
                new = await runner.answer(Step(old.team, team, question, old.trial))
            else:
                bare = structs.replace(old, right=None, grade=None)
                new = await runner.grader.grade(bare, question, team.form)
            if new != old:
                folder.save(new)

    await for_each(folder.questions(), work, runner.at_once)


async def check_judge(runner: Runner) -> None:
    """Have the judge rate the answers that the user scored, and store how well they agree."""
    pairs = []

    async def work(given: UserScore) -> None:
        try:
            score, _ = await runner.grader.score(
                given.answer, given.question, runner.plan.dataset.form
            )
            pairs.append((given.score, score.parts["rating"]))
        except CallFailed as failure:
            log.warning("The judge did not rate %s: %s", given.question.id, failure)

    await for_each(runner.plan.user_scores, work, runner.at_once)
    agreement = JudgeAgreement.of(sorted(pairs)) if pairs else None
    runner.folder.journal.put_documents(judge_agreement=agreement)
