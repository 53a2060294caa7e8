import pytest
from scripted_server import error

import moot


def test_with_no_majority_a_final_call_merges(server):
    server.script = lambda c: (
        "The best of all." if "Pick the best" in c.prompt else f"Idea {c.number}."
    )
    transcript = moot.ask("Name my cat.", team="vote:agents=3", **server.settings)
    assert (transcript.reply, transcript.status, transcript.calls) == ("The best of all.", "ok", 4)
    assert all(f"Idea {n}." in server.calls[-1].prompt for n in range(3))


def test_a_majority_of_equivalent_texts_needs_no_merge(server):
    server.script = lambda call: ["Paris.", "The answer is paris", "Lyon"][call.number]
    transcript = moot.ask("Name a city.", team="vote:agents=3", **server.settings)
    assert (transcript.answer.lower()[:5], transcript.agreement, transcript.calls) == (
        "paris",
        2 / 3,
        3,
    )


def test_equivalent_mathematics_pools_its_votes(server):
    answers = [r"\frac{\sqrt{2}}{2}", "3", r"\frac{1}{\sqrt{2}}"]
    server.script = lambda call: rf"\boxed{{{answers[call.number]}}}"
    transcript = moot.ask("sin 45?", kind="math", team="vote:agents=3", **server.settings)
    assert (transcript.status, transcript.agreement) == ("ok", 2 / 3)
    assert len({turn.answer for turn in transcript.turns()}) == 2


def test_a_judge_can_be_added_later_and_its_outage_is_not_a_wrong_answer(server, jsonl):
    data = jsonl([{"question": "Who wrote Emma?", "answer": "Jane Austen"}])
    settings = {"team": "single", "out": "out", "kind": "text", **server.settings}

    def judged_by(verdict):
        server.script = lambda c: verdict() if c.body["model"] == "judge" else "Miss Austen"
        return moot.run(data, judge="openai/judge", **settings).rows()[0]

    server.script = lambda call: "Miss Austen"
    assert moot.run(data, **settings).rows()[0]["correct"] is False
    assert judged_by(lambda: error(400, "down"))["correct"] is None
    row = judged_by(lambda: "Final answer: yes")
    assert (row["correct"], row["calls"]) == (True, 1)
    assert [call.body["model"] for call in server.calls] == ["scripted", "judge", "judge"]
    assert "Jane Austen" in server.calls[-1].prompt


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("What is 17 times 6?", "number"),
        ("Tom has 3 pens and buys 4. How many now?", "number"),
        ("Which is hottest? A) Mercury B) Venus", "choice"),
        (r"Simplify \frac{6}{8}.", "math"),
        ("Why did the 1914-1918 war start?", "text"),
        ("How much should I trust my cat?", "text"),
    ],
)
def test_ask_says_which_kind_it_inferred(cli, server, question, kind):
    assert f"Answer kind: {kind}" in cli("ask", question, "--team", "single", *server.flags).err
