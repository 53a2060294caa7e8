"""Builds the teams that a job's settings describe."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import asdict, astuple, replace

from moot.answers import KINDS, Record
from moot.answers.schema import checked_schema
from moot.common.errors import BadInput, located
from moot.common.records import read_text
from moot.common.text import brief
from moot.engine.candidates import reply_styles, society
from moot.engine.method_columns import with_readable_row
from moot.engine.models import named_models, without_secrets
from moot.models.embedded import DEFAULT_MODEL
from moot.models.providers import default_model
from moot.questions import Form, Question, single_question
from moot.settings import DEFAULT_TEMPERATURE, Settings
from moot.teams import PROMPTS, Team
from moot.teams.registry import has_own_method
from moot.teams.spec import (
    Spec,
    TeamDefaults,
    build_team,
    check_wording,
    is_team_file,
    parse_spec,
    read_team,
    shared_prompts,
)

log = logging.getLogger("moot")

DEFAULT_TEAM = society("ooe", "DD")
_WORDING = ("instruction", "descriptions")
"""The parts of a form in which the teams of one run may differ."""


class TeamBuilder:
    """Makes teams from specs and team files, under a job's settings."""

    def __init__(self, settings: Settings, candidates: Sequence[Spec] = ()) -> None:
        """The `candidates` are the job's own teams, which join any that the settings name."""
        self._settings, self._candidates = settings, candidates
        self._instructions = settings.named_instructions()
        named = {name: without_secrets(model) for name, model in named_models(settings).items()}
        models, without_thinking = settings.models or (default_model(),), ""
        if not (settings.models or os.environ.get("MOOT_MODEL")):
            # The embedded default would think for minutes on a small processor.
            without_thinking = DEFAULT_MODEL
        self._defaults = TeamDefaults(
            settings.max_tokens,
            named,
            temperature=settings.temperature,
            without_thinking=without_thinking,
        )
        given = settings.temperature
        self._template = Team(
            method="single",
            models=models,
            temperature=DEFAULT_TEMPERATURE if given is None else given,
            follow_up=settings.follow_up,
            thinking=settings.thinking or UNSET,
            reply=settings.reply or UNSET,
            form=_form_of(settings),
            personas=settings.personas,
            prompts=settings.prompts,
        )
        check_wording(self._template)

    @property
    def base(self) -> Team:
        return self._defaults.applied_to(self._plain)

    @property
    def _plain(self) -> Team:
        """One agent with the job's settings, and without prompts that only a user's method has."""
        return replace(self._template, prompts=shared_prompts(self._template.prompts))

    def judge(self) -> Team:
        """The agent that judges, at temperature 0."""
        agent = replace(self._plain, models=(self._settings.judge,), temperature=0.0, reply=UNSET)
        agent = replace(agent, form=Form())
        return self._defaults.applied_to(agent)

    def teacher(self, form: Form) -> Team:
        """The agent that writes lessons and labels rows, directly where the answer is short."""
        short = reply_styles(form.kind)[0] == "direct" and self._settings.reply != "reasoned"
        agent = replace(self._plain, models=(self._settings.teacher,), temperature=0.0)
        agent = replace(agent, reply="direct" if short else agent.reply)
        return self._defaults.applied_to(agent).with_form(form)

    def team(self, spec: str | Spec) -> Team:
        if isinstance(spec, Spec):
            return build_team(spec, self._template, self._defaults)
        if is_team_file(spec):
            return read_team(Path(spec))
        return parse_spec(spec, self._template, self._defaults)

    def specs(self) -> Mapping[str, str | Spec]:
        named = self._settings.named_teams()
        taken = {*named, *named.values()}
        added = {spec.name: spec for spec in self._candidates if spec.name not in taken}
        return {**named, **added} or {DEFAULT_TEAM.name: DEFAULT_TEAM}

    def teams(self, form: Form) -> dict[str, Team]:
        """The job's teams by name, set to answer questions of this form."""
        teams, specs = dict[str, Team](), self.specs()
        for name, spec in specs.items():
            teams |= self.per_instruction(name, spec, form)
        if len(self._instructions) > 1 and len(teams) == len(specs):
            raise BadInput(
                "No team takes the instructions, since a team file keeps its own; remove that "
                "from the file, or add a --team such as single."
            )
        return teams

    def per_instruction(self, name: str, spec: str | Spec, form: Form) -> dict[str, Team]:
        """The team by its name, or a copy for each instruction if several are compared."""
        team = self.team(spec)
        has_its_own = isinstance(spec, str) and is_team_file(spec) and team.form.instruction
        if len(self._instructions) == 1 or has_its_own:
            return {name: team.with_form(form)}
        copies = {}
        for title, text in self._instructions.items():
            builder = TeamBuilder(replace(self._settings, instruction=text))
            instructed = replace(form, instruction=text)
            copies[f"{name} ({title})"] = builder.team(spec).with_form(instructed)
        return copies

    def form(self, specs: Mapping[str, str | Spec]) -> Form:
        """The form of the questions, as far as the settings and these teams' files say."""
        form = self._template.form
        for name, spec in specs.items():
            team = self.team(spec)
            if isinstance(spec, str) and is_team_file(spec):
                _check_agreement(form, team.form, spec)
                form = _filled(form, team.form)
                models = ", ".join(dict.fromkeys([*team.models, *team.all_models]))
                log.info("%s runs as its file says, on %s", name, models)
            if team.target:
                form = _filled(form, team.target.form)
        return form

    def reads_columns(self) -> bool:
        """Whether a team has a user's method. Refuses --method-columns if none has."""
        reads = any(has_own_method(self.team(spec)) for spec in self.specs().values())
        if self._settings.method_columns and not reads:
            raise BadInput(
                "--method-columns is for a method of your own, and no team has one; to put "
                "columns into the question, use --template."
            )
        return reads

    def independent_teams(self) -> dict[str, Team]:
        """The job's teams, each with its own form, for questions that come one at a time."""
        return {
            name: self.team(spec).with_form(self.form({name: spec}))
            for name, spec in self.specs().items()
        }


def _form_of(settings: Settings) -> Form:
    instruction = next(iter(settings.named_instructions().values()))
    form = Form(settings.kind, settings.labels, instruction, settings.template)
    form = replace(form, descriptions=settings.descriptions)
    if not (source := settings.schema):
        if KINDS.get(form.kind) is Record:
            raise BadInput("Records need their JSON Schema; name its file with --schema.")
        return form
    if form.labels or form.kind not in ("", Record.name):
        raise BadInput("With --schema the answers are records; leave out --kind and --labels.")
    if source.lstrip().startswith("{"):
        return replace(form, kind=Record.name, schema=_checked_schema(source))
    text = read_text(Path(source).expanduser())
    with located(source):
        return replace(form, kind=Record.name, schema=_checked_schema(text))


# A job builds its teams several times.
_checked_schema = lru_cache(maxsize=4)(checked_schema)


def _check_agreement(form: Form, wanted: Form, team_file: str) -> None:
    values = asdict(form)
    for name, value in asdict(wanted).items():
        if value and values[name] and value != values[name] and name not in _WORDING:
            raise BadInput(
                f"{team_file} has the {name} {brief(repr(value), 200)}, but this run has "
                f"{brief(repr(values[name]), 200)}; "
                "change one of them."
            )


def _filled(form: Form, fallback: Form) -> Form:
    pairs = zip(astuple(form), astuple(fallback), strict=True)
    return Form(*(own or other for own, other in pairs))


def with_question(
    team: Team, text: str, choices: Sequence[str] = (), columns: Sequence[str] = ()
) -> tuple[Team, Question]:
    """Build one question for a team, and give the team an answer kind for it if it has none."""
    form, question = single_question(team.form, text, choices)
    if has_own_method(team):
        question = with_readable_row(question, form, columns)
    if team.prompts.get("any_field") not in (None, PROMPTS["any_field"]):
        question = replace(question, field="")  # The team file says what its agents know about.
    return replace(team, form=form), question
