"""A run's folder: the typed view of its journal."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from moot.common.errors import BadInput
from moot.journal import Journal
from moot.questions import Dataset, Question
from moot.run_folder.manifest import Manifest
from moot.teams import Team, Transcript
from moot.teams.spec import write_team

log = logging.getLogger("moot")

T = TypeVar("T")

JOURNAL_FILE = "journal.sqlite"
TEAM_FILE = "team.toml"
SERVED = "served:"


@contextmanager
def lock_folder(path: Path) -> Iterator["RunFolder"]:
    """The folder, made if need be, and held against other writers."""
    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / ".lock", blocking=False))
        except Timeout:
            raise BadInput(
                f"Another moot is running in {path}; wait for it, or use another --out."
            ) from None
        except OSError as error:
            raise BadInput(f"Cannot use {path} as a run folder: {error.strerror}.") from None
        yield RunFolder(path, stack.enter_context(closing(Journal(path / JOURNAL_FILE))))


@contextmanager
def read_folder(path: Path) -> Iterator["RunFolder"]:
    """An existing run, which may still be going on."""
    if (path / JOURNAL_FILE).is_file():
        with closing(Journal(path / JOURNAL_FILE)) as journal:
            if journal.document("manifest"):
                yield RunFolder(path, journal)
                return
    raise BadInput(f"{path} holds no run; name the --out folder of one.")


class RunFolder:
    def __init__(self, path: Path, journal: Journal) -> None:
        self.path = path
        self.journal = journal

    @cached_property
    def manifest(self) -> Manifest:
        return self._decoded(self.journal.document("manifest") or "", Manifest)

    @cached_property
    def dataset(self) -> Dataset:
        dataset = self._decoded(self.journal.document("dataset") or "", Dataset)
        # A server's questions arrive one by one, and are stored so.
        asked = (self._decoded(body, Question) for body in self.journal.documents(SERVED))
        served = (replace(q, row={"id": q.id, "question": q.text}) for q in asked)
        return replace(dataset, questions=(*dataset.questions, *served))

    def put(self, manifest: Manifest, dataset: Dataset) -> None:
        self.journal.put_documents(manifest=manifest, dataset=dataset)
        self.manifest, self.dataset = manifest, dataset

    def set_baselines(self, teams: dict[str, Team], votes: dict[str, tuple[str, ...]]) -> None:
        """Add these, in place of any votes that no team is measured against any more."""
        old, votes = self.manifest, self.manifest.votes | votes
        wanted = {*teams, *chain(*votes.values())}
        gone = {n for n in old.baselines if n not in wanted and old.teams[n].method == "vote"}
        kept = {name: team for name, team in old.teams.items() if name not in gone}
        baselines = tuple(n for n in kept | teams if n in old.baselines or n not in old.teams)
        self.set_teams(kept | teams, baselines, votes)

    def set_teams(
        self, teams: dict[str, Team], baselines: tuple[str, ...], votes: dict[str, tuple[str, ...]]
    ) -> None:
        """Make these the run's teams. Transcripts of any that went or changed are left out."""
        old = self.manifest.teams
        self.journal.drop_teams(name for name in old if old[name] != teams.get(name))
        self.amend(teams=teams, baselines=baselines, votes=votes)

    def amend(self, **changes: object) -> None:
        self.manifest = replace(self.manifest, **changes)
        self.journal.put_documents(manifest=self.manifest)

    def publish(self, team: Team) -> Path:
        """Write the team file. One that differs, and so may have been edited, is kept beside it."""
        path, new = self.path / TEAM_FILE, self.path / f".{TEAM_FILE}.new"
        team = self.manifest.runnable(team)
        # A lone question names no field, so the agents stay the experts that they were here.
        if len(fields := {q.field for q in self.questions()}) == 1 and (field := fields.pop()):
            team = replace(team, prompts=team.prompts | {"any_field": field})
        write_team(team, new)
        if path.exists() and path.read_bytes() != new.read_bytes():
            kept = next(p for n in count(1) if not (p := self.path / f"team.{n}.toml").exists())
            log.info("The team file that was here is kept as %s", path.rename(kept))
        return new.replace(path)

    def document(self, name: str, record: type[T]) -> T | None:
        stored = self.journal.document(name)
        return None if stored in (None, "null") else self._decoded(stored or "", record)

    def _decoded(self, stored: str, record: type[T]) -> T:
        try:
            return msgspec.json.decode(stored, type=record)
        except msgspec.MsgspecError as error:
            raise BadInput(f"The journal in {self.path} is damaged: {error}.") from None

    def save(self, transcript: Transcript) -> None:
        texts = [transcript.reply, *(t for u in transcript.turns() for t in (u.prompt, u.text))]
        self.journal.add_transcript(
            (transcript.team, transcript.id, transcript.trial),
            _with_texts(transcript, iter([""] * len(texts))),
            texts,
            failed=transcript.status == "failed",
        )

    def save_served(self, question: Question, transcript: Transcript) -> None:
        self.journal.put_documents(**{SERVED + question.id: question})
        self.save(transcript)

    def questions(self) -> list[Question]:
        """Those in the run, in the file's order."""
        if self.manifest.job == "serve":
            return list(self.dataset.questions)
        chosen = set(self.manifest.questions)
        return [question for question in self.dataset.questions if question.id in chosen]

    def transcripts(self, question: str, *, texts: bool = True) -> list[Transcript]:
        """One question's transcripts, by team and trial. They load faster without their texts."""
        rows = self.journal.transcripts(question)
        bare = ((self._decoded(body, Transcript), its_texts) for body, its_texts in rows)
        found = [_with_texts(*pair) if texts else pair[0] for pair in bare]
        order = {name: index for index, name in enumerate(self.manifest.teams)}
        return sorted(found, key=lambda t: (order.get(t.team, len(order)), t.trial))

    def by_team(self, names: Iterable[str] | None = None) -> dict[str, list[Transcript]]:
        """Every transcript of these teams, or of all, without its texts."""
        teams: dict[str, list[Transcript]] = {name: [] for name in names or self.manifest.teams}
        for question in self.questions():
            for transcript in self.transcripts(question.id, texts=False):
                if transcript.team in teams:
                    teams[transcript.team].append(transcript)
        return teams


def _with_texts(transcript: Transcript, texts: Iterator[str]) -> Transcript:
    reply = next(texts)
    rounds = tuple(
        tuple(replace(turn, prompt=next(texts), text=next(texts)) for turn in turns)
        for turns in transcript.rounds
    )
    return replace(transcript, reply=reply, rounds=rounds)
