"""Answers that are one of the user's own labels."""

from moot.answers.kind import Kind


class Label(Kind):
    """One of `options`, spelled as the user spelled it."""

    name = "label"

    @property
    def form(self) -> str:
        return "exactly one of these labels: " + ", ".join(self.options)

    def known(self, cell: str) -> str | None:
        if cell in self.options:
            return cell
        key = cell.strip().casefold()
        for sought in (key, key.removesuffix(".0")):
            for label in self.options:
                if label.strip().casefold() == sought:
                    return label
        return None if self.options else key or None

    def read(self, reply: str, *, cut_off: bool = False) -> str | None:
        return self.known(reply.rpartition("Final answer:")[2].strip(" .\n"))
