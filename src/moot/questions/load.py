"""Questions from a JSON Lines file."""

import json
import logging
from collections import Counter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from moot.answers import kind_named
from moot.common.errors import BadInput, located
from moot.common.text import brief, decode, well_formed
from moot.questions.generate import arithmetic
from moot.questions.layout import Layout
from moot.questions.question import Dataset, Form, Question, content_id

log = logging.getLogger("moot")


def load_questions(source: str, form: Form, layout: Layout = Layout()) -> Dataset:
    if source == "arithmetic":
        return arithmetic(1000, seed=1)
    try:
        lines = decode(Path(source).read_bytes()).split("\n")
    except OSError as error:
        raise BadInput(f"Cannot read {source}: {error.strerror}.") from None
    rows = {f"{source}, line {n}": line for n, line in enumerate(lines, 1) if line.strip()}
    if not rows:
        raise BadInput(f"{source} holds no questions.")
    questions: dict[str, Question] = {}
    seen: Counter[str] = Counter()
    for place, line in rows.items():
        with located(place):
            row = _parse(line)
            choices = tuple(map(str, row.get("choices") or ()))
            if not form.kind:
                form = replace(form, kind="choice" if choices else "number")
                log.info("Answer kind: %s (inferred; --kind says otherwise)", form.kind)
            text = well_formed(row["question"].strip())
            name = str(row.get("id", content_id(text, choices)))
            seen[name] += 1
            if seen[name] > 1:
                if "id" in row:
                    raise BadInput(f"The id {name!r} is used twice; give each row its own.")
                name = f"{name}-{seen[name]}"
            answers = _known(row, form.kind, choices)
            field = "" if choices else "mathematics"
            questions[name] = Question(name, text, choices, answers, field, row)
    columns = dict.fromkeys(key for question in questions.values() for key in question.row)
    return Dataset(source, form, tuple(columns), tuple(questions.values()))


def _parse(line: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except ValueError as error:
        raise BadInput(f"This is not valid JSON ({error}).") from None
    if not isinstance(row, dict) or not isinstance(row.get("question"), str):
        raise BadInput('Each line needs an object with a "question".')
    return row


def _known(row: dict[str, Any], kind: str, choices: tuple[str, ...]) -> tuple[str, ...]:
    cells = row.get("answers") or ([] if row.get("answer") is None else [row["answer"]])
    answers = []
    for cell in cells:
        answer = kind_named(kind, choices).known(str(cell).rpartition("####")[2].strip())
        if answer is None:
            raise BadInput(f"The answer {brief(str(cell))!r} is not a {kind}.")
        answers.append(answer)
    return tuple(answers)
