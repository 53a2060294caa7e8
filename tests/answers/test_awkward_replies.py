import json
from pathlib import Path

import pytest

from moot.answers import kind_named

LINES = Path(__file__).with_name("awkward_replies.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", [*map(json.loads, LINES)], ids=lambda case: case["why"])
def test_reply_is_read_and_graded(case):
    kind = kind_named(case["kind"], case.get("choices", ()))
    answer = kind.read(case["reply"])
    assert answer == case["answer"] or (kind.name == "math" and kind.same(case["answer"], answer))
    accepted = case["gold"] if isinstance(case["gold"], list) else [case["gold"]]
    correct = answer is not None and any(kind.same(kind.known(cell), answer) for cell in accepted)
    assert correct == case["correct"]
