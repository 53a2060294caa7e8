import pytest
from scripted_server import completion

import moot
from moot.answers import kind_named, split_reasoning

# By family, a reply that thinks {0} and says {1}.
FORMS = {
    "DeepSeek": "<think>{0}</think>{1}<｜end▁of▁sentence｜>",
    "Qwen, opened by the template": "{0}\n</think>\n\n{1}<|im_end|>",
    "gpt-oss": "<|channel|>analysis<|message|>{0}<|end|>"
    "<|start|>assistant<|channel|>final<|message|>{1}<|return|>",
    "gpt-oss, constrained": "<|start|>assistant<|channel|>commentary to=x<|message|>{0}<|end|>"
    "<|start|>assistant<|channel|>final <|constrain|>json<|message|>{1}",
    "gpt-oss without special tokens": "analysis{0}assistantfinal{1}",
    "Gemma": "<|channel>thought\n{0}\n<channel|>{1}<turn|>",
    "Mistral": "[THINK]{0}[/THINK]{1}",
    "MiniMax": "<mm:think>{0}</mm:think>{1}",
    "Seed": "<seed:think>{0}</seed:think>{1}<seed:eos>",
    "Hunyuan": "<think:opensource>{0}</think:opensource>{1}",
    "Kimi": "◁think▷{0}◁/think▷{1}",
    "Kimi K3": "<|open|>think<|sep|>{0}<|close|>think<|sep|>"
    "<|open|>response<|sep|>{1}<|close|>response<|sep|><|close|>message<|sep|>",
    "Command": "<|START_THINKING|>{0}<|END_THINKING|><|START_RESPONSE|>{1}<|END_RESPONSE|>",
    "Granite 3.2": "Here is my thought process:\n{0}\nHere is my response:\n{1}",
    "Granite 3.3": "<think>{0}</think><response>{1}</response>",
    "Apertus": "<|inner_prefix|>{0}<|inner_suffix|>{1}",
    "Apriel": "{0}\n[BEGIN FINAL RESPONSE]\n{1}\n[END FINAL RESPONSE]\n<|end|>",
    "Solar": "<|think:start|>{0}<|think:end|>{1}<|im:end|>",
    "Inkling": "<|content_thinking|>{0}<|end_message|><|message_model|><|content_text|>{1}",
    "Muse": " to=self<|message|>{0}<|eom|><|start|>assistant to=user<|message|>{1}<|eot|>",
    "thought and solution": "<|begin_of_thought|>{0}<|end_of_thought|>\n"
    "<|begin_of_solution|>{1}<|end_of_solution|>",
    "prefixed tag": "<some_think>{0}</some_think>{1}",
    "reasoning tag": "<reasoning>{0}</reasoning>{1}",
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
UNMARKED_UNTIL_CLOSED = ("Qwen, opened by the template", "Apriel", "Granite 3.2")


@every_form
def test_each_familys_thinking_is_set_apart(form):
    assert split_reasoning(form.format("Let me see.", "Oslo")) == ("Oslo", "Let me see.")


@every_form
@pytest.mark.parametrize(
    ("kind", "thought", "said"),
    [
        ("choice", "A", "B"),
        ("number", "3", "4"),
        ("label", "ham", "spam"),
        ("text", "Rome", "Oslo"),
    ],
)
def test_thinking_is_not_the_answer(form, kind, thought, said):
    reply = form.format(f"Final answer: {thought}\nOr is it?", said)
    assert kind_named(kind, ("ham", "spam")).read(reply) == said


@pytest.mark.parametrize("family", [name for name in FORMS if name not in UNMARKED_UNTIL_CLOSED])
def test_thinking_that_was_cut_off_says_nothing(family):
    reply = FORMS[family].partition("{0}")[0] + "The answer is (A). Although"
    assert split_reasoning(reply)[0] == ""
    assert kind_named("choice", ("ham", "spam")).read(reply, cut_off=True) is None


@pytest.mark.parametrize(
    ("text", "visible", "reasoning"),
    [
        ("said<think>hmm", "said", "hmm"),
        ("<think>\n\n</think>\n\nsaid", "said", ""),
        ("<think>a</think>b<think>c</think>d", "b\nd", "a\nc"),
        ("<think>a</think>said</think>", "said", "a"),
        ("<Thought>hmm</Thought>said", "said", "hmm"),
        ("<|channel|>final<|message|>said<|return|>", "said", ""),
        ("analysis2 + 2assistantfinal4", "4", "2 + 2"),
        ("<think>Here is my response: 3", "", "Here is my response: 3"),
    ],
)
def test_split(text, visible, reasoning):
    assert split_reasoning(text) == (visible, reasoning)


@pytest.mark.parametrize(
    "text",
    [
        "analysis",
        "analysisReport",
        "analysis of the soil shows clay",
        "Wrap it in `<think>` and `</think>`.",
        'Write "<|im_start|>" before the role.',
        "She wrote: I [think] so.",
        "<case><reasoning>It is late.</reasoning></case>",
        "<response>200</response>",
        "<thinkpad>X1</thinkpad> <no_think>",
        "Here is my thought process: add them. Final answer: 4",
        "<|begin_of_box|>4<|end_of_box|>",
        "x <| f |> y",
    ],
)
def test_other_text_stays_whole(text):
    assert split_reasoning(text) == (text, "")


@pytest.mark.parametrize("family", ["gpt-oss", "gpt-oss without special tokens", "Gemma"])
@pytest.mark.parametrize("team", ["society", "judge"])
def test_no_agent_is_shown_thinking(server, family, team):
    server.script = lambda call: FORMS[family].format("Private notes.", "Plain. Final answer: 4")
    result = moot.ask("What is 2 + 2?", team=team, kind="number", **server.settings)
    assert (result.answer, result.reply) == ("4", "Plain. Final answer: 4")
    shown = "".join(call.everything for call in server.calls)
    assert "Plain." in shown and "Private" not in shown


def test_a_registered_models_thinking_is_set_apart_too():
    shown = []

    def script(request):
        shown.extend(message.content for message in request.messages)
        return "<think>Private notes.</think>Plain. Final answer: 4"

    result = moot.ask("What is 2 + 2?", team="society", model=moot.scripted(script))
    assert result.reply == "Plain. Final answer: 4"
    assert "Plain." in "".join(shown) and "Private" not in "".join(shown)


def test_thinking_that_was_cut_off_is_followed_up(server):
    unfinished = "<|channel|>analysis<|message|>The answer is 3. No,"
    server.script = lambda call: "4" if call.is_follow_up else completion(unfinished, "length")
    assert moot.ask("2 + 2?", team="single", kind="number", **server.settings).answer == "4"
    assert "is 3" not in server.calls[-1].everything


def test_boxes_side_by_side_in_thinking_are_not_the_answer():
    reply = FORMS["gpt-oss"].format("So \\boxed{1} and \\boxed{2}.", "3")
    assert kind_named("math").read(reply) == "3"


def test_the_server_replies_without_thinking(serve, server):
    server.script = lambda call: FORMS["gpt-oss"].format("Private notes.", "Final answer: 4")
    assert serve("single").chat("single").choices[0].message.content == "Final answer: 4"
