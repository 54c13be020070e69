"""Round trips to Redis, in which each command is answered by its reply or by its error.

A pipeline spends more on its pool, timers and packing than a point takes to score. So the busiest callers keep a line:
one connection, for one trip at a time. Only pipelines can follow a cluster's slots.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

import hiredis
from redis import exceptions

from oddwatch.store.connection import TIMEOUT_SECONDS, AsyncRedis, Redis, is_cluster, reaching_redis

Commands = Sequence[tuple[Any, ...]]
Trip = Callable[[Commands], list[Any]]
AsyncTrip = Callable[[Commands], Awaitable[list[Any]]]


def pipelined(client: Redis, commands: Commands) -> list[Any]:
    with reaching_redis():
        return list(_pipeline(client, commands).execute(raise_on_error=False))


async def pipelined_async(client: AsyncRedis, commands: Commands) -> list[Any]:
    with reaching_redis():
        return list(await _pipeline(client, commands).execute(raise_on_error=False))


def line(client: Redis) -> Trip:
    return partial(pipelined, client) if is_cluster(client) else _Line(client)


def async_line(client: AsyncRedis) -> AsyncTrip:
    return partial(pipelined_async, client) if is_cluster(client) else _AsyncLine(client)


class _Line:
    def __init__(self, client: Redis) -> None:
        self._client = client
        self._connection: Any = None

    def __call__(self, commands: Commands) -> list[Any]:
        with reaching_redis():
            pool = self._client.connection_pool
            connection = self._connection = self._connection or pool.get_connection()
            try:
                pool.ensure_connection(connection)  # Redis may have restarted since the last trip
                connection.send_packed_command(_packed(commands))
                return [self._reply(command[0]) for command in commands]
            except BaseException:
                connection.disconnect()  # or its unread replies would answer the next trip
                raise

    def _reply(self, name: str) -> Any:
        try:
            return self._client.parse_response(self._connection, name)
        except exceptions.ResponseError as error:
            return error


class _AsyncLine:
    def __init__(self, client: AsyncRedis) -> None:
        self._client = client
        self._connection: Any = None

    async def __call__(self, commands: Commands) -> list[Any]:
        with reaching_redis():
            pool = self._client.connection_pool
            connection = self._connection = self._connection or await pool.get_connection()
            connection.socket_timeout = None  # one timer serves the whole trip
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    await pool.ensure_connection(connection)
                    await connection.send_packed_command(_packed(commands))
                    return [await self._reply() for _ in commands]
            except BaseException as error:
                await connection.disconnect(nowait=True)
                if isinstance(error, TimeoutError):
                    raise exceptions.TimeoutError(f"no reply within {TIMEOUT_SECONDS} s") from error
                raise

    async def _reply(self) -> Any:
        try:
            return await self._connection.read_response()
        except exceptions.ResponseError as error:
            return error


def _packed(commands: Commands) -> list[bytes]:
    return [b"".join(map(hiredis.pack_command, commands))]


def _pipeline(client: Redis | AsyncRedis, commands: Commands) -> Any:
    pipeline = client.pipeline(transaction=False)
    for command in commands:
        pipeline.execute_command(*command)
    return pipeline
