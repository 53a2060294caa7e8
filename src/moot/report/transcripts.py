"""Transcripts in the terminal. Text from users and models is never taken as markup."""

from collections.abc import Iterable, Iterator, Sequence
from string import ascii_uppercase

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from moot.common.text import brief, counted, printable
from moot.questions import Question
from moot.teams import Transcript, Turn

_NO_ANSWER = {
    "tie": "no majority",
    "unparsed": "no answer could be read",
    "truncated": "cut off before an answer; try a higher --max-tokens",
    "failed": "a call failed",
}


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def text_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """The first column names the row, and the rest are figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        table.add_column(plain(column), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def question_view(question: Question) -> Group:
    chat = [f"System: {question.system}"] * bool(question.system)
    chat += [f"User: {message}\nReply: {reply}" for message, reply in question.earlier]
    lines = [*(plain(text, "dim") for text in chat), plain(question.text, "bold")]
    lines += [plain(f"  {k}) {c}") for k, c in zip(ascii_uppercase, question.choices, strict=False)]
    if question.answers:
        lines.append(plain(f"Known answer: {' or '.join(question.answers)}", "dim"))
    return Group(*lines)


def round_view(rounds: Sequence[Sequence[Turn]], *, prompts: bool = False) -> Group:
    """The last of these rounds, with who changed their mind since the one before."""
    *earlier, turns = rounds
    before = {turn.seat: turn for turns in earlier for turn in turns if not turn.remark}
    actions = " and ".join(dict.fromkeys(turn.action for turn in turns))
    several_models = len({turn.model for turns in rounds for turn in turns}) > 1
    parts: list[RenderableType] = [plain(f"\nRound {len(earlier)}: {actions}", "bold cyan")]
    for turn in turns:
        who = f"{turn.role}, {turn.model}" if several_models else turn.role
        line = plain(f"  Agent {turn.seat + 1} ({who}): ")
        if not turn.remark:
            line.append(plain(brief(turn.answer or "no answer"), "bold"))
        for remark in _remarks(turn, before.get(turn.seat)):
            line.append(plain(f"  {remark}", "yellow"))
        parts.append(line)
        if prompts:
            parts.append(Padding(plain(turn.prompt, "dim italic"), (0, 0, 1, 8), expand=False))
        parts.append(Padding(plain(turn.text, "dim"), (0, 0, 0, 6), expand=False))
    return Group(*parts)


def _remarks(turn: Turn, before: Turn | None) -> Iterator[str]:
    if before and before.answer and turn.answer and before.answer != turn.answer:
        yield f"changed its mind from {brief(before.answer, 40)}"
    if turn.cut_off:
        yield "(cut off)"
    if turn.refused:
        yield "(refused)"
    if turn.dropped:
        yield f"({turn.dropped} oldest left out to fit the context)"
    if turn.forced:
        yield "(forced by a follow-up)"


def decision_view(transcript: Transcript) -> Text:
    if transcript.answer is None:
        line = plain(f"\nNo answer: {transcript.error or _NO_ANSWER[transcript.status]}", "red")
    else:
        line = plain(f"\nAnswer: {transcript.answer}", "bold")
        tie = ", a tie" if transcript.status == "tie" else ""
        line.append(f"  {transcript.agreement:.0%} agree{tie}", "not bold")
        if transcript.correct is not None:
            line.append(*(("  right", "green") if transcript.correct else ("  wrong", "red")))
    cost = f"{counted(transcript.calls, 'call')}, {counted(transcript.tokens, 'token')}"
    return line.append(f"  ({cost})", "not bold dim")


def transcript_view(transcript: Transcript, *, prompts: bool = False) -> Group:
    rounds = transcript.rounds
    views = [round_view(rounds[: n + 1], prompts=prompts) for n in range(len(rounds))]
    return Group(*views, decision_view(transcript))
