"""Who hears whom in a society's debates."""

import re

from moot.common.errors import BadInput

_ENTRY = re.compile(r"([0-9]{1,6}):([0-9]{1,6}(?:\+[0-9]{1,6})*)")


def heard_by(topology: str | None, size: int) -> list[set[int]]:
    """For each seat, the other seats that it hears."""
    everyone = set(range(size))
    if topology is None:
        heard = [everyone] * size
    elif topology == "ring":
        heard = [{(seat - 1) % size, (seat + 1) % size} for seat in range(size)]
    elif topology == "star":
        heard = [everyone] + [{0}] * (size - 1)
    else:
        heard = _from_map(topology, size)
    return [seats - {seat} for seat, seats in enumerate(heard)]


def _from_map(topology: str, size: int) -> list[set[int]]:
    """Agents are numbered from 1, as transcripts show them."""
    heard: list[set[int]] = [set() for _ in range(size)]
    for entry in topology.replace(" ", "").split("/"):
        if not (match := _ENTRY.fullmatch(entry)):
            raise BadInput(
                f"topology={topology} should be ring, star or a map such as 1:2+3/2:1, in which "
                "agent 1 hears 2 and 3, and agent 2 hears 1."
            )
        listener, speakers = int(match[1]), {int(number) for number in match[2].split("+")}
        if not all(1 <= number <= size for number in (listener, *speakers)):
            raise BadInput(f"{entry} in the topology should name only agents 1 to {size}.")
        if listener in speakers:
            raise BadInput(f"{entry} in the topology has an agent hear itself; name its peers.")
        heard[listener - 1] |= {number - 1 for number in speakers}
    return heard
