"""Answers of the text kind."""

from moot.answers.kind import Kind


class Text(Kind):
    """What follows the last "Final answer:"."""

    name = "text"
    open_ended = True

    @property
    def form(self) -> str:
        return "the answer itself"

    def known(self, cell: str) -> str | None:
        return cell.strip() or None

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        return self.known(reply.rpartition("Final answer:")[2])
