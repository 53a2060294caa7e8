"""The tokens of each turn, for transcripts that were stored without them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from moot.common.hashing import digest
from moot.journal.store import StoredCall
from moot.run_folder.folder import RunFolder
from moot.teams import Transcript, Turn


def has_turn_tokens(transcript: Transcript) -> bool:
    return not transcript.tokens or any(t.input_tokens is not None for t in transcript.turns())


class TurnTokens:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder

    def added_to(self, transcript: Transcript) -> Transcript:
        """The transcript, which must have its texts, with tokens on all of its turns or on none.

        An older one's turns are matched to the journal's calls by their prompts and replies. The
        match is kept only if it adds up to the transcript's own totals.
        """
        if has_turn_tokens(transcript):
            return transcript
        turns = list(transcript.turns())
        calls = self._calls[transcript.id, transcript.trial]
        tokens = _matched(turns, calls, self._personas(transcript.team))
        totals = tuple(map(sum, zip(*tokens, strict=True)))
        if totals != (transcript.input_tokens, transcript.output_tokens):
            return transcript
        counted = (
            replace(turn, input_tokens=taken, output_tokens=given)
            for turn, (taken, given) in zip(turns, tokens, strict=True)
        )
        rounds = tuple(tuple(next(counted) for _ in said) for said in transcript.rounds)
        return replace(transcript, rounds=rounds)

    def _personas(self, name: str) -> dict[str, str]:
        """By trait, the words that it adds to an agent's system message."""
        manifest = self._folder.manifest
        team = manifest.runnable(manifest.teams.get(name, manifest.base))
        own = {f"persona {letter}": text.strip() for letter, text in team.personas.items()}
        return {t: team.prompts[t.replace("-", "_")] for t in ("overconfident", "easy-going")} | own

    @cached_property
    def _calls(self) -> dict[tuple[str, int], list[StoredCall]]:
        calls = defaultdict(list)
        for call in self._folder.journal.stored_calls():
            calls[call.question, call.trial].append(call)
        return calls


def _matched(
    turns: Sequence[Turn], calls: Sequence[StoredCall], personas: Mapping[str, str]
) -> list[tuple[int, int]]:
    """Each turn's input and output tokens, with those of its follow-up."""
    latest: dict[int, bytes] = {}
    tokens = []
    for turn in turns:
        if made := _calls_of(turn, calls, latest.get(turn.seat), personas.get(turn.role, "")):
            latest[turn.seat] = made[0].conversation
        tokens.append((sum(c.input_tokens for c in made), sum(c.output_tokens for c in made)))
    return tokens


def _calls_of(
    turn: Turn, calls: Sequence[StoredCall], before: bytes | None, persona: str
) -> list[StoredCall]:
    """The turn's call and any follow-up. `before` is its agent's conversation at its last turn."""
    said = (turn.model, digest(turn.prompt), digest(turn.text))
    # Agents of other seats, traits or pasts may have given the same short reply.
    call = max(
        (call for call in calls if (call.model, call.prompt, call.reply) == said),
        key=lambda c: (
            c.continues == before,
            c.seat == turn.seat,
            persona in c.system,
            -len(c.system),
        ),
        default=None,
    )
    if call is None:
        return []
    if turn.remark or turn.refused or (turn.answer is not None and not turn.forced):
        return [call]
    place = (call.model, call.seat, call.conversation, 0)
    later = (c for c in calls if (c.model, c.seat, c.continues, c.temperature) == place)
    follow_up = next(later, None)
    return [call, follow_up] if follow_up else [call]
