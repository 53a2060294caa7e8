"""Agents with traits that debate or reflect (Zhang et al., arXiv 2310.02124)."""

from collections.abc import Sequence
from typing import Literal

from moot.common.errors import BadInput
from moot.teams.agent import Agent, Said
from moot.teams.registry import method
from moot.teams.task import Task, Ties
from moot.teams.topology import heard_by
from moot.teams.transcript import Decision, Turn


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
    heard = heard_by(topology, len(traits))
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


async def _speak(task: Task, agent: Agent, debaters: Sequence[Turn], heard: set[int]) -> Said:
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
    if set(rounds) - set("DRM"):
        raise BadInput(
            f"rounds={rounds} should be one letter per round: D (debate), R (reflect) or M (mixed)."
        )
    if len(traits) == 1 and set(rounds) - {"R"}:
        raise BadInput("One agent has nobody to debate with; add a trait or use only R rounds.")
