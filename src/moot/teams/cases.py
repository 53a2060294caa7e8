"""Finds the known cases most like a question, and classifies it by them with a linear model."""

import warnings
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from math import prod
from typing import Any

import numpy as np

from moot.answers.labels import Labels, labels_in
from moot.models.embedded.embedder import Vectors
from moot.questions import Question
from moot.teams.likeness import Likeness
from moot.teams.memory import SEARCHED, Case

FOLDS = 10
WEAK_PENALTY = 30.0
"""scikit-learn's C. Embeddings have length 1, for which its default is far too strict."""
MIN_SHORTLIST = 3
SHORTLIST_KEEPS = 0.95
"""The share of the cases whose own label a shortlist must hold, or it is not used."""
_MIN_TRIED, _MAX_TRIED = 20, 1000
_MAX_INDEXES = 32


class CaseIndex:
    """A team's cases with their embeddings."""

    def __init__(self, cases: Sequence[Case], embedder: str) -> None:
        self.cases = cases
        self.answers = frozenset(case.answer for case in cases)
        questions = [case.question for case in cases]
        self._likeness = Likeness([_text(question) for question in questions], embedder)
        self._vectors = self.vectors(questions)
        self._vector = lru_cache(maxsize=1024)(lambda text: self._likeness.vectors([text])[0])
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, question in enumerate(questions):
            self._places[question.fingerprint].append(place)
        self._classifiers: dict[tuple[int | None, str | None], Any] = {}
        self._reaches: dict[tuple[int, bool], int] = {}

    def vectors(self, questions: Sequence[Question]) -> Vectors:
        """A vector of length 1 for each question, made as those of the cases were."""
        return self._likeness.vectors([_text(question) for question in questions])

    def nearest(self, question: Question, count: int, *, scored: bool) -> list[Case]:
        """The cases most like the question, nearest first. If `scored`, no copy of itself."""
        same = self._places.get(question.fingerprint, []) if scored else []
        return self._most_similar(self._vectors @ self._vector(_text(question)), count, same)

    def _most_similar(self, similarity: Vectors, count: int, same: list[int]) -> list[Case]:
        similarity[same] = -np.inf
        if (count := min(count, len(self.cases) - len(same))) < 1:
            return []
        best = np.argpartition(-similarity, count - 1)[:count]
        # Rounded, so that the last digits, which differ between machines, decide no order.
        order = sorted(best, key=lambda place: (-round(float(similarity[place]), 4), place))
        return [self.cases[place] for place in order]

    def shortlist(self, question: Question, nearest: Sequence[Case], reach: int) -> list[str]:
        """The answers of the first `reach` of the question's nearest cases, or of more of them.

        It reaches as far as it must to keep the cases' own answers, and is empty if that is
        further than `nearest` goes.
        """
        key = (reach, self._likeness.is_foreign(_text(question)))
        if key not in self._reaches:
            self._reaches[key] = self._safe_reach(*key)
        return _answers_within(nearest, self._reaches[key]) if self._reaches[key] else []

    def _safe_reach(self, reach: int, foreign: bool) -> int:
        """`reach`, doubled until shortlists hold the cases' own answers; 0 if they never do."""
        searched = max(SEARCHED, reach)
        trials = list(islice(self._held_out(searched, foreign), _MAX_TRIED))
        while reach <= searched and len(trials) >= _MIN_TRIED:
            kept = sum(answer in _answers_within(nearest, reach) for answer, nearest in trials)
            if kept >= SHORTLIST_KEEPS * len(trials):
                return reach
            reach *= 2
        return 0

    def _held_out(self, count: int, foreign: bool) -> Iterator[tuple[str, list[Case]]]:
        """Each distinct case's answer, with the cases nearest to it but for its own copies."""
        sizes = Counter(case.answer for case in self.cases)
        # By fingerprint, which is no order of the user's.
        for _, same in sorted(self._places.items()):
            case = self.cases[same[0]]
            # An answer that no other case has would be on every shortlist.
            tests_it = sizes[case.answer] > len(same)
            if tests_it and self._likeness.is_foreign(_text(case.question)) == foreign:
                similarity = self._vectors @ self._vectors[same[0]]
                yield case.answer, self._most_similar(similarity, count, same)

    def classify(
        self, question: Question, several: Labels | None = None, *, scored: bool
    ) -> tuple[str | None, float | None]:
        """The likeliest answer and its probability, by a model that has not seen a `scored` row.

        With `several`, each label has a model of its own.
        """
        mark = question.fingerprint
        fold = _fold(mark) if scored and mark in self._places else None
        if several is None:
            return self._likeliest(question, fold, None)
        parts = {label: self._likeliest(question, fold, label) for label in several.options}
        answer = several.from_parts({label: its == "True" for label, (its, _) in parts.items()})
        # A label that no case has, or that all have, has no model and leaves no doubt to measure.
        chances = [chance for _, chance in parts.values() if chance is not None]
        return answer, round(prod(chances), 5) if chances else None

    def _likeliest(
        self, question: Question, fold: int | None, label: str | None
    ) -> tuple[str | None, float | None]:
        if (fold, label) not in self._classifiers:
            self._classifiers[fold, label] = self._fit(fold, label)
        model = self._classifiers[fold, label]
        if model is None or isinstance(model, str):
            return model, None
        (chances,) = model.predict_proba([self._vector(_text(question))])
        return str(model.classes_[chances.argmax()]), round(float(chances.max()), 5)

    def _fit(self, without: int | None, label: str | None) -> Any:
        """A logistic regression, or else the only class that there is, or None.

        The classes are the cases' answers, or whether those include `label`.
        """
        from sklearn.linear_model import LogisticRegression

        places = [n for mark, its in self._places.items() if _fold(mark) != without for n in its]
        labels = [self.cases[place].answer for place in places]
        if label is not None:
            labels = [str(label in labels_in(answer)) for answer in labels]
        if len(set(labels)) < 2:
            return next(iter(labels), None)
        model = LogisticRegression(C=WEAK_PENALTY, max_iter=500)
        # It warns when most labels have a single row, which is the user's affair.
        with warnings.catch_warnings(action="ignore"):
            return model.fit(self._vectors[places], np.array(labels, dtype=object))


_indexes: OrderedDict[tuple[int, str], tuple[object, CaseIndex]] = OrderedDict()


def index_of(cases: tuple[Case, ...], embedder: str) -> CaseIndex:
    """The index of these cases, built once. It is found by identity, as comparing them is slow."""
    key = (id(cases), embedder)
    if key not in _indexes:
        equal = (i for (_, its), (_, i) in _indexes.items() if its == embedder and i.cases == cases)
        # The tuple is held, so that no other object can take its id.
        _indexes[key] = cases, next(equal, None) or CaseIndex(cases, embedder)
    _indexes.move_to_end(key)
    while len(_indexes) > _MAX_INDEXES:
        _indexes.popitem(last=False)
    return _indexes[key][1]


def _answers_within(nearest: Sequence[Case], reach: int) -> list[str]:
    """The answers of the first `reach` cases, and of the next until there are enough to choose."""
    answers: dict[str, None] = {}
    for place, case in enumerate(nearest):
        if place >= reach and len(answers) >= MIN_SHORTLIST:
            break
        answers[case.answer] = None
    return list(answers)


def _text(question: Question) -> str:
    return "\n".join([question.text, *question.choices])


def _fold(fingerprint: str) -> int:
    return int(fingerprint, 16) % FOLDS
