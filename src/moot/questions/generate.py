"""Questions that moot makes up itself."""

import random
from collections.abc import Callable

from moot.questions.question import Dataset, Form, Question

Problem = tuple[str, int]

_STORES = (("shelf", "books"), ("crate", "melons"), ("jar", "marbles"), ("barn", "goats"))


def _gain(rng: random.Random, store: str, things: str) -> Problem:
    start, added = rng.randint(15, 79), rng.randint(12, 49)
    return f"A {store} holds {start} {things}. {added} more are added.", start + added


def _loss(rng: random.Random, store: str, things: str) -> Problem:
    start, taken = rng.randint(41, 99), rng.randint(12, 39)
    return f"A {store} holds {start} {things}. {taken} are taken away.", start - taken


def _gain_then_loss(rng: random.Random, store: str, things: str) -> Problem:
    start, added, taken = rng.randint(20, 49), rng.randint(3, 19), rng.randint(3, 19)
    story = f"A {store} holds {start} {things}. {added} are added, then {taken} are taken away."
    return story, start + added - taken


def _deliveries(rng: random.Random, store: str, things: str) -> Problem:
    days, each = rng.randint(3, 9), rng.randint(6, 19)
    return f"An empty {store} gets {each} {things} a day for {days} days.", days * each


_PROBLEMS: tuple[Callable[[random.Random, str, str], Problem], ...] = (
    _gain,
    _gain_then_loss,
    _loss,
    _deliveries,
)


def arithmetic(count: int, seed: int = 0) -> Dataset:
    """Word problems of one or two steps, which a very small model gets right some of the time."""
    rng = random.Random(seed)
    questions = []
    for number in range(count):
        store, things = rng.choice(_STORES)
        problem = _PROBLEMS[number % len(_PROBLEMS)]
        story, answer = problem(rng, store, things)
        text = f"{story} How many {things} does it hold now?"
        name = f"q{number + 1}"
        row = {"id": name, "question": text, "answer": answer}
        questions.append(Question(name, text, answers=(str(answer),), field="arithmetic", row=row))
    return Dataset("arithmetic", Form("number"), ("id", "question", "answer"), tuple(questions))
