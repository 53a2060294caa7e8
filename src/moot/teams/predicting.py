"""Fits a team's predictors on its cases, so that none is scored on a row that it has seen."""

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING

from moot.common.errors import BadInput
from moot.questions import Question
from moot.teams.members import Predictor, predictor_named
from moot.teams.members.predictor import blaming
from moot.teams.team import Team

if TYPE_CHECKING:
    from moot.models.embedded.embedder import Vectors
    from moot.teams.cases import Casebook

FOLDS = 10


class _Untaught(Predictor):
    """Stands in for a predictor whose every case is held out."""

    name = "untaught"

    def predict(self, question: Question) -> None:
        return None


def fitted_predictor(team: Team, name: str, scored: Question | None = None) -> Predictor:
    """The team's predictor of this name, fitted once.

    If `scored` is among the cases, it is fitted without the tenth of them that holds that row,
    unless it can leave the row out itself.
    """
    from moot.teams.cases import casebook_of  # Loads NumPy.

    predictor_type = predictor_named(name)
    if predictor_type.learns() and not team.cases:
        raise BadInput(
            f"The {name} member has not been fitted; run moot train, and use the team file it "
            "writes."
        )
    casebook = casebook_of((predictor_type.learns() and team.cases) or ())
    is_a_case = scored and scored.fingerprint in casebook.places
    needs_a_refit = is_a_case and not predictor_type._holds_out_itself
    fold = _fold(scored.fingerprint) if scored and needs_a_refit else None
    form = team.form
    task = (form.kind, form.labels, form.instruction, *form.descriptions.items())
    key = (predictor_type, name, task, team.embedder, fold)
    if key not in casebook.predictors:
        casebook.predictors[key] = _fitted(team, name, casebook, fold)
    return casebook.predictors[key]


def _fitted(team: Team, name: str, casebook: "Casebook", held_out: int | None) -> Predictor:
    predictor = new_predictor(name)
    embedder = predictor.embedder or team.embedder

    def embed(questions: Sequence[Question]) -> "Vectors":
        return casebook.index(embedder).vectors(questions)

    predictor.form, predictor.embed = team.form, embed
    predictor._is_in_a_job = lambda: bool(casebook.expected)
    if not predictor.learns():
        return predictor
    cases = [
        casebook.cases[place]
        for fingerprint, places in casebook.places.items()
        if _fold(fingerprint) != held_out
        for place in places
    ]
    if not cases:
        return _Untaught()
    with blaming(name, predictor.fit):
        predictor.fit([case.question for case in cases], [case.answer for case in cases])
    return predictor


def new_predictor(name: str) -> Predictor:
    """An unfitted predictor, which is given any text after the slash in its name."""
    predictor_type = predictor_named(name)
    _, *arguments = name.split("/", 1)
    try:
        inspect.signature(predictor_type).bind(*arguments)
    except TypeError:
        usage = predictor_type.name + ("" if arguments else "/TEXT")
        raise BadInput(f"The member {name!r} should be written {usage}.") from None
    with blaming(name, predictor_type.__init__):
        return predictor_type(*arguments)


def _fold(fingerprint: str) -> int:
    return int(fingerprint, 16) % FOLDS
