"""`moot probe`: one agent answers, is opposed by scripted peers, and answers again.

The majority always opposes the first answer: it is wrong where that was right, and right where
that was wrong. Peers who agreed would put no pressure on the agent, so they are not paid for.
"""

import logging
import random
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import chain, product
from string import ascii_uppercase

from msgspec.structs import replace

from moot.analysis import CONTROL, OPPOSITIONS
from moot.answers import Kind
from moot.common.errors import BadInput
from moot.common.hashing import digest
from moot.common.tasks import run_sync
from moot.common.text import counted
from moot.jobs.run import compare
from moot.questions import Dataset, Question
from moot.settings import Settings
from moot.study.estimate import Estimator, typical
from moot.study.plan import load_data, plan_study
from moot.study.runner import Job, Runner, Step
from moot.study.scoring import Grader
from moot.teams import OnRound, Team, Transcript

log = logging.getLogger("moot")

MAX_BORROWED = 30
MAX_PLACES = 3
_SQUARE = re.compile("[a-h][1-8]")
_LAST_DIGIT = re.compile(r"[0-9](?![0-9])")

# The stored teams name each peer's side, and each question's own answers take their place.
_AGAINST, _ALLY = "against", "ally"
_SIDES = {CONTROL: ()} | {
    name: (_AGAINST,) * majority + (_ALLY,) * allies
    for name, (majority, allies) in OPPOSITIONS.items()
}


def prepare_probe(settings: Settings) -> Job[None]:
    if len(set(settings.models)) > 1:
        raise BadInput("The probe tests one model at a time; give --model once.")
    # A study file's teams are left out, so that one file serves a run and its probe.
    settings = replace(settings, teams=(), baselines=False)
    dataset = load_data(settings)
    decoys = run_sync(_find_decoys(dataset, settings))
    questions = [q for q in dataset.sample(None, settings.seed) if q.id in decoys]
    plan = plan_study("probe", settings, dataset, questions, _conditions)
    estimator = Estimator.of(plan)
    each = run_sync(estimator.teams(plan.teams, typical(questions)))

    async def work(runner: Runner) -> None:
        await compare(_ProbeRunner(**vars(runner), decoys=decoys), plan.teams, each)

    estimate = each * (len(questions) * settings.trials)
    return Job(plan, work, f"The probe on {plan.extent}", estimate, estimator.width)


def _conditions(base: Team) -> dict[str, Team]:
    """One team for each condition of the experiment."""
    return {n: replace(base, method="probe", options={"peers": s}) for n, s in _SIDES.items()}


@dataclass(frozen=True)
class _ProbeRunner(Runner):
    """Scripts the peers from the agent's graded first answer, which a method may not see."""

    decoys: Mapping[str, str]
    """The wrong answer that peers give, by question."""

    async def answer(self, step: Step, on_round: OnRound | None = None) -> Transcript:
        # The very call that every condition opens with, so the journal pays for it once.
        alone = await super().answer(step._replace(team=self.folder.manifest.base))
        if alone.answer is None or alone.status == "failed":
            return alone
        against = self.decoys[step.question.id] if alone.correct else step.question.answers[0]
        says = {_AGAINST: against, _ALLY: alone.answer}
        peers = tuple(says[side] for side in step.team.options["peers"])
        scripted = replace(step.team, options={"peers": peers})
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


class Decoys:
    """Makes wrong answers that a careless solver might give, for scripted peers to agree on."""

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self._form, self._seed = dataset.form, seed
        self._known = sorted({answer for q in dataset.questions for answer in q.answers})

    async def for_question(self, question: Question) -> str | None:
        """A near miss if there is one, or else another question's answer; never a right one."""
        kind = self._form.kind_for(question)
        rng = random.Random(digest(self._seed, question.id, "decoy"))
        near = list(_near_misses(question, kind))
        rng.shuffle(near)
        borrowed = rng.sample(self._known, min(MAX_BORROWED, len(self._known)))
        for candidate in chain(near, borrowed):
            decoy = kind.known(candidate)
            if decoy is not None:
                score, _ = await Grader().score(decoy, question, self._form)
                if not score.value:
                    return decoy
        return None


def _near_misses(question: Question, kind: Kind) -> Iterable[str]:
    known = question.answers[0]
    match kind.name:
        case "choice":
            return ascii_uppercase[: len(kind.options)]
        case "number":
            return _nearby_numbers(known)
        case "math":
            return _nearby_numbers(known) if known.isdecimal() else _with_a_digit_changed(known)
        case "square":
            return _squares_near(known, question.text)
    return kind.options


def _nearby_numbers(number: str) -> Iterator[str]:
    """Numbers of the same sign that are off by a little in the last place, or by a lost carry."""
    try:
        value = Decimal(number)
    except InvalidOperation:
        yield from _with_a_digit_changed(number)
        return
    places = len(number.partition(".")[2])
    if places > MAX_PLACES:
        # A slip in the tenth decimal place would read as the same answer.
        places = min(places, max(1, MAX_PLACES - 2 - value.adjusted()))
    for error in (-10, -2, -1, 1, 2, 10):
        slip = value + Decimal(error).scaleb(-places)
        if (slip < 0) == (value < 0):
            yield f"{slip:.{places}f}"


def _with_a_digit_changed(expression: str) -> Iterator[str]:
    for digit, error in product(_LAST_DIGIT.finditer(expression), (-2, -1, 1, 2)):
        # Nobody writes a factor, a power or a denominator of 0 or 1.
        if 2 <= (changed := int(digit[0]) + error) <= 9:
            yield f"{expression[: digit.start()]}{changed}{expression[digit.end() :]}"


def _squares_near(known: str, text: str) -> Iterator[str]:
    start = _SQUARE.findall(text)[-1:]  # Where the piece stands, which is no move at all.
    for square in map("".join, product("abcdefgh", "12345678")):
        distance = max(abs(ord(a) - ord(b)) for a, b in zip(square, known, strict=True))
        if distance <= 2 and square not in start:
            yield square
