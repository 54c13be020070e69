"""Calls that concurrent requests make, carried to Redis together."""

import asyncio
from collections import deque
from typing import Any

from oddwatch.store import keys
from oddwatch.store.connection import AsyncRedis, is_cluster
from oddwatch.store.scripts import Call, checked, try_all
from oddwatch.store.trips import async_line

_Waiting = tuple[Call, asyncio.Future[Any]]

_MOST_CALLS = 256  # in one trip, so that Redis serves the workers in between


class Courier:
    """Makes one round trip at a time, with all that gathered during the last. Redis syncs its log once for each."""

    def __init__(self, client: AsyncRedis) -> None:
        self._line = async_line(client)
        self._waiting: deque[_Waiting] = deque()
        self._trips: asyncio.Task[None] | None = None

    async def run(self, call: Call) -> Any:
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append((call, reply))
        if self._trips is None:
            self._trips = asyncio.create_task(self._travel())
        return checked(await reply)

    async def _travel(self) -> None:
        try:
            while self._waiting:
                await self._trip([self._waiting.popleft() for _ in range(min(len(self._waiting), _MOST_CALLS))])
        finally:
            self._trips = None

    async def _trip(self, load: list[_Waiting]) -> None:
        try:
            results = await try_all(self._line, [call for call, _ in load])
        except Exception as error:  # noqa: BLE001  each caller gets it, the queued ones too rather than a second wait
            load += self._waiting
            self._waiting.clear()
            results = [error] * len(load)
        for (_, reply), result in zip(load, results, strict=True):
            if not reply.done():  # its caller may have given up
                reply.set_result(result)


def couriers(client: AsyncRedis) -> list[Courier]:
    """One for each shard. On a cluster they are distinct, or a node that is down would fail what the others stored."""
    shared = Courier(client)
    return [Courier(client) if is_cluster(client) else shared for _ in keys.SHARDS]
