"""`moot label` from sheet to sheet on the embedded models, beside its members and its rivals.

The sheet has the rows of NAME-train.csv with their labels, and those of NAME-test.csv without.
Each result is kept in the folder, so a run resumes.
"""

import argparse
import json
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from harness import ENVIRONMENT, HERE, scripted_provider, show
from labelled_sets import INSTRUCTIONS, lead, moot, read, write

from moot import load

RIVALS = ("member", "employees", "classifier", "vote", "setfit")
OTHERS = ("precision", "leader")


class Task:
    """Each of the RIVALS gives whether it got each test row right. The OTHERS print a figure."""

    def __init__(self, options, name):
        self.options, self.name, self.stem = options, name, options.out / name
        self.known, self.test = (read(options.data / f"{name}-{p}.csv") for p in ("train", "test"))
        blank = [row | {"label": ""} for row in self.test]
        self.sheet = write(Path(f"{self.stem}.csv"), self.known + blank)
        self.instruction = ["--instruction", INSTRUCTIONS[name]]
        record, rows = self.label("network", *self.instruction)
        self.team, self.own = record["team"], self.scores(rows)

    def stored(self, part, make):
        if not (path := Path(f"{self.stem}-{part}.json")).exists():
            path.write_text(make(), "utf-8")
        return json.loads(path.read_text("utf-8"))

    def label(self, part, *flags, sheet=None):
        """The record of one labelling, and the test rows as it wrote them."""
        out = f"{self.stem}-{part}"
        command = ("label", sheet or self.sheet, *flags, "--out", out, "--to", f"{out}.csv")
        summary = self.stored(part, lambda: moot(*command, "--json"))
        return summary["labelling"], read(Path(f"{out}.csv"))[0 if sheet else len(self.known) :]

    def right(self, answers):
        return [answer == row["label"] for answer, row in zip(answers, self.test, strict=False)]

    def scores(self, rows):
        return self.right(row["moot_answer"] for row in rows)

    def transcripts(self, part):
        run = load(f"{self.stem}-{part}")
        blank = (row["id"] for row in run.rows() if not row["row"]["label"])
        return [transcript for name in blank for transcript in run.transcripts(name)]

    def asked(self, part, member):
        """The share of the test rows that went up to a member whose name starts so."""
        speakers = ([turn.model for turn in t.turns()] for t in self.transcripts(part))
        return fmean(any(model.startswith(member) for model in models) for models in speakers)

    def tokens(self, part):
        return sum(transcript.tokens for transcript in self.transcripts(part))

    def member(self):
        """The member that is best on the training rows, each scored without its own help."""
        known, out = self.options.data / f"{self.name}-train.csv", f"{self.stem}-members"
        flags = (*self.instruction, "--limit", 1, "--no-baselines", "--out", out, "--json")
        members = self.stored("members", lambda: moot("train", known, *flags))
        best = max(members["training"]["fit"]["members"], key=lambda member: member["accuracy"])
        show("  Its best member", best["model"])
        told = self.instruction * best["model"].startswith("states")
        return self.scores(self.label("member", "--team", best["model"], *told)[1])

    def employees(self):
        """The network without its leader."""
        show("  The leader was asked about", f"{self.asked('network', 'states'):.0%} of the rows")
        return self.scores(self.label("employees", "--team", self.team.split(",leader")[0])[1])

    def classifier(self):
        return self.scores(self.label("classifier", "--team", "classifier")[1])

    def vote(self):
        """One reply of the leader's model costs more than reading it, so the vote is of one."""
        few = [{"text": row["text"]} for row in self.test[: self.options.vote_rows]]
        labels = ",".join(sorted({row["label"] for row in self.known}))
        sheet = write(Path(f"{self.stem}-few.csv"), few)
        return self.scores(
            self.label("vote", *self.instruction, "--labels", labels, sheet=sheet)[1]
        )

    def setfit(self):
        def run():
            stem, minutes = self.options.data / self.name, str(self.options.setfit_minutes)
            command = [self.options.setfit, HERE / "rival_setfit.py", stem, minutes]
            return subprocess.check_output(command, env=ENVIRONMENT, text=True)

        result = self.stored("setfit", run)
        show("  SetFit took", f"{result['steps']} steps, {result['cpu'] / 60:.0f} minutes of CPU")
        return self.right(result["answers"])

    def precision(self):
        _, rows = self.label("precision", *self.instruction, "--precision", 90)
        marks = zip(self.scores(rows), rows, strict=True)
        sure = [right for right, row in marks if row["moot_review"] == "no"]
        right = f", {fmean(sure):.1%} right" if sure else ""
        show("  Need no review at --precision 90", f"{len(sure) / len(rows):.1%}{right}")

    def leader(self):
        """The same network under a simulated hosted leader, beside that leader alone."""
        truth = {row["text"].splitlines()[0]: row["label"] for row in self.known + self.test}
        (labels := Path(f"{self.stem}-truth.json")).write_text(json.dumps(truth), "utf-8")
        led = self.team.replace(",stop", "+openai/scripted,stop")
        with scripted_provider(share_right=0.95, labels=labels) as provider:
            flags = (*self.instruction, "--base-url", provider.url, "--price", "2,8", "--team")
            own = self.scores(self.label("leader", *flags, led)[1])
            alone = self.label("alone", *flags, "single:reply=direct,models=openai/scripted")[1]
        figure = f"{fmean(own):.1%}, {lead(own, self.scores(alone))} over it alone"
        show("  Under a simulated leader", f"{figure}, asking {self.asked('leader', 'openai'):.0%}")
        led, plain = (self.tokens(part) for part in ("leader", "alone"))
        show("  Its tokens on the test rows", f"{led / plain:.2f} times those of the leader alone")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with NAME-train.csv and NAME-test.csv")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", choices=INSTRUCTIONS, default=list(INSTRUCTIONS))
    parser.add_argument("--parts", nargs="*", choices=RIVALS + OTHERS, default=RIVALS + OTHERS)
    parser.add_argument("--vote-rows", type=int, default=30)
    parser.add_argument("--setfit", default="python", help="a Python that has SetFit")
    parser.add_argument("--setfit-minutes", type=float, default=13)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    means = defaultdict(list)
    for name in options.tasks:
        task = Task(options, name)
        show(name, f"{fmean(task.own):.1%} of {len(task.own)}")
        means["network"].append(fmean(task.own))
        for part in options.parts:
            if other := getattr(task, part)():
                own = task.own[: len(other)]
                show(f"  {part}", f"{fmean(other):.1%}; the network leads by {lead(own, other)}")
                means[part].append(fmean(other))
    for part, accuracies in means.items():
        show(f"Mean, {part}", f"{fmean(accuracies):.1%}")


if __name__ == "__main__":
    main()
