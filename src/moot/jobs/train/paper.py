"""Tests a network against its paper's baselines (Hao et al., arXiv 2304.12998)."""

from itertools import chain

from msgspec.structs import replace

from moot.analysis import Training
from moot.engine.baselines.ablations import GIVEN_FEEDBACK, leader_alone, paper_baselines
from moot.engine.evaluate import evaluate, evaluate_in_turn
from moot.engine.runner import Runner
from moot.jobs.train.judging import answers_by_id, contest, share_passing
from moot.jobs.train.plan import TrainingPlan
from moot.jobs.train.trainer import StopOnOutage, Trainer
from moot.questions import Question
from moot.teams import Team


async def compare_as_in_paper(
    runner: Runner, plan: TrainingPlan, team: Team, training: Training, labelled: list[Question]
) -> Training:
    """Store the test transcripts of the chosen network and its baselines."""
    runner, settings = runner.using(StopOnOutage(runner.model)), plan.settings
    rivals: dict[str, Team] = {}
    if settings.baselines:
        # If the untrained network did best, the baselines still get their chance to learn.
        stages = plan.stages(labelled)[: training.chosen or len(training.stages) - 1]
        examples, leader = list(chain(*stages)), leader_alone(plan.team)
        trainer = Trainer(runner, leader)
        await trainer.teach(examples)
        shown = [] if settings.goal else [row for row in examples if row.answers]
        rivals = paper_baselines(leader, trainer.team, shown)
        tokens = dict.fromkeys(rivals, 0) | {GIVEN_FEEDBACK: trainer.meter.usage.tokens}
        training = replace(training, tokens=training.tokens | tokens)
    folder, network = runner.folder, {plan.name: team}
    # An earlier release had no vote here, and its finished folders pay for none unasked.
    if settings.baselines and not (settings.goal or folder.manifest.migrated):
        folder.set_main_team(plan.name, team)
        await evaluate(runner, network, plan.questions, baselines=True)
        for name, rival in rivals.items():
            folder.add_baseline(name, rival)
    else:
        folder.set_teams(network | rivals, tuple(rivals), {})
    await evaluate_in_turn(runner, network | rivals, plan.questions)
    if not (settings.goal and (judge := runner.judge)):
        return training
    answers = {name: answers_by_id(stored) for name, stored in runner.folder.by_team().items()}
    own, checked = answers[plan.name], answers if settings.check else {}
    return replace(
        training,
        contests={name: await contest(runner, judge, own, answers[name]) for name in rivals},
        checks={name: await share_passing(runner, judge, answers[name]) for name in checked},
    )
