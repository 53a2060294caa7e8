"""Agents with traits that debate or reflect (Zhang et al., arXiv 2310.02124)."""

import re
from collections.abc import Sequence
from random import Random
from typing import Literal

from moot.common.errors import BadInput
from moot.teams.agent import Agent, TurnResult
from moot.teams.registry import method
from moot.teams.task import Task
from moot.teams.team import MAX_AGENTS, MAX_ROUNDS
from moot.teams.transcript import Decision, Turn
from moot.teams.voting import Ties

_RANDOM = re.compile(r"random(?::([0-9]{1,6}))?")
_TOPOLOGY_ENTRY = re.compile(r"([0-9]{1,6}):([0-9]{1,6}(?:\+[0-9]{1,6})*)")


@method
async def society(
    task: Task,
    *,
    traits: str = "ooe",
    rounds: str = "DD",
    stop: Literal["never", "consensus"] = "never",
    ties: Ties = "draw",
    topology: str | None = None,
) -> Decision:
    """One agent per trait; after the opening answers, one round per letter of `rounds`."""
    rounds = rounds.upper()
    _check(traits, rounds)
    heard = _heard_by(topology, len(traits), task)
    agents = [_member(task, seat, trait) for seat, trait in enumerate(traits.lower())]
    turns, agents = await task.round(agent.ask(task.prompt("opening")) for agent in agents)
    for number, pattern in enumerate(rounds, 1):
        if stop == "consensus" and await task.unanimous(turns):
            break
        debaters = [] if pattern == "R" else list(turns)
        if pattern == "M":
            debaters.pop(task.rng("reflector", number).randrange(len(debaters)))
        turns, agents = await task.round(
            _speak(task, agent, debaters, heard[agent.seat]) for agent in agents
        )
    return await task.vote(turns, ties)


async def _speak(task: Task, agent: Agent, debaters: Sequence[Turn], heard: set[int]) -> TurnResult:
    peers = [turn for turn in debaters if turn.seat in heard]
    if not peers or all(turn.seat != agent.seat for turn in debaters):
        return await agent.ask(task.prompt("reflect"), "reflect")
    return await agent.ask(task.prompt("debate", peers=task.quote(peers, agent)), "debate", peers)


def _member(task: Task, seat: int, trait: str) -> Agent:
    known = {
        "o": ("overconfident", task.prompt("overconfident")),
        "e": ("easy-going", task.prompt("easy_going")),
        "n": ("neutral", ""),
        **{letter: (f"persona {letter}", text) for letter, text in task.team.personas.items()},
    }
    if trait not in known:
        raise BadInput(
            f"The trait {trait!r} is not o (overconfident), e (easy-going), n (neutral) "
            "or the letter of a persona that you have defined."
        )
    return task.agent(seat, *known[trait])


def _check(traits: str, rounds: str) -> None:
    if not traits:
        raise BadInput("A society needs one trait letter per agent, such as traits=ooe.")
    if len(traits) > MAX_AGENTS or len(rounds) > MAX_ROUNDS:
        raise BadInput(f"A society has at most {MAX_AGENTS:,} agents and {MAX_ROUNDS} rounds.")
    if set(rounds) - set("DRM"):
        raise BadInput(
            f"rounds={rounds} should be one letter per round: D (debate), R (reflect) or M (mixed)."
        )
    if len(traits) == 1 and set(rounds) - {"R"}:
        raise BadInput("One agent has nobody to debate with; add a trait or use only R rounds.")


def _heard_by(topology: str | None, size: int, task: Task) -> list[set[int]]:
    """For each seat, the other seats that it hears."""
    everyone = set(range(size))
    if topology is None:
        heard = [everyone] * size
    elif topology == "ring":
        heard = [{(seat - 1) % size, (seat + 1) % size} for seat in range(size)]
    elif topology == "star":
        heard = [everyone] + [{0}] * (size - 1)
    elif match := _RANDOM.fullmatch(topology):
        heard = _drawn(size, int(match[1] or size // 2), task.rng("topology"))
    else:
        heard = _from_map(topology, size)
    return [seats - {seat} for seat, seats in enumerate(heard)]


def _drawn(size: int, peers: int, rng: Random) -> list[set[int]]:
    if not 1 <= peers < size:
        raise BadInput(
            f"In a random topology each agent hears at least one peer, and at most the {size - 1} "
            "that it has; change the number after random: or add traits."
        )
    offsets = (rng.sample(range(1, size), peers) for _ in range(size))
    return [{(seat + offset) % size for offset in its} for seat, its in enumerate(offsets)]


def _from_map(topology: str, size: int) -> list[set[int]]:
    """Read a map such as 1:2+3/2:1, which numbers agents from 1 as transcripts do."""
    heard: list[set[int]] = [set() for _ in range(size)]
    for entry in topology.replace(" ", "").split("/"):
        if not (match := _TOPOLOGY_ENTRY.fullmatch(entry)):
            raise BadInput(
                f"topology={topology} should be ring, star, random, random:2 or a map such as "
                "1:2+3/2:1, in which agent 1 hears 2 and 3, and agent 2 hears 1."
            )
        listener, speakers = int(match[1]), {int(number) for number in match[2].split("+")}
        if not all(1 <= number <= size for number in (listener, *speakers)):
            raise BadInput(f"{entry} in the topology should name only agents 1 to {size}.")
        if listener in speakers:
            raise BadInput(f"{entry} in the topology has an agent hear itself; name its peers.")
        heard[listener - 1] |= {number - 1 for number in speakers}
    return heard
