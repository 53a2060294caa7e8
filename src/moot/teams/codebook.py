"""A codebook: an agent's own sentence on which texts get each label."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, product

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

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CLAUSE = re.compile(r"[,;(]")
_EXAMPLES = re.compile(
    r"(?i)(?:[\s,(]+(?:such as|for example|for instance|e\.g\.)|\s*[,(]\s*like)[\s,:].*"
)


class CodebookWriter:
    """Writes entries from these rows. A label that the user has described gets none."""

    def __init__(self, writers: Writers, rows: Sequence[Question]) -> None:
        self._writers, self._form = writers, writers.team.form
        self._rows = defaultdict[str, list[Question]](list)
        for row in rows:
            for label in sorted(self._known_labels(row)):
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
            known = self._known_labels(row)
            spoken = (turn for turn in answer.turns() if turn.prompt)
            for given in (set(self._form.labels_in(turn.answer)) for turn in spoken):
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

    def _known_labels(self, row: Question) -> set[str]:
        return set(self._form.labels_in(next(iter(row.answers), None)))

    def _is_open(self, label: str) -> bool:
        return bool(self._rows[label]) and label not in self._form.descriptions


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
    names, capitalised = _private_words(shown, form)
    for end in [*[len(entry)] * (is_whole and len(entry) <= MAX_CHARACTERS), *reversed(clauses)]:
        text = entry[:end].strip(" ,;")
        words = _WORD.findall(text)[1:]
        has_a_name = any(w.casefold() in (names if w.islower() else capitalised) for w in words)
        if not (has_a_name or any(copies(text, row.text) for row in shown)):
            return text if len(text) >= MIN_CHARACTERS else ""
    return ""


def _private_words(rows: Sequence[Question], form: Form) -> tuple[set[str], set[str]]:
    """The rows' words that an entry may not use, and those that it may not capitalise.

    The first are numbers, the parts of addresses, and words whose capital has no other reason.
    """
    public = set(_WORD.findall(" ".join([form.instruction, *form.labels]).casefold()))
    text = "\n".join(row.text for row in rows)
    addresses = " ".join(word for word in text.split() if "@" in word or "://" in word)
    words = _WORD.findall(text)
    names = {word for word in words if word.isdigit()} | {*_WORD.findall(addresses.casefold())}
    capitalised = {w.casefold() for w in words if w[0].isupper()} - {*words}
    for sentence in re.split(r"[.!?:\n]", text):
        _, *rest = _WORD.findall(sentence) or [""]
        # In a headline, or a text in capitals, a capital says nothing.
        if 2 * sum(word.islower() for word in rest) >= len(rest):
            names |= {word.casefold() for word in rest if len(word) > 1} & capitalised
    return names - public, (names | capitalised) - public


def _listed(rows: Sequence[Question], *, with_labels: bool = False) -> str:
    labels = (f" ({row.answers[0]})" * with_labels for row in rows)
    lines = (f"- {brief(r.text, ROW_CHARACTERS)}{end}" for r, end in zip(rows, labels, strict=True))
    return quotation("\n".join(lines))
