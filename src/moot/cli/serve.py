import re
from typing import Annotated, Any

from typer import Argument, Option

from moot.cli.flags import FORM_FLAGS, MODEL_FLAGS, settings_from, with_flags
from moot.common.errors import BadInput


@with_flags("out", *FORM_FLAGS, "seed", *MODEL_FLAGS, "personas")
def serve(
    teams: Annotated[
        list[str],
        Argument(metavar="TEAM...", help="Specs or team files; NAME=TEAM gives one a model name."),
    ],
    *,
    host: Annotated[str, Option(help="Any but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8642,
    api_key: Annotated[
        str, Option(envvar="MOOT_API_KEY", metavar="KEY", help="What callers must send.")
    ] = "",
    max_queue: Annotated[
        int, Option(min=0, metavar="N", help="Requests that may wait their turn.")
    ] = 256,
    max_body: Annotated[int, Option(min=1, metavar="BYTES", help="In one request.")] = 2 * 2**20,
    **flags: Any,
) -> None:
    """Offer teams as OpenAI-compatible models."""
    import moot.cli.console  # noqa: F401  (shows notices)
    from moot.serve import Door, Offer, serve_until_stopped

    door = Door(host, port, api_key, max_queue, max_body)
    named: dict[str, str] = {}
    for team in teams:
        pair = re.fullmatch(r"([\w.-]+)=(.+)", team)
        name, spec = pair.groups() if pair else (team, team)
        if named.setdefault(name, spec) != spec:
            raise BadInput(f"Two teams are named {name!r}.")
    serve_until_stopped(Offer(settings_from(flags, teams=named)), door)
