"""Labelling with no known answers: the cheap model keeps the rows that it is surest of."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from moot.analysis.guarantees import AgreementTest
from moot.analysis.labelling import Labelling
from moot.common.hashing import digest
from moot.engine.runner import Runner, Step
from moot.jobs.label.plan import LabelPlan
from moot.journal import BudgetSpent
from moot.models.usage import Usage
from moot.questions import Question
from moot.teams import Team, Transcript
from moot.teams.spec import Spec


class _Answer(NamedTuple):
    answer: str | None
    confidence: float
    usage: Usage


async def label_by_agreement(runner: Runner, plan: LabelPlan, agreement: float) -> Labelling:
    style = next(iter(plan.teams.values())).reply or "reasoned"
    spec = Spec("cascade", {"models": plan.models_by_price, "reply": style})
    name, cascade = spec.name, plan.team(spec)
    cheap: dict[str, _Answer] = {}
    try:
        await _ask(runner, cascade.member(0), plan.rows.new, cheap)
        return await _certify(runner, plan, name, cascade, cheap, agreement)
    except BudgetSpent:
        # The cheap answers are paid for, so a row that has no better one gets its own.
        stays = _with_threshold(cascade, 0.0)
        if name not in runner.folder.manifest.teams:
            runner.folder.set_teams({name: stays}, (), {})
        paid = [r for r in plan.rows.new if r.id in cheap and cheap[r.id].answer is not None]
        await runner.answer_all(runner.unfinished({name: stays}, runner.attempts(paid)))
        raise


async def _certify(
    runner: Runner,
    plan: LabelPlan,
    name: str,
    cascade: Team,
    cheap: Mapping[str, _Answer],
    agreement: float,
) -> Labelling:
    """Sample the dear model down the cheap one's rows, and have it answer all past the stop."""
    seed = plan.settings.seed
    # The rows are in a seeded order, which settles ties.
    ranked = sorted(plan.rows.new, key=lambda row: -cheap[row.id].confidence)
    dear: dict[str, _Answer] = {}

    async def first_mismatch(places: list[int]) -> int | None:
        unasked = [ranked[place] for place in places if ranked[place].id not in dear]
        await _ask(runner, cascade.member(1), unasked, dear)
        for place in places:
            row = ranked[place]
            own, other, kind = cheap[row.id].answer, dear[row.id].answer, cascade.form.kind_for(row)
            if own is None or other is None or not await kind.matches(other, own):
                return place
        return None

    test = AgreementTest.planned(len(ranked), agreement)
    count = await test.rows_kept([_draw(seed, row) for row in ranked], first_mismatch)
    kept = {row.id for row in ranked[:count] if cheap[row.id].answer is not None} - dear.keys()

    lowest = cheap[ranked[count - 1].id].confidence if count else 1.0
    team = _with_threshold(cascade, min(max(lowest, 0.0), 1 - 1e-12) if count else 1.0)
    runner.folder.set_teams({name: team}, (), {})
    runner.write_team_file(team)
    stays, goes_on = _with_threshold(cascade, 0.0), _with_threshold(cascade, 1.0)
    await runner.answer_all(
        [Step(name, stays if r.id in kept else goes_on, r) for r in plan.rows.new]
    )
    alone = plan.on_new_rows([reply.usage for reply in dear.values() if reply.answer is not None])
    return Labelling(
        team=name,
        rows=len(plan.rows.new),
        agree=agreement,
        sent_on=len(plan.rows.new) - len(kept),
        dearest_tokens=alone.tokens,
        dearest_cost=alone.cost,
    )


def _with_threshold(cascade: Team, threshold: float) -> Team:
    return replace(cascade, options=cascade.options | {"thresholds": [threshold]})


async def _ask(
    runner: Runner, agent: Team, rows: Sequence[Question], answers: dict[str, _Answer]
) -> None:
    """Add the agent's answers as they come, so that a stop loses none."""

    def keep(step: Step, transcript: Transcript) -> None:
        sure = -1.0 if transcript.answer is None else transcript.confidence or 0.0
        answers[transcript.id] = _Answer(transcript.answer, sure, transcript.usage)

    await runner.answer_all([Step("", agent, row) for row in rows], keep, may_fail=True)


def _draw(seed: int, row: Question) -> float:
    """A number from 0 to 1 that is the row's own, whatever other rows there are."""
    return int.from_bytes(digest("sample", seed, row.id)[:6], "big") / 2**48
