import pytest

from moot.answers import Square


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Final answer: Bxg5+", "g5"),
        ("Final answer: e3d4", "d4"),
        ("Final answer: exd5", "d5"),
        ("Final answer: Nbd7", "d7"),
        ("Final answer: R1a3", "a3"),
        ("Final answer: e7e8q", "e8"),
        ("Final answer: e8=Q#", "e8"),
        ("Final answer: B4", "b4"),
        ("Final answer: 12. Nf3", "f3"),
        ("Final answer: 12... Nf6", "f6"),
        ("Final answer: E2 → E4", "e4"),
        ("Final answer: from e2 to e4", "e4"),
        ("Final answer: the knight on g1 goes to f3", "f3"),
        ("**Final answer:** (g5), attacking the queen on d8", "g5"),
        ("Final answer: g5 (from e3)", "g5"),
        ("\\boxed{\\text{h6}}", "h6"),
        ('{"answer": "c4"}', "c4"),
        ("A valid destination square for the piece at f1 is (c4).", "c4"),
        ("The rook cannot go to a5. It can move to a3 because a4 is guarded.", "a3"),
        ("Agent 1 says the answer is a3, but I think b4.", "b4"),
        ("d4", "d4"),
        ("Final answer: g5 or h6", None),
        ("The bishop can move to g5, h6 or f4.", None),
        ("Moves:\n- g5\n- h6", None),
        ("The bishop is on e3.", None),
        ("Final answer: i9", None),
        ("Final answer: a10", None),
        ("Final answer: O-O", None),
    ],
)
def test_reads_the_destination(reply, answer):
    assert Square().read(reply) == answer


def test_a_cut_off_reply_must_have_stated_its_square():
    assert Square().read("It could go to e4", cut_off=True) is None


def test_a_known_answer_is_a_square_or_move_alone():
    assert [*map(Square().known, [" G5 ", "e3-d4", "vitamin B6", "5"])] == ["g5", "d4", None, None]
