import re
import tomllib
from pathlib import Path

import pytest
from scripted_server import completion, error

import moot
from moot.questions.generate import digits

COLOURS = {"fox": "red", "sea": "blue", "leaf": "green", "sun": "gold", "coal": "black"}
LESSON = re.compile(r"Lesson: (\w+) means (\w+)\.")


def learner(call):
    """Knows nothing but the lessons and worked examples that reach its prompt."""
    texts = [message["content"] for message in call.messages]
    thing = re.findall(r"Item \d+: (\w+)", call.everything)[-1]
    lessons = dict(LESSON.findall(call.everything))
    if told := re.match(r"You were \w+: the answer is (\w+)", call.prompt):
        return f"Lesson: {thing} means {told[1]}. (call {call.number})"
    if call.prompt.startswith("Write your notes"):
        return "\n".join(f"Lesson: {a} means {b}." for a, b in sorted(lessons.items()))
    for asked, answered in zip(texts[1::2], texts[2::2], strict=False):
        if shown := re.fullmatch(r"Final answer: (\w+)", answered):
            lessons[re.search(r"Item \d+: (\w+)", asked)[1]] = shown[1]
    return f"I think so. Final answer: {lessons.get(thing, 'red')}"


@pytest.fixture
def items(jsonl):
    def write(numbers, name):
        things = list(COLOURS)
        rows = [(n, things[n % len(things)]) for n in numbers]
        return jsonl(({"question": f"Item {n}: {t}", "answer": COLOURS[t]} for n, t in rows), name)

    return write


@pytest.fixture
def train(server, items):
    server.script = learner
    data, test = items(range(60), "train.jsonl"), items(range(900, 910), "test.jsonl")
    defaults = {"test": test, "out": "out", "validation": 10, "baselines": False, "patience": 9}
    defaults["team"] = "network:layers=3-1"
    return lambda **settings: moot.train(data, **server.settings | defaults | settings)


def feedback_calls(server):
    return [call for call in server.calls if call.prompt.startswith("You were")]


@pytest.mark.parametrize("memory", ["history", "notes"])
def test_accuracy_rises_with_feedback_for_the_network_and_every_member(train, memory):
    stages = train(team=f"network:layers=2-2-1,memory={memory}").summary.training.stages
    assert stages[0].test.network == 0.2
    assert stages[-1].test.network == 1
    assert stages[-1].test.members == {f"agent{n}": 1 for n in range(1, 6)}


def test_accuracy_does_not_rise_when_the_feedback_says_nothing(train, server):
    server.script = lambda call: "Noted." if call.prompt.startswith("You were") else learner(call)
    stages = train().summary.training.stages
    assert {stage.test.network for stage in stages} == {0.2}


def test_employees_get_their_own_outcome_and_their_leaders_feedback(train, server):
    train(stages=1, stage_size=1)
    leader, *employees = feedback_calls(server)
    assert "<reply>" not in leader.prompt
    assert len(employees) == 3
    assert all(f"<reply>\n{leader.reply}\n</reply>" in call.prompt for call in employees)


def test_dropout_withholds_at_its_rate_in_training_only_and_never_everything(train, server):
    team = "network:layers=4-4-1,dropout=0.4,memory=notes"
    train(team=team, stages=1, stage_size=40, validation=0, patience=None, limit=2)
    heard = {"test": [], "forward": [], "backward": []}
    for call in server.calls:
        if "Your team replied" in call.prompt:
            heard["test" if "Item 90" in call.prompt else "forward"].append(call)
        elif "Those above you" in call.prompt:
            heard["backward"].append(call)
    forward, backward, test = (
        [call.prompt.count("<reply>") for call in heard[phase]]
        for phase in ("forward", "backward", "test")
    )
    assert (len(forward), len(backward)) == (40 * 5, 40 * 8)
    assert 1 - sum(forward) / (4 * len(forward)) == pytest.approx(0.4, abs=0.05)
    # Each manager has one agent above it, whose feedback must therefore arrive.
    assert 1 - (sum(backward) - 160) / (4 * 160) == pytest.approx(0.4, abs=0.05)
    assert set(test) == {4}


def test_no_held_out_question_reaches_another_questions_prompt(train, server, items):
    items([*range(60), 900, 901], "train.jsonl")
    run = train(stages=20, baselines=True)
    assert any("Item 900" in call.everything for call in server.calls)
    for call in server.calls:
        *earlier, _ = dict.fromkeys(re.findall(r"Item (\d+)", call.everything))
        assert not [number for number in earlier if int(number) >= 900]
    assert "Item 90" not in run.team_file.read_text()
    assert len(tomllib.loads(run.team_file.read_text())["memory"]["agent1"]["history"]) <= 50


def test_notes_keep_the_cost_of_an_example_flat(server, items):
    def hoarder(call):
        if call.prompt.startswith("Write your notes"):
            return call.system + f"\nOne more thing to bear in mind, number {call.number}."
        return learner(call)

    server.script = hoarder
    run = moot.train(
        items(range(200), "train.jsonl"),
        test=items([900], "test.jsonl"),
        team="network:layers=1-1,memory=notes",
        stages=20,
        stage_size=10,
        validation=0,
        patience=None,
        baselines=False,
        **server.settings,
    )
    spent = [stage.training_tokens for stage in run.summary.training.stages]
    assert spent[20] - spent[19] <= 1.2 * (spent[2] - spent[1])


@pytest.mark.parametrize(
    "bad",
    [
        lambda: completion("Lesson: half a th", finish="length"),
        lambda: completion(""),
        lambda: completion(None, reasoning="Let me think."),
        lambda: completion("<think>Lesson: fox means pink.</think>"),
        lambda: completion(None, refusal="I cannot help."),
    ],
)
def test_a_bad_reply_never_replaces_good_notes(train, server, bad):
    def script(call):
        rewriting = call.prompt.startswith("Write your notes")
        return bad() if rewriting and "Lesson" in call.system else learner(call)

    server.script = script
    run = train(team="network:layers=1,memory=notes", stages=2, validation=0, patience=None)
    notes = tomllib.loads(run.team_file.read_text())["memory"]["agent1"]["notes"]
    assert LESSON.fullmatch(notes).groups() in COLOURS.items()


def test_a_history_that_outgrows_the_context_loses_its_oldest_whole_examples(train, server, caplog):
    server.script = lambda call: (
        error(400, "context_length_exceeded") if len(call.messages) > 14 else learner(call)
    )
    run = train(stages=3, validation=0, patience=None)
    taught = list(dict.fromkeys(c.messages[-3]["content"][:8] for c in feedback_calls(server)))
    history = tomllib.loads(run.team_file.read_text())["memory"]["agent1"]["history"]
    assert [example["exchanges"][0]["prompt"][:8] for example in history] == taught[-3:]
    assert all(len(example["exchanges"]) == 2 for example in history)
    assert "outgrows the model's context" in caplog.text
    assert run.summary.teams[0].failed == 0


def test_training_stops_once_validation_stalls_and_a_tie_goes_to_the_later_stage(train):
    training = train(stages=15, patience=2).summary.training
    scores = [stage.validation.network for stage in training.stages]
    assert training.stopped_early
    assert scores[-3:] == [max(scores)] * 3 and scores[-4] < max(scores)
    assert training.chosen == len(scores) - 1


def test_the_stage_is_chosen_on_validation_though_the_test_prefers_another(train, server):
    def script(call):
        if call.prompt.startswith("Item") and "Item 90" not in call.prompt:
            return learner(call) if len(call.messages) < 20 else "Final answer: none of them"
        return learner(call)

    server.script = script
    run = train(follow_up=False)
    training = run.summary.training
    assert training.chosen == 1
    assert training.stages[-1].test.network > training.stages[1].test.network
    assert run.summary.teams[0].accuracy == training.stages[1].test.network


def test_the_team_file_makes_the_very_calls_that_were_tested_and_is_left_unchanged(train, server):
    run = train(stages=2, validation=0, patience=None)
    tested = {(call.everything, call.body["seed"]) for call in server.calls}
    before = run.team_file.read_bytes()
    server.calls.clear()
    again = moot.run("test.jsonl", team=run.team_file, base_url=server.url, baselines=False)
    assert len(server.calls) == 40
    assert {(call.everything, call.body["seed"]) for call in server.calls} <= tested
    assert again.summary.teams[0].accuracy == run.summary.teams[0].accuracy
    assert run.team_file.read_bytes() == before


def test_edited_notes_are_used_and_survive_training_again(train, server):
    settings = {"team": "network:layers=1,memory=notes", "stages": 5}
    path = train(**settings).team_file
    path.write_text(path.read_text().replace("sea means blue", "sea means green"))
    assert moot.ask("Item 1: sea", team=path, base_url=server.url).answer == "green"
    train(**settings)
    assert "sea means green" in Path("out/team.1.toml").read_text()


def test_an_outage_stops_training_and_a_second_start_repays_nothing(train, server):
    server.script = lambda call: error(500, "down") if call.number > 150 else learner(call)
    with pytest.raises(moot.MootError, match="resumes"):
        train(stages=3)
    server.script = learner
    run = train(stages=3)
    answered = [(c.everything, c.body["seed"]) for c in server.calls if c.reply]
    assert len(answered) == len(set(answered))
    assert run.summary.training.chosen == 3


def test_the_baselines_learn_from_the_same_examples_and_their_training_is_counted(train):
    summary = train(stages=5, baselines=True).summary
    network = summary.team(summary.training.team)
    untaught = {"single", *network.votes}
    teams = [team for team in summary.teams if team.team not in untaught]
    assert [team.accuracy for team in teams] == [1] * 5
    assert sorted(team.calls_per_question for team in teams) == [0, 1, 1, 3, 4]
    assert [summary.team(name).accuracy for name in untaught] == [0.2, 0.2]
    network, shown, taught, vote = summary.training.tokens.values()
    assert network > 4 * taught > 0 == shown == vote


def test_each_layer_can_have_its_own_model(server):
    team = "network:layers=2-1,models=openai/small+openai/large"
    moot.ask("2 + 2?", team=team, base_url=server.url)
    assert [call.body["model"] for call in server.calls] == ["small", "small", "large"]


@pytest.mark.parametrize(("biased", "expected"), [(False, (4, 0, 0)), (True, (0, 4, 0))])
def test_rewrites_are_judged_in_both_orders_and_polarity_apart(server, biased, expected):
    def script(call):
        if "Which is better?" in call.prompt:
            first = call.prompt.partition("Answer B")[0]
            return f"Final answer: {'A' if biased or 'UTTERLY' in first else 'B'}"
        if "positive or negative?" in call.prompt:
            return "Final answer: negative"
        if "could be more so" in call.prompt:
            return "Use capitals."
        return f"Final answer: It was {'UTTERLY ' * ('capitals' in call.everything)}awful"

    server.script = script
    run = moot.train(preset="chatllm-sentiment", stages=1, limit=4, **server.settings)
    training = run.summary.training
    result = training.contests["one agent"]
    assert (result.wins, result.ties, result.losses) == expected
    assert training.stages[1].against_untrained == result
    assert training.contests["one agent given feedback"].ties == 4
    wanted = [row["row"]["wanted"] for row in run.rows() if row["team"] == "one agent"]
    assert training.checks["one agent"] == wanted.count("negative") / 4


def test_the_command_prints_the_curve_and_the_digits_are_balanced(cli, server):
    server.script = lambda call: "Final answer: 2"
    outcome = cli("train", "--preset", "chatllm-digits", "--stages", 1, *server.flags)
    assert outcome.code == 0
    assert "1 kept" in outcome.out and "Members on test, by stage" in outcome.out
    assert "largest" not in "".join(call.everything for call in server.calls)
    (summary,) = (moot.load(path).summary for path in Path("moot-runs").iterdir())
    network = summary.team(summary.training.team)
    assert (network.n, network.accuracy) == (120, 1 / 3) and summary.verdict.against_vote
    questions = digits(300).questions
    for question in questions:
        numbers = [int(n) for n in re.findall(r"\d+", question.text)]
        assert question.answers == (str(numbers.index(max(numbers)) + 1),)
    assert [q.answers for q in questions].count(("1",)) == 100


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--team", "vote", "--team", "single"], "one team"),
        (["--team", "vote", "--stages", 2], "--stages"),
        (["--team", "vote", "--target", 90], "--target"),
        (["--team", "network:layers=3-2"], "end in one leader"),
        (["--team", "network:dropout=1"], "dropout"),
        (["--team", "network", "--validation", 99], "no rows left"),
    ],
)
def test_bad_training_settings_are_refused_before_any_call(cli, server, items, arguments, named):
    outcome = cli("train", items(range(20), "a.jsonl"), *arguments, *server.flags)
    assert (outcome.code, server.calls) == (2, [])
    assert named in outcome.err


def test_a_second_training_that_is_stopped_leaves_the_team_and_shows_no_old_results(train):
    trained = train(stages=2).team_file.read_bytes()
    stopped = train(team="network:memory=notes", budget_tokens=1)
    assert stopped.team_file.read_bytes() == trained
    assert (stopped.summary.teams, bool(stopped.summary.stopped)) == ((), True)


def test_a_row_that_is_always_rejected_does_not_block_training(train, server):
    server.script = lambda call: error(400, "no") if "Item 901" in call.prompt else learner(call)
    run = train(stages=2)
    assert (run.summary.teams[0].failed, run.team_file.exists()) == (1, True)


def test_escalating_to_a_trained_team_takes_its_labels(train, server):
    target = train(stages=1).team_file
    server.calls.clear()
    moot.ask("Item 1: sea", team=f"escalate:to={target}", **server.settings)
    assert '"gold"' in server.calls[0].prompt
