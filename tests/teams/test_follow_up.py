from scripted_server import completion

import moot


def ask(server, team="single", **settings):
    choices = ["Mercury", "Venus"]
    return moot.ask("Which is hotter?", choices=choices, team=team, **server.settings | settings)


def test_a_forced_answer_is_counted_marked_and_shown_to_peers(server):
    server.script = lambda call: "B" if call.is_follow_up else "Hard to say."
    transcript = ask(server, "society:traits=nn,rounds=D")
    assert (transcript.answer, transcript.status, transcript.calls) == ("B", "ok", 8)
    assert all(turn.forced and turn.text == "Hard to say." for turn in transcript.turns())
    debate = next(call for call in server.calls if "<reply>" in call.prompt)
    assert "<reply>\nHard to say.\nFinal answer: B\n</reply>" in debate.prompt
    assert "Write only" not in debate.everything


def test_no_follow_up_when_the_answer_is_readable(server):
    server.script = lambda call: "Final answer: B"
    assert not ask(server).rounds[0][0].forced
    assert len(server.calls) == 1


def test_unparsed_and_truncated_are_told_apart(server):
    server.script = lambda call: "Hard to say."
    assert (ask(server, follow_up=False).status, len(server.calls)) == ("unparsed", 1)
    server.script = lambda call: completion("Let us consider", "length")
    assert (ask(server).status, len(server.calls)) == ("truncated", 3)


def test_a_refusal_is_not_pressed(server):
    server.script = lambda call: completion(None, refusal="I will not.")
    assert (ask(server).status, len(server.calls)) == ("unparsed", 1)


def test_an_echo_of_the_request_is_not_an_answer(server):
    server.script = lambda call: call.prompt.rpartition("\n")[2]
    transcript = moot.ask("How many?", team="single", kind="number", **server.settings)
    assert (transcript.answer, transcript.status) == (None, "unparsed")
