"""A codebook: an agent's own sentence on which texts get each label."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, product

from moot.answers import Labels
from moot.answers.labels import labels_in
from moot.common.tasks import gather_some
from moot.common.text import brief
from moot.questions import Form, Question
from moot.teams.lessons import MAX_CHARACTERS, MIN_CHARACTERS, Advice, Change, Writers, copies
from moot.teams.memory import Memory, agent_name
from moot.teams.prompts import quotation
from moot.teams.transcript import Transcript, Turn

ROWS_FOR_A_DRAFT = 10
ROWS_OF_ANY_LABEL = 6
ROWS_OF_EACH_SIDE = 5
ROW_CHARACTERS = 300
LABELS_AT_ONCE = 8

_TOKEN = re.compile(r"\w+(?:[@.'’-]\w+)*")
_CLAUSE = re.compile(r"[,;(]")
_EXAMPLES = re.compile(r"[\s,(]+(?:such as|like|for example|for instance|e\.g\.)[\s,:].*", re.I)


class CodebookWriter:
    """Writes entries from these rows. A label that the user has described gets none."""

    def __init__(self, writers: Writers, rows: Sequence[Question]) -> None:
        self._writers, self._form = writers, writers.team.form
        self._rows = defaultdict[str, list[Question]](list)
        for row in rows:
            for label in self._labels_in(row.answers[0] if row.answers else None):
                self._rows[label].append(row)

    async def draft(self, answers: Iterable[Transcript]) -> list[Advice]:
        """Each language model that spoke in these answers describes each label from its rows."""

        mixed = [rows[-1] for rows in self._rows.values() if rows][:ROWS_OF_ANY_LABEL]
        mix = _listed(mixed, with_labels=True)

        async def describe(task: tuple[str, Turn]) -> Advice:
            label, speaker = task
            rows = self._rows[label][:ROWS_FOR_A_DRAFT]
            prompt = self._prompt("describe_label", known=label, first=_listed(rows), second=mix)
            about = f'The label "{label}"'
            return await self._write(speaker, label, about, prompt, [*rows, *mixed])

        speakers = list(chain(*self._writers.from_the_top(answers)))
        tasks = list(product(filter(self._is_open, self._form.labels), speakers))
        return await gather_some(tasks, describe, LABELS_AT_ONCE)

    async def revise(
        self, rows: Sequence[Question], answers: Sequence[Transcript], pairs: int
    ) -> list[Advice]:
        """The backward pass: the most confused pairs of labels go from the leader down.

        Each agent rewrites its entry for either label, having read what those above it wrote.
        """
        mistaken, confusions = set[str](), Counter[tuple[str, ...]]()
        for row, answer in zip(rows, answers, strict=True):
            known = self._labels_in(row.answers[0] if row.answers else None)
            spoken = (turn for turn in answer.turns() if turn.prompt)
            for given in (self._labels_in(turn.answer) for turn in spoken):
                confused = [tuple(sorted(pair)) for pair in product(known - given, given - known)]
                confusions.update(sorted(confused))
                mistaken.update([row.id] * bool(confused))
        others: dict[str, str] = {}
        for (first, second), _ in confusions.most_common(pairs):
            others = {first: second, second: first} | others

        async def rewrite(label: str) -> list[Advice]:
            own, other = (
                sorted(self._rows[side], key=lambda row: row.id not in mistaken)[:ROWS_OF_EACH_SIDE]
                for side in (label, others[label])
            )
            about, advice = f'"{label}", confused with "{others[label]}"', list[Advice]()
            for layer in self._writers.from_the_top(answers):
                above = list(advice)
                for speaker in layer:
                    prompt = self._prompt(
                        "revise_entry",
                        known=label,
                        other=others[label],
                        first=_listed(own),
                        second=_listed(other),
                        notes=self._entry(speaker, label) or "(none)",
                        advice=self._writers.passed_down(above),
                    )
                    advice.append(await self._write(speaker, label, about, prompt, own + other))
            return advice

        labels = sorted(filter(self._is_open, others))
        return list(chain(*await gather_some(labels, rewrite, LABELS_AT_ONCE)))

    async def _write(
        self, speaker: Turn, label: str, about: str, prompt: str, shown: Sequence[Question]
    ) -> Advice:
        question = Question(label, about)
        reply = await self._writers.write(speaker, question, prompt)
        old, new = self._entry(speaker, label), read_entry(reply, shown, self._form)
        changes = (
            [Change(agent_name(speaker.seat), old, new, label)] if new not in ("", old) else []
        )
        return Advice(question, reply, changes)

    def _prompt(self, name: str, **values: str) -> str:
        labels = ", ".join(f'"{label}"' for label in self._form.labels)
        return self._writers.prompt(name, task=self._form.instruction, labels=labels, **values)

    def _entry(self, speaker: Turn, label: str) -> str:
        memory = self._writers.team.memory.get(agent_name(speaker.seat), Memory())
        return memory.codebook.get(label, "")

    def _is_open(self, label: str) -> bool:
        return bool(self._rows[label]) and label not in self._form.descriptions

    def _labels_in(self, answer: str | None) -> set[str]:
        if answer is None:
            return set()
        return set(labels_in(answer)) if self._form.kind == Labels.name else {answer}


def read_entry(reply: Turn, shown: Sequence[Question], form: Form) -> str:
    """The entry in a reply, cut short of any name, number or phrase from the rows that it saw."""
    lines = [line for line in map(str.strip, reply.text.splitlines()) if line and line[-1] != ":"]
    if reply.refused or not lines:
        return ""
    # A model's examples are too wide, and draw in the texts of other labels.
    sentence = re.split(r"(?<=[.!。])\s+(?=[A-Z])", lines[0].strip('*_ -"'))[0]
    entry = _EXAMPLES.sub("", sentence)
    is_whole = entry != sentence or entry.endswith((".", "!", "。")) or not reply.cut_off
    clauses = [match.start() for match in _CLAUSE.finditer(entry[:MAX_CHARACTERS])]
    private = _private_words(shown, form)
    for end in [*[len(entry)] * (is_whole and len(entry) <= MAX_CHARACTERS), *reversed(clauses)]:
        text = entry[:end].strip(" ,;")
        words = {word for token in _TOKEN.findall(text) for word in _forms(token)}
        if not (words & private or any(copies(text, row.text) for row in shown)):
            return text if len(text) >= MIN_CHARACTERS else ""
    return ""


def _private_words(rows: Sequence[Question], form: Form) -> set[str]:
    """The rows' words that have a digit or an @, and those that they only ever capitalise.

    A word that only opens sentences counts as it is written, since most such are no names.
    """
    public = " ".join([form.instruction, *form.labels]).replace("_", " ").casefold()
    text = "\n".join(row.text for row in rows)
    plain = {token for token in _TOKEN.findall(f"{public} {text}") if token == token.casefold()}
    private = set()
    for match in _TOKEN.finditer(text):
        word, *_ = forms = _forms(match[0])
        opens = text[: match.start()].rstrip(" \"'“(")[-1:] in ("", "\n", ".", "!", "?")
        if re.search(r"[\d@]", word) and word.casefold() not in _TOKEN.findall(public):
            private.update(forms)
        elif word.casefold() not in plain and len(word) > 1:
            private.update([word] if opens else [word, word.casefold()])
    return private - {"Use"}


def _forms(token: str) -> list[str]:
    """The token without a possessive ending, and as it is."""
    return [re.sub(r"['’]s$", "", token), token]


def _listed(rows: Sequence[Question], *, with_labels: bool = False) -> str:
    labels = (f" ({row.answers[0]})" * with_labels for row in rows)
    lines = (f"- {brief(r.text, ROW_CHARACTERS)}{end}" for r, end in zip(rows, labels, strict=True))
    return quotation("\n".join(lines))
