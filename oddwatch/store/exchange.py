"""Commands sent in one round trip, each answered by its raw reply or its error."""

from collections.abc import Sequence
from typing import Any

from oddwatch.store.connection import AsyncRedis, Redis, reaching_redis

Command = tuple[Any, ...]


def exchange(client: Redis, commands: Sequence[Command]) -> list[Any]:
    with reaching_redis():
        pipeline = client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return pipeline.execute(raise_on_error=False)


async def exchange_async(client: AsyncRedis, commands: Sequence[Command]) -> list[Any]:
    with reaching_redis():
        pipeline = client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return await pipeline.execute(raise_on_error=False)
