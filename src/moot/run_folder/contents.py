"""What a job declares of its folder, so that no reader has to know the job by name."""

from msgspec import Struct


class Contents(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """By default, a folder holds the user's teams, each with its answer to every question."""

    result: str = ""
    """If the job makes its own team, the `DOCUMENT.FIELD` that it stores once it has that team."""
    sheet: bool = False
    """The questions are the user's rows to fill in. Its corrections outlive any settings."""
    requests: bool = False
    """The questions came one at a time, so the folder is a log and not a comparison."""
    conditions: bool = False
    """The teams are the conditions of an experiment, and there is no choosing among them."""
