import pytest

from moot.engine.teams import with_question
from moot.teams import Team


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("What is 17 times 6?", "number"),
        ("2 + 2?", "number"),
        ("Calculate 15% of 80.", "number"),
        ("A jar holds 3 eggs. 4 are added. How many are there now?", "number"),
        ("Write a poem about 9/11", "text"),
        ("What happened on 9/11?", "text"),
        ("Fix this code: x = 2*3", "text"),
        ("Explain how much 5G matters. Write an essay.", "text"),
        ("Compare plan A. It is cheap. Plan B. It is fast. Write an email.", "text"),
        ("Which is red? A) sky B) blood", "choice"),
        ("Which is red?\nA. sky\nB. blood", "choice"),
    ],
)
def test_a_lone_question_is_free_text_unless_it_clearly_asks_for_less(text, kind):
    team, _ = with_question(Team(method="single", models=("a/b",)), text)
    assert team.form.kind == kind
