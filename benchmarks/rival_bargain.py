"""BARGAIN at 95% agreement on recorded answers, in an environment of its own. It prints JSON.

python benchmarks/rival_bargain.py RECORDED.jsonl CHEAP DEAR REPEATS
"""

import json
import sys
from math import exp
from pathlib import Path

import numpy as np
from BARGAIN import BARGAIN_A, Oracle, Proxy

path, cheap, dear, repeats = sys.argv[1:]
rows = [json.loads(line)["recorded"] for line in Path(path).read_text("utf-8").splitlines()]


class Cheap(Proxy):
    def proxy_func(self, row):
        return rows[row][cheap]["reply"], exp(rows[row][cheap]["logprob"])


class Dear(Oracle):
    def oracle_func(self, row, answer):
        return answer == rows[row][dear]["reply"], rows[row][dear]["reply"]


results = []
for seed in range(int(repeats)):
    models = Cheap(verbose=False, max_workers=1), Dear(verbose=False, max_workers=1)
    rival = BARGAIN_A(*models, target=0.95, delta=0.1, verbose=False, seed=seed)
    answers, sent = rival.process(list(range(len(rows))), return_oracle_usage=True)
    agreement = np.mean([a == row[dear]["reply"] for a, row in zip(answers, rows, strict=True)])
    results.append((bool(agreement < 0.95), np.mean(sent)))
print(json.dumps(results))
