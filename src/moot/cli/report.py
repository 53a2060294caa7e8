from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from moot.cli.flags import Json, with_flags


@with_flags("margin", "by")
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The run's folder.")],
    *,
    tables: Annotated[
        Literal["md", "tex"] | None,
        Option(help="Also write each table into DIR/tables, as Markdown or LaTeX."),
    ] = None,
    figures: Annotated[
        bool, Option("--figures", help="Also write each figure into DIR/figures, as SVG.")
    ] = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Print a run's tables, and write DIR/report.html. Calls no model."""
    from moot.cli.console import notice, out, print_json
    from moot.report.formats.terminal import sections_view
    from moot.report.publishing import FIGURES_FOLDER, PAGE_FILE, TABLES_FOLDER, publish_report
    from moot.study.folder import reading
    from moot.study.settings import gather_settings
    from moot.study.summarising import summary_of

    settings = gather_settings(flags)
    with reading(folder) as run:
        summary = summary_of(run, None if flags["margin"] is None else settings.margin, settings.by)
        sections = publish_report(run, summary, tables=tables, figures=figures)
    if json:
        print_json(summary)
    else:
        out.print(sections_view(sections, out.width), "")
    written = {PAGE_FILE: True, TABLES_FOLDER: tables, FIGURES_FOLDER: figures}
    notice(f"Wrote {', '.join(str(folder / name) for name, wanted in written.items() if wanted)}")
