"""Writes docs/commands.md from the real commands. A test fails when the two differ."""

from pathlib import Path

import typer

from moot.cli import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"


def reference():
    commands = typer.main.get_command(app).commands
    flags = {}
    lines = ["# Commands", "", "Generated from the commands; `moot COMMAND --help` says the same."]
    lines += ["", "| Command | Job |", "|---|---|"]
    for name, command in commands.items():
        arguments = [p.metavar for p in command.params if p.param_type_name == "argument"]
        lines.append(f"| `{' '.join(['moot', name, *arguments])}` | {command.help} |")
        for option in command.params:
            if option.param_type_name == "option":
                flags.setdefault((_spelled(option), _meaning(option)), []).append(name)
    lines += ["", "| Flag | Meaning | Commands |", "|---|---|---|"]
    for (flag, meaning), names in sorted(flags.items()):
        cells = (f"`{flag}`", meaning, ", ".join(names))
        lines.append(f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in cells)} |")
    return "\n".join(lines) + "\n"


def _spelled(option):
    value = option.metavar or option.name.split("_")[-1].upper()
    names = " / ".join([*option.opts, *option.secondary_opts])
    return names if option.is_flag else f"{names} {value}"


def _meaning(option):
    default = f" Default: {option.default}." if option.default else ""
    return f"{option.help}{default}{f' Or set {option.envvar}.' if option.envvar else ''}"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
