"""Spreads calls over copies of one model at several addresses."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass

from moot.common.hashing import seed_from
from moot.models.model import (
    Model,
    ParameterRefused,
    Reply,
    Request,
    Throttled,
    TimedOut,
    TryAgain,
    Unreachable,
)

MAX_FAULTS_IN_A_ROW = 3
SECONDS_OF_REST = 5.0


@dataclass
class _Replica:
    number: int
    model: Model
    faults: int = 0
    retry_at: float = -math.inf
    being_probed: bool = False

    @property
    def is_down(self) -> bool:
        return self.faults >= MAX_FAULTS_IN_A_ROW


class Replicas:
    """Keeps each question on one replica, for its prefix cache, while that replica works.

    A call is one attempt on one replica; if it fails, its retry may go to another.
    """

    def __init__(self, models: Sequence[Model]) -> None:
        self._replicas = [_Replica(number, model) for number, model in enumerate(models)]

    async def complete(self, request: Request) -> Reply:
        clock = asyncio.get_running_loop().time
        replica = self._choose(request.draw.question, clock())
        # One call at a time finds out whether it is back, since each may hang until its deadline.
        is_probe = replica.is_down and not replica.being_probed
        replica.being_probed |= is_probe
        try:
            reply = await replica.model.complete(request)
        except (ParameterRefused, Throttled):
            raise
        except TryAgain as fault:
            unreachable = isinstance(fault, Unreachable)
            replica.faults += (
                MAX_FAULTS_IN_A_ROW if isinstance(fault, Unreachable | TimedOut) else 1
            )
            replica.retry_at = clock() + SECONDS_OF_REST
            if unreachable and not all(other.is_down for other in self._replicas):
                raise TryAgain(str(fault)) from None
            raise
        finally:
            if is_probe:
                replica.being_probed = False
        replica.faults = 0
        return reply

    def _choose(self, question: str, now: float) -> _Replica:
        usable = [
            replica
            for replica in self._replicas
            if not replica.is_down or (now >= replica.retry_at and not replica.being_probed)
        ]
        if not usable:
            return min(self._replicas, key=lambda replica: replica.retry_at)
        # Each question ranks the replicas its own way, so a failure moves only that one's.
        return max(usable, key=lambda replica: seed_from(question, replica.number))
