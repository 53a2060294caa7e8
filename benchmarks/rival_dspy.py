"""DSPy's nearest-neighbour few-shot on one task. `against_dspy.py` runs it in its own environment.

It reads the task from a JSON file, and prints its answers and what they used.
"""

import json
import sys
from pathlib import Path
from typing import Literal

import dspy
import numpy as np

task = json.loads(Path(sys.argv[1]).read_text("utf-8"))
model = dspy.LM(
    "openai/same", api_base=task["url"], api_key="none", temperature=0, max_tokens=64, cache=False
)
# Its JSON adapter holds the model to the schema, as moot's direct replies do.
dspy.configure(lm=model, adapter=dspy.JSONAdapter())
fields = {"text": (str, dspy.InputField()), "label": (Literal[*task["labels"]], dspy.OutputField())}
examples = [
    dspy.Example(text=text, label=label).with_inputs("text") for text, label in task["train"]
]


def embed(texts):
    return np.array([task["vectors"][text.removeprefix("text: ")] for text in texts], np.float32)


nearest = dspy.KNNFewShot(
    task["k"], examples, dspy.Embedder(embed, caching=False), max_bootstrapped_demos=0
)
program = nearest.compile(dspy.Predict(dspy.Signature(fields, task["instruction"])))
answers = []
for text in task["test"]:
    try:
        answers.append(program(text=text).label)
    except (ValueError, dspy.utils.exceptions.AdapterParseError):
        answers.append(None)
tokens = sum(call["usage"]["total_tokens"] for call in model.history)
result = {
    "version": dspy.__version__,
    "answers": answers,
    "calls": len(model.history),
    "tokens": tokens,
}
Path(sys.argv[2]).write_text(json.dumps(result), "utf-8")
