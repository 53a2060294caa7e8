"""`moot run`: every team answers every question, and then the baselines do.

The baselines are the single agent and, for each team, the plain vote that costs as much.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, chain
from statistics import fmean

from msgspec.structs import replace

from moot.analysis import MAX_VOTE_SIZE, spend_of, unit_of
from moot.analysis.spending import nearest_size, size_to_match
from moot.common.errors import BadInput
from moot.common.hashing import digest
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.models.usage import Usage
from moot.questions import Dataset, Question
from moot.run_folder import Manifest
from moot.settings import Settings
from moot.study.data import load_data
from moot.study.estimate import Estimator, typical
from moot.study.job import Job
from moot.study.plan import Plan, plan_study
from moot.study.runner import Runner, Step
from moot.study.votes import sampler_of, vote_of, voters_of
from moot.study.waves import waves
from moot.teams import Team, Transcript

Case = tuple[Question, int]
"""A question and a trial."""
CaseId = tuple[str, int]

MAX_SAMPLES_AT_ONCE = 2000
"""How many a start may have to replay, when it goes on with sizing the votes."""


def prepare_run(settings: Settings, dataset: Dataset | None = None) -> Job[None]:
    plan = plan_study("run", settings, dataset or load_data(settings))
    estimator = Estimator.of(plan)
    each, baselines = run_sync(estimate_question(estimator, plan, plan.teams))
    graded = sum(question.graded for question in plan.questions)
    if settings.min_accuracy and not graded:
        raise BadInput("--min-accuracy needs known answers, a rubric or a scorer.")
    estimate = (each * len(plan.questions) + baselines * graded) * settings.trials
    teams = counted(len(plan.teams), "team") + (" with baselines" if baselines.calls else "")

    async def work(runner: Runner) -> None:
        await compare(runner, plan.teams, each + baselines)

    return Job(plan, work, f"{teams} on {plan.extent}", estimate, estimator.width)


async def estimate_question(
    estimator: Estimator, plan: Plan, teams: Mapping[str, Team], *, warn: bool = True
) -> tuple[Usage, Usage]:
    """What the teams would use on a typical question, and what their baselines would add."""
    question = typical(plan.questions)
    each = await estimator.teams(teams, question, warn=warn)
    if plan.settings.baselines and any(question.graded for question in plan.questions):
        return each, await estimator.baselines(teams, question)
    return each, Usage()


async def compare(runner: Runner, teams: Mapping[str, Team], each: Usage) -> None:
    """Finish the teams and their baselines on the plan's questions, each estimated at `each`."""
    steps = runner.unfinished(teams, runner.cases())
    if runner.budget.capped:
        await _compare_in_waves(runner, teams, steps, each)
    else:
        await runner.answer_all(steps)
    await _add_baselines(runner, teams)


async def _compare_in_waves(
    runner: Runner, teams: Mapping[str, Team], steps: Sequence[Step], each: Usage
) -> None:
    """Finish each wave with its baselines before the next, so a cap leaves whole questions."""
    budget = runner.budget
    by_case: dict[CaseId, list[Step]] = defaultdict(list)
    for step in steps:
        by_case[step.key[1:]].append(step)
    waiting = [case for case in _lacking_baselines(runner, teams) if case not in by_case]
    waiting += by_case
    finished = len(runner.cases()) - len(waiting)
    guess = (budget.used, finished) if budget.used.tokens < each.tokens * finished else (each, 1)
    later = waiting
    for wave in waves(len(waiting), budget.remaining, lambda: budget.used, guess):
        await runner.answer_all(list(chain(*(by_case[case] for case in waiting[wave]))))
        later = waiting[wave.stop :]
        await _add_baselines(runner, teams, set(later))
    if later:
        raise budget.spent("one more question is unlikely to fit")


def _lacking_baselines(runner: Runner, teams: Mapping[str, Team]) -> list[CaseId]:
    """The plan's graded questions and trials that some baseline has yet to answer."""
    if not runner.plan.settings.baselines:
        return []
    manifest = runner.folder.manifest
    cases = [(question, trial) for question, trial in runner.cases() if question.graded]
    if manifest.votes.keys() >= teams.keys():
        steps = runner.unfinished(_baselines_of(manifest, teams), cases)
        cases = [(step.question, step.trial) for step in steps]
    return list(dict.fromkeys((question.id, trial) for question, trial in cases))


def _baselines_of(manifest: Manifest, teams: Collection[str]) -> dict[str, Team]:
    votes = (vote for name in teams for vote in manifest.votes.get(name, ()))
    return {name: manifest.teams[name] for name in (*manifest.baselines, *votes)}


async def _add_baselines(
    runner: Runner, teams: Mapping[str, Team], later: Collection[CaseId] = ()
) -> None:
    """Run the baselines on each graded case that the teams have answered, but for those `later`."""
    if not runner.plan.settings.baselines:
        return
    folder, manifest = runner.folder, runner.folder.manifest
    graded = {question.id: question for question in folder.questions() if question.graded}
    answered = [
        (team, question, trial)
        for team, question, trial in folder.journal.finished()
        if team in teams and question in graded and (question, trial) not in later
    ]
    cases = [(graded[q], trial) for q, trial in sorted({key[1:] for key in answered})]
    counts = dict.fromkeys(teams, 0) | Counter(team for team, _, _ in answered)
    sized = counts.items() <= manifest.votes_sized_on.items()
    if not cases or (sized and not runner.unfinished(_baselines_of(manifest, teams), cases)):
        return
    usages = folder.usages(
        lambda key: key[0] in teams and key[1] in graded and key[1:] not in later
    )
    added: dict[str, Team] = {}
    votes: dict[str, tuple[str, ...]] = dict.fromkeys(teams, ())
    for voter, members in voters_of({name: manifest.teams[name] for name in teams}):
        targets = {n: usages[n] for n in members if n in usages and not teams[n].is_plain_vote}
        totals, spends = await _spends(runner, voter, targets, cases)
        sizes = {
            name: _vote_size(manifest, name, counts[name], voter, totals, spend)
            for name, spend in spends.items()
        }
        names = {}
        for size in sorted({1, *sizes.values()}):
            names[size], vote = _named_vote(runner, added, voter, size, members[0])
            added[names[size]] = vote
        for name, size in sizes.items():
            votes[name] += (names[size],)
    folder.set_baselines(added, votes)
    folder.update_manifest(votes_sized_on=manifest.votes_sized_on | counts)
    await runner.answer_all(runner.unfinished(added, cases))


async def add_singles(runner: Runner, voters: Sequence[Team], origin: str) -> None:
    """Run these agents alone as further baselines of the team `origin`."""
    added: dict[str, Team] = {}
    for voter in voters:
        name, added_team = _named_vote(runner, added, voter, 1, origin)
        added[name] = added_team
    runner.folder.set_baselines(added, {})
    await runner.answer_all(runner.unfinished(added, runner.cases()))


def _named_vote(
    runner: Runner, added: Mapping[str, Team], voter: Team, size: int, origin: str
) -> tuple[str, Team]:
    """A vote of this size and its name, which is that of an existing team if one is the same."""
    manifest = runner.folder.manifest
    vote, taken = vote_of(voter, size), {**manifest.teams, **added}
    if (name := manifest.name_of(vote, added)) is not None:
        return name, taken[name]
    options = [f"agents={size}"] if size > 1 else []
    if voter.predictors and voter.models[0] not in taken:
        return voter.models[0], vote
    if voter.models != manifest.base.models:
        options.append(f"models={voter.models[0]}")
    usual = replace(manifest.base, models=voter.models)
    if kinds := [kind for kind, has in (("cases", voter.cases), ("lessons", voter.memory)) if has]:
        options.append(f"memory={'+'.join(kinds)}")
        usual = replace(usual, cases=voter.cases, learning=voter.learning, memory=voter.memory)
    if voter.is_direct != usual.is_direct:
        options.append(f"reply={voter.reply or 'reasoned'}")
    if voter.is_direct or usual.is_direct:
        # These follow from the style, unless the user set them.
        usual = replace(
            usual, reply=voter.reply, temperature=voter.temperature, max_tokens=voter.max_tokens
        )
    name = f"{vote.method}:{','.join(options)}".rstrip(":")
    for title, text in runner.plan.settings.named_instructions().items():
        if title and text == voter.form.instruction:
            name += f" ({title})"
            usual = replace(usual, form=replace(usual.form, instruction=text))
    if name in taken or not manifest.alike(voter, usual):
        name += f" (settings of {origin})"
    return name, vote


def _vote_size(
    manifest: Manifest, team: str, rows: int, voter: Team, totals: Sequence[float], spend: float
) -> int:
    """The size of the vote that is nearest to a team's spend on its finished `rows`."""
    # A folder from 0.1.0 has the next size up. Another could need a judge or a chair paid again.
    larger = size_to_match(totals, spend)
    stored = (manifest.teams[vote].uncalibrated for vote in manifest.votes.get(team, ()))
    has_it = any(manifest.alike(vote, vote_of(voter, larger)) for vote in stored)
    if has_it and manifest.votes_sized_on.get(team, rows) == rows:
        return larger
    return nearest_size(totals, spend)


async def _spends(
    runner: Runner, voter: Team, teams: Mapping[str, Sequence[Usage]], cases: Sequence[Case]
) -> tuple[list[float], dict[str, float]]:
    """What a vote of each size spends on a question, and what each team does.

    The vote's seats are sampled until they cost as much as the dearest team, and hardly further.
    """
    if not teams:
        return [], {}
    (first,) = await _sample_seats(runner, voter, range(1), cases)
    unit = unit_of(chain(first, *teams.values()))
    targets = {name: spend_of(usages, unit) for name, usages in teams.items()}
    each = [spend_of(first, unit)]
    if (sampler := sampler_of(voter)) != voter and each[0] < max(targets.values()):
        (first,) = await _sample_seats(runner, sampler, range(1), cases)
        voter, each = sampler, [spend_of(first, unit)]
    # Kept between starts, since replaying every seat is most of a large run's resume.
    asked = [(question.id, question.fingerprint, trial) for question, trial in cases]
    name, key = f"seats:{digest(voter).hex()}", digest(asked, unit, each[0]).hex()
    each = (runner.folder.document(name, dict[str, list[float]]) or {}).get(key, each)
    complete = True
    while each[0] and len(each) < MAX_VOTE_SIZE and sum(each) < max(targets.values()):
        likely = (max(targets.values()) - sum(each)) / fmean(each)
        count = max(1, min(int(likely * 0.8), MAX_SAMPLES_AT_ONCE // len(cases)))
        more = range(len(each), min(MAX_VOTE_SIZE, len(each) + count))
        seats = await _sample_seats(runner, voter, more, cases)
        each += [spend_of(seat, unit) for seat in seats]
        if complete := complete and all(len(seat) == len(cases) for seat in seats):
            runner.folder.journal.put_documents(**{name: {key: each}})
    return list(accumulate(each)), targets


async def _sample_seats(
    runner: Runner, voter: Team, seats: range, cases: Sequence[Case]
) -> list[list[Usage]]:
    """What each of these seats of a vote uses on each case. The vote later replays these calls."""
    usages: dict[int, list[Usage]] = {seat: [] for seat in seats}

    def keep(step: Step, transcript: Transcript) -> None:
        if transcript.status != "failed":
            usages[step.first_seat].append(transcript.usage)

    # With no known answer nothing is scored, so no judge is paid for a seat that no vote uses.
    unscored = [(replace(question, answers=(), scored=False), trial) for question, trial in cases]
    await runner.answer_all(
        [Step("", voter, *case, seat) for case in unscored for seat in seats], keep
    )
    return list(usages.values())
