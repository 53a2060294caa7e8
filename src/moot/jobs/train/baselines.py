"""The baselines of a trained team. Each lacks one part of it, to show what helped."""

import logging
from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import replace

from moot.analysis import Ablation
from moot.common.errors import MootError
from moot.questions import Question
from moot.study.fitting import can_fit
from moot.study.runner import Runner
from moot.teams import Team, method_named
from moot.teams.members import predictors_for
from moot.teams.memory import (
    Case,
    Example,
    Exchange,
    Learning,
    Memory,
    agent_name,
)
from moot.teams.recall import prepare
from moot.teams.task import without_model
from moot.teams.wording import question_text

log = logging.getLogger("moot")


def ablations(
    trained: Team, given: Team, known: Sequence[Question], *, with_classifier: bool = True
) -> dict[Ablation, Team]:
    """The trained team less its parts, one agent that has them, and the classifier."""
    kinds, teams = trained.memory_kinds, dict[Ablation, Team]()
    models = given.language_models
    if kinds and models:
        blank = replace(given.uncalibrated, memory={}, learning=UNSET, cases=UNSET)
        method = method_named(given.method)
        if method.is_built_in and method.fit:
            # Weights and thresholds are a training's work, and are for the seats that it had.
            blank = replace(blank, options={"samples": given.options["samples"]})
        teams["untrained"] = replace(blank, models=models)
    if "cases" in kinds and models and (known := [q for q in known if q.answers]):
        shown = known[: (trained.learning or Learning()).cases]
        teams["fixed examples"] = _with_examples(trained.alone(models[-1]), shown)
        if len(kinds) > 1:
            teams["without lessons"] = replace(trained.uncalibrated, memory={})
        if not can_fit(trained):
            one = replace(trained, models=(models[-1],), memory={})
            teams["one agent with cases"] = one.member(0)
    return teams | (classifier_baseline(trained, known) if with_classifier else {})


def classifier_baseline(trained: Team, known: Sequence[Question]) -> dict[Ablation, Team]:
    """The classifier, fitted on the same rows, if the task has labels."""
    predictors = predictors_for(trained.form.kind)
    if not predictors or not (known := [q for q in known if q.answers]):
        return {}
    cases = trained.cases or tuple(map(Case.of, known))
    team = replace(trained, models=predictors, cases=cases, memory={}).member(0)
    try:
        prepare(team)
    except MootError as error:
        log.warning("The classifier is left out of the baselines. %s", error)
        return {}
    return {"classifier": team}


async def run_ablations(runner: Runner, teams: dict[Ablation, Team]) -> dict[Ablation, str]:
    """Test these teams. Returns each one's name, which is that of any stored team like it."""
    folder, names = runner.folder, dict[Ablation, str]()
    for part, team in teams.items():
        if (name := folder.manifest.name_of(team)) is None:
            name = f"{part} (baseline)" if part in runner.plan.teams else part
            folder.add_baseline(name, team)
        names[part], added = name, {name: folder.manifest.teams[name]}
        # One team at a time, so that its memory stays in the server's prefix cache.
        await runner.answer_all(runner.unfinished(added, runner.cases()))
    return names


def _with_examples(agent: Team, examples: Sequence[Question]) -> Team:
    """The agent, shown these rows on every question in the form that recalled cases have."""
    history = []
    for row in examples:
        reply = without_model(agent, row).as_reply(row.answers[0])
        history.append(Example((Exchange(question_text(row, ""), reply),)))
    return replace(agent, memory={agent_name(0): Memory(history=tuple(history))})
