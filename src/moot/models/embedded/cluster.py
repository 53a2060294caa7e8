"""The embedded engine as a pool of Ray actors, one on each node that has processors."""

import asyncio
import logging
import math
import os
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from moot.common.errors import MootError
from moot.models.embedded.joining import gist, joined
from moot.models.embedded.worker import Worker
from moot.models.model import Reply, Request

log = logging.getLogger("moot")


@dataclass(eq=False)
class _Member:
    host: str
    actor: Any
    slots: int = 0
    calls: int = 0


class Cluster:
    """Stands in for an Engine. Making one blocks until every node has the weights."""

    def __init__(self, source: str, address: str, sharing: int = 1) -> None:
        self._source, self._address, self._sharing = source, address, sharing
        self._members: list[_Member] = []
        self._homes: dict[tuple[str, int], _Member] = {}
        self._cleanup: ExitStack | None = None
        self._reopening = asyncio.Lock()
        self.slots = 0
        self._open()

    async def complete(self, request: Request) -> Reply:
        from ray.exceptions import RayError, RayTaskError

        async with self._reopening:
            if not self._cleanup:
                await asyncio.to_thread(self._open)
        # Not TryAgain: a call can move at once, and must outlast any number of lost workers.
        while self._members:
            member = self._home(request)
            try:
                return await _call(member, request)
            except RayTaskError:
                # A bug in the call, which would only strike the next worker too.
                raise
            except RayError:
                if member in self._members:
                    self._members.remove(member)
                    log.warning(
                        "Lost the Ray worker on %s; %d left", member.host, len(self._members)
                    )
        raise MootError(
            f"Every Ray worker at {self._address} is gone; start them again, then run again."
        )

    async def close(self) -> None:
        cleanup, self._cleanup = self._cleanup, None
        self._members, self._homes, self._reopening = [], {}, asyncio.Lock()
        if cleanup:
            await asyncio.to_thread(cleanup.close)

    def _home(self, request: Request) -> _Member:
        """A question starts on the least busy worker, and stays where its prefix is cached."""
        key = request.draw.question, request.draw.trial
        if self._homes.get(key) not in self._members:
            self._homes[key] = min(self._members, key=lambda member: member.calls / member.slots)
        return self._homes[key]

    def _open(self) -> None:
        with ExitStack() as cleanup:
            cleanup.enter_context(joined(self._address))
            self._members = _started(self._start_actors(cleanup))
            if not self._members:
                raise MootError(
                    f"The Ray cluster at {self._address} has no working node with processors; "
                    f"add one with ray start --address {self._address}."
                )
            self.slots = sum(member.slots for member in self._members)
            self._cleanup = cleanup.pop_all()

    def _start_actors(self, cleanup: ExitStack) -> dict[Any, _Member]:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        known = ray.nodes()  # type: ignore[no-untyped-call]
        nodes = [node for node in known if node["Alive"] and node["Resources"].get("CPU")]
        neighbours = Counter(node["NodeManagerAddress"] for node in nodes)
        log.info("Finding or downloading %s on %d Ray nodes", self._source, len(nodes))
        remote, context, starting = ray.remote(Worker), os.environ.get("MOOT_CONTEXT", ""), {}
        for node in nodes:
            host, cores = node["NodeManagerAddress"], math.ceil(node["Resources"]["CPU"])
            place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            # Reserving the cores would leave a job's second model waiting for them for ever.
            actor: Any = remote.options(num_cpus=0, scheduling_strategy=place).remote()
            cleanup.callback(ray.kill, actor)
            ref = actor.open.remote(self._source, self._sharing * neighbours[host], cores, context)
            starting[ref] = _Member(host, actor)
        return starting


def _started(starting: dict[Any, _Member]) -> list[_Member]:
    """Taken as they finish, so that one node's fault does not wait for another's download."""
    import ray

    members, pending = [], list(starting)
    while pending:
        (opening,), pending = ray.wait(pending)
        if _ready(starting[opening], opening):
            members.append(starting[opening])
    return members


def _ready(member: _Member, opening: Any) -> bool:
    import ray
    from ray.exceptions import RayError

    try:
        outcome = ray.get(opening)
    except RayError as error:
        cause = gist(error)
        if "ModuleNotFoundError" in str(error):
            raise MootError(
                f"The Ray worker on {member.host} cannot import moot ({cause}); "
                "install the same moot there, in the Python that runs Ray."
            ) from None
        log.warning("The Ray worker on %s did not start: %s", member.host, cause)
        return False
    if isinstance(outcome, MootError):
        raise type(outcome)(f"On the Ray worker {member.host}: {outcome}")
    member.slots = outcome
    return True


async def _call(member: _Member, request: Request) -> Reply:
    import ray

    ref = member.actor.complete.remote(request)
    member.calls += 1
    try:
        outcome: Reply | MootError = await ref
    except asyncio.CancelledError:
        ray.cancel(ref)
        raise
    finally:
        member.calls -= 1
    if isinstance(outcome, MootError):
        raise outcome
    return outcome
