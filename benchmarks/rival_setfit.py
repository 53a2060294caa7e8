"""Trains SetFit on NAME-train.csv, and prints its labels for NAME-test.csv as JSON.

It runs in an environment of its own, for benchmarks/labelling.py. The settings are SetFit's
defaults, and training stops after the given minutes of processor time.
"""

import csv
import json
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from transformers import TrainerCallback

BODY = "sentence-transformers/all-mpnet-base-v2"
STEPS_TO_TIME = 3


class Steps(TrainerCallback):
    def __init__(self):
        self.times = []

    def on_step_begin(self, *_, **__):
        self.times.append(time.process_time())


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def trained(rows, steps, callback):
    model = SetFitModel.from_pretrained(BODY)
    with TemporaryDirectory() as folder:
        arguments = TrainingArguments(folder, max_steps=steps, save_strategy="no", report_to="none")
        Trainer(model, arguments, Dataset.from_list(rows), callbacks=[callback]).train()
    return model


def main(stem, minutes):
    known, test = (read(Path(f"{stem}-{part}.csv")) for part in ("train", "test"))
    # The learning rate falls to nothing at the last step, so their number must be known first.
    trained(known[:60], STEPS_TO_TIME + 2, timed := Steps())
    steps = int(60 * minutes * STEPS_TO_TIME / (timed.times[-1] - timed.times[1]))
    began = time.process_time()
    answers = trained(known, steps, Steps()).predict([row["text"] for row in test])
    return {"answers": list(map(str, answers)), "steps": steps, "cpu": time.process_time() - began}


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        result = main(sys.argv[1], float(sys.argv[2]))
    json.dump(result, sys.stdout)
