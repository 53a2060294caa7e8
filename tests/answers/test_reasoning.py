import pytest

from moot.answers import split_reasoning


@pytest.mark.parametrize(
    ("text", "visible", "reasoning"),
    [
        ("said", "said", ""),
        ("<think>hmm</think>\nsaid", "said", "hmm"),
        ("hmm</think>said", "said", "hmm"),
        ("<think>hmm", "", "hmm"),
        ("said<think>hmm", "said", "hmm"),
        ("<think>\n\n</think>\n\nsaid", "said", ""),
        ("<think>a</think>b<think>c</think>d", "b\nd", "a\nc"),
        ("<think>a</think>said</think>", "said", "a"),
        ("[THINK]hmm[/THINK]said", "said", "hmm"),
    ],
)
def test_split(text, visible, reasoning):
    assert split_reasoning(text) == (visible, reasoning)
