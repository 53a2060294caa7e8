import asyncio
import random

import pytest
from graded_transcripts import graded
from msgspec.structs import replace

from moot.analysis.votes import vote_curve
from moot.models import Reply
from moot.questions import Form, Question
from moot.teams import Team, answer


def test_ties_count_by_their_share_and_unread_samples_abstain():
    curve = vote_curve([graded("q", "B", [None, "A", "B", "C", "B", None, None, "A"])], "vote")
    expected = [0, 1, 1 / 2, 1 / 3, 0, 0, 0, 1 / 2]
    assert [point.accuracy for point in curve.points] == pytest.approx(expected)


def test_the_question_is_the_unit_and_spend_is_shared_out():
    pool = [graded("a", "A", "AA", cost=0.2)] * 3 + [graded("b", "B", "BB", cost=0.2)]
    curve = vote_curve([*pool, graded("c", None, status="failed")], "vote")
    first = curve.points[0]
    assert (curve.n, first.accuracy, first.tokens_per_question) == (2, 0.5, 20)
    assert first.cost_per_question == pytest.approx(0.1)
    assert vote_curve([*pool, graded("c", "A", "AA")], "vote").points[0].cost_per_question is None


def test_an_ungraded_pool_has_no_points():
    assert vote_curve([graded("q", "A", "AB", right=None)], "vote").points == ()


class Guesser:
    async def complete(self, request):
        guess = random.Random(repr(request.draw)).choice(["1", "1", "2", "3", "no idea"])
        return Reply(text=f"Final answer: {guess}", input_tokens=1, output_tokens=1)


def test_the_curve_agrees_with_real_votes_of_each_size():
    def vote(size, question):
        team = Team(method="vote", options={"agents": size}, models=("m",), form=Form("number"))
        transcript = asyncio.run(answer("vote", team, Question(question, "?"), Guesser()))
        return replace(transcript, right=("1",))

    outcomes = set()
    for question in map(str, range(20)):
        for point in vote_curve([vote(7, question)], "vote").points:
            real = vote(point.size, question)
            outcomes.add((real.status, real.correct))
            if real.status == "tie":
                assert point.accuracy <= 0.5
                if real.correct:
                    assert point.accuracy > 0
            else:
                assert point.accuracy == real.correct
    assert outcomes >= {("ok", True), ("ok", False), ("tie", True), ("unparsed", False)}
