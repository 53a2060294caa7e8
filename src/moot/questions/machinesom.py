"""The question samples of Zhang et al. 2024, which were published as pickles."""

import io
import pickle
from typing import Any, NoReturn

from moot.common.errors import BadInput
from moot.questions.cells import storable

_MATH_LEVELS = (3, 4, 5)


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise BadInput(f"This pickle asks for {module}.{name}, and moot reads only plain data.")


def sample_records(task: str, checked_content: bytes) -> list[dict[str, Any]]:
    sample = storable(_DataOnly(io.BytesIO(checked_content)).load())
    records = []
    for n, (question, *choices) in enumerate(sample["task_info"]):
        record = {"id": f"som-{task}-{n}", "question": question}
        answer = sample["answer"][n]
        if task == "chess":
            record["answers"] = answer
        elif task == "math":
            record["answer"] = answer[0] if isinstance(answer, list) else answer
        else:
            role = sample["role"][n]
            subject = role.removeprefix("an expert in ")
            record |= {"choices": choices, "answer": answer, "role": role, "subject": subject}
        records.append(record)
    if task == "math":
        sizes = zip(_MATH_LEVELS, sample["ratio"], strict=True)
        levels = [level for level, size in sizes for _ in range(size)]
        for record, level in zip(records, levels, strict=True):
            record["level"] = level
    return records
