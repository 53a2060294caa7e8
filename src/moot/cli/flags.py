"""The flags that commands share, declared once. Each is named after the setting that it gives."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Option

from moot.common.errors import BadInput

if TYPE_CHECKING:
    from moot.study.settings import Settings

Command = TypeVar("Command", bound=Callable[..., None])

DryRun = Annotated[bool, Option("--dry-run", help="Print the estimate; call nothing.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON on standard output.")]


def _flag(kind: Any, name: str, metavar: str | None, text: str) -> Any:
    return Annotated[kind | None, Option(name, metavar=metavar, help=text, show_default=False)]


_FLAGS = {
    "teams": _flag(
        list[str],
        "--team",
        "SPEC",
        "A team such as single, vote:agents=5 or society:traits=ooe,rounds=DR, or a team file.",
    ),
    "preset": _flag(str, "--preset", "NAME", "A named experiment, such as machinesom."),
    "models": _flag(
        list[str],
        "--model",
        "PROVIDER/NAME",
        "Repeated: seats take the models in turn. Default: MOOT_MODEL, else the embedded model.",
    ),
    "base_urls": _flag(
        list[str],
        "--base-url",
        "URL",
        "An OpenAI-compatible server, for --model openai/NAME. Repeated: replicas.",
    ),
    "out": _flag(str, "--out", "DIR", "The run's folder; the same command resumes there."),
    "kind": _flag(
        str, "--kind", "KIND", "choice, number, math, square, label or text; inferred when absent."
    ),
    "instruction": _flag(str, "--instruction", "TEXT", "What to do with each row."),
    "labels": _flag(str, "--labels", "A,B,C", "The allowed labels (default: the known answers)."),
    "template": _flag(
        str, "--template", "TEXT", 'Build the question from columns: "{title}: {body}".'
    ),
    "judge": _flag(str, "--judge", "PROVIDER/NAME", "A model to judge text answers."),
    "question_column": _flag(str, "--question-column", "NAME", "The column with the questions."),
    "answer_column": _flag(str, "--answer-column", "NAME", "The column with the known answers."),
    "id_column": _flag(str, "--id-column", "NAME", "The column with the ids."),
    "choices_columns": _flag(str, "--choices-columns", "A,B,C", "The columns with the options."),
    "sheet": _flag(str, "--sheet", "NAME", "The workbook's sheet."),
    "index_base": _flag(int, "--index-base", "0|1", "The number that means the first option."),
    "header": _flag(bool, "--header/--no-header", None, "Whether a row names the columns."),
    "decimal": _flag(str, "--decimal", ".|,", "The decimal mark, where a file leaves it open."),
    "margin": _flag(
        float, "--margin", "POINTS", "The loss accepted for a cheaper team (default 3)."
    ),
    "by": _flag(str, "--by", "COLUMN,…", "Break accuracy down by these columns."),
    "test": _flag(str, "--test", "DATA", "The test questions (default: held out of DATA)."),
    "target": _flag(float, "--target", "PERCENT", "Seek the cheapest team that is this accurate."),
    "max_tokens_per_question": _flag(
        int, "--max-tokens-per-question", "N", "Seek the best team that uses no more."
    ),
    "max_cost_per_question": _flag(
        float, "--max-cost-per-question", "USD", "Seek the best team that costs no more."
    ),
    "validation": _flag(
        int, "--validation", "N", "Rows that choose the stage (default: a quarter, at most 50)."
    ),
    "stages": _flag(int, "--stages", "N", "The most stages (default 8)."),
    "stage_size": _flag(int, "--stage-size", "N", "Examples in a stage (default 3)."),
    "patience": _flag(int, "--patience", "N", "Stop after N stages with no gain (default 3)."),
    "goal": _flag(
        str, "--goal", "TEXT", 'With no known answers, what a judge wants: "short and polite".'
    ),
    "limit": _flag(int, "--limit", "N", "Only the first N questions of one seeded order."),
    "trials": _flag(int, "--trials", "N", "Repeats of every question (default 1)."),
    "seed": _flag(int, "--seed", "N", "The seed of every draw (default 0)."),
    "temperature": _flag(float, "--temperature", "X", "Per reply (default 0.7)."),
    "max_tokens": _flag(int, "--max-tokens", "N", "Per reply (default 1024; 16384 if reasoning)."),
    "concurrency": _flag(int, "--concurrency", "N", "The most calls in flight (default 16)."),
    "rpm": _flag(int, "--rpm", "N", "The most requests in a minute."),
    "tpm": _flag(int, "--tpm", "N", "The most tokens in a minute."),
    "ray": _flag(str, "--ray", "ADDRESS", "Run the embedded model on this Ray cluster."),
    "max_cost": _flag(float, "--max-cost", "USD", "Never spend more, restarts included."),
    "budget_tokens": _flag(int, "--budget-tokens", "N", "Never use more, restarts included."),
    "prices": _flag(
        list[str], "--price", "[MODEL=]IN,OUT", "Dollars for a million tokens, in and out."
    ),
    "plugins": _flag(
        list[Path], "--plugin", "FILE.py", "Run this file, to add methods, kinds or providers."
    ),
    "personas": _flag(
        list[str], "--persona", "LETTER=TEXT", "Your own trait, for use in a society's traits."
    ),
    "follow_up": _flag(
        bool,
        "--follow-up/--no-follow-up",
        None,
        "Ask for the bare answer when none can be read from a reply (default: do).",
    ),
    "baselines": _flag(
        bool, "--baselines/--no-baselines", None, "Run the baselines too (default: do)."
    ),
}

MODEL_FLAGS = (
    *("models", "base_urls", "temperature", "max_tokens", "follow_up"),
    *("max_cost", "budget_tokens", "prices", "concurrency", "rpm", "tpm", "ray", "plugins"),
)
FORM_FLAGS = ("kind", "instruction", "labels")
DATA_FLAGS = (
    *(*FORM_FLAGS, "template", "question_column", "answer_column", "id_column"),
    *("choices_columns", "sheet", "index_base", "header", "decimal"),
)


def with_flags(*names: str) -> Callable[[Command], Command]:
    """Give a command these flags, which arrive in its `**flags`, as None where not given."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        arguments = [p for p in own if p.kind is not p.KEYWORD_ONLY]
        shared = [
            inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_FLAGS[n])
            for n in names
        ]
        parameters = [*arguments, *shared, *own[len(arguments) :]]
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate


def settings_from(flags: dict[str, Any], **arguments: Any) -> "Settings":
    from moot.study.plugins import load_plugin
    from moot.study.settings import gather_settings

    for path in flags.pop("plugins", None) or ():
        load_plugin(path)
    personas = {}
    for pair in flags.get("personas") or ():
        letter, equals, text = pair.partition("=")
        if not equals:
            raise BadInput('--persona takes LETTER=TEXT, such as s="You doubt every claim."')
        personas[letter.strip()] = text
    prices = (price.rpartition("=") for price in flags.get("prices") or ())
    tables = {"personas": personas, "prices": {model or "*": p for model, _, p in prices}}
    return gather_settings(flags | arguments | tables)
