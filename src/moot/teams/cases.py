"""Finds the known cases most like a question, and classifies it by them with a linear model."""

import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from moot.answers.labels import Labels, labels_in
from moot.models.embedded.embedder import Vectors, embedder_named
from moot.questions import Question
from moot.teams.memory import Case

FOLDS = 10
WEAK_PENALTY = 30.0
"""scikit-learn's C. Embeddings have length 1, for which its default is far too strict."""
_MAX_INDEXES = 32


class CaseIndex:
    """A team's cases with their embeddings."""

    def __init__(self, cases: Sequence[Case], embedder: str) -> None:
        self.cases, self._embedder = cases, embedder
        self.answers = frozenset(case.answer for case in cases)
        questions = [case.question for case in cases]
        self._vectors = embedder_named(embedder).embed([_text(one) for one in questions])
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, question in enumerate(questions):
            self._places[question.fingerprint].append(place)
        self._classifiers: dict[tuple[int | None, str | None], Any] = {}

    def nearest(self, question: Question, count: int, *, scored: bool) -> list[Case]:
        """The cases most like the question, nearest first. If `scored`, no copy of itself."""
        similarity = self._vectors @ _vector(self._embedder, _text(question))
        same = self._places.get(question.fingerprint, []) if scored else []
        similarity[same] = -np.inf
        if (count := min(count, len(self.cases) - len(same))) < 1:
            return []
        best = np.argpartition(-similarity, count - 1)[:count]
        # Rounded, so that the last digits, which differ between machines, decide no order.
        order = sorted(best, key=lambda place: (-round(float(similarity[place]), 4), place))
        return [self.cases[place] for place in order]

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
        return answer, round(prod(chance or 1.0 for _, chance in parts.values()), 5)

    def _likeliest(
        self, question: Question, fold: int | None, label: str | None
    ) -> tuple[str | None, float | None]:
        if (fold, label) not in self._classifiers:
            self._classifiers[fold, label] = self._fit(fold, label)
        model = self._classifiers[fold, label]
        if model is None or isinstance(model, str):
            return model, None
        (chances,) = model.predict_proba([_vector(self._embedder, _text(question))])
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


@lru_cache(maxsize=4096)
def _vector(embedder: str, text: str) -> Vectors:
    return np.asarray(embedder_named(embedder).embed([text])[0])


def _text(question: Question) -> str:
    return "\n".join([question.text, *question.choices])


def _fold(fingerprint: str) -> int:
    return int(fingerprint, 16) % FOLDS
