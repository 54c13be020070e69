"""Connections to Redis, and its errors in our terms."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias, cast

import redis
import redis.asyncio
from redis import exceptions
from redis.asyncio.retry import Retry as AsyncRetry
from redis.backoff import NoBackoff
from redis.retry import Retry

from oddwatch.errors import ConflictError, UnavailableError

Redis: TypeAlias = redis.Redis
AsyncRedis: TypeAlias = redis.asyncio.Redis

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10

_OPTIONS: dict[str, Any] = {"protocol": 2, "socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": 2}
_CLUSTER = "+cluster://"
_PASSING_REFUSALS = ("BUSY ", "MISCONF ", "NOREPLICAS ", "UNBLOCKED ")
_OUTAGES = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.TryAgainError,
)


def connect(url: str) -> Redis:
    """A client that never retries: a write whose reply was lost may have been applied."""
    if _CLUSTER not in url:
        return redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **_OPTIONS)
    with reaching_redis():  # it asks for the nodes at once
        return cast(Redis, redis.RedisCluster.from_url(_plain(url), retry=Retry(NoBackoff(), 0), **_OPTIONS))


def connect_async(url: str) -> AsyncRedis:
    """Like `connect`; when every connection is busy, a call waits briefly and then fails."""
    options = _OPTIONS | {"retry": AsyncRetry(NoBackoff(), 0)}
    if _CLUSTER in url:
        return cast(AsyncRedis, redis.asyncio.RedisCluster.from_url(_plain(url), max_connections=1024, **options))
    pool = redis.asyncio.BlockingConnectionPool.from_url(url, max_connections=64, timeout=2, **options)
    return redis.asyncio.Redis.from_pool(pool)


def is_cluster(client: Redis | AsyncRedis) -> bool:
    return isinstance(client, redis.RedisCluster | redis.asyncio.RedisCluster)


def _plain(url: str) -> str:
    return url.replace(_CLUSTER, "://", 1)


@contextmanager
def reaching_redis() -> Iterator[None]:
    """Turn the failures that may pass into `UnavailableError`."""
    try:
        yield
    except _OUTAGES as error:
        raise UnavailableError(f"Redis does not serve calls: {error}") from error
    except exceptions.OutOfMemoryError as error:
        raise UnavailableError("Redis is out of memory; raise its maxmemory or delete streams") from error
    except exceptions.NoPermissionError as error:
        raise UnavailableError(f"the Redis user lacks a permission: {error}") from error
    except exceptions.ResponseError as error:
        if str(error).startswith(_PASSING_REFUSALS):
            raise UnavailableError(f"Redis refused the call: {error}") from error
        raise


async def execute(pipeline: redis.asyncio.client.Pipeline) -> list[Any]:
    with reaching_redis():
        return await pipeline.execute()


async def read_field(client: AsyncRedis, key: bytes, field: str) -> bytes | None:
    with reaching_redis():
        return cast(bytes | None, await client.hget(key, field))


def answers(client: Redis) -> bool:
    """Whether the server is up and has loaded its data."""
    with suppress(UnavailableError), reaching_redis():
        return bool(client.ping())
    return False


def check_server(client: Redis) -> None:
    """Refuse a server that may evict keys, and warn of one that may lose acknowledged writes."""
    if isinstance(client, redis.RedisCluster):
        for node in client.get_primaries():
            _check_node(client.get_redis_connection(node), in_cluster=True)
    else:
        _check_node(client, in_cluster=False)


def _check_node(client: Redis, *, in_cluster: bool) -> None:
    with reaching_redis():
        info = client.info()
        if info.get("cluster_enabled") and not in_cluster:
            raise ConflictError(
                "Redis is a node of a cluster; start its URL with redis+cluster:// or rediss+cluster://"
            )
        if info["maxmemory_policy"] != "noeviction":
            raise ConflictError(
                f"Redis has maxmemory-policy {info['maxmemory_policy']}, so it may discard streams; set noeviction"
            )
        if not info["aof_enabled"]:
            log.warning("Redis does not persist each write, so its restart loses data; set appendonly yes")
            return
        with suppress(exceptions.ResponseError):  # hosted servers hide their configuration
            if client.config_get("appendfsync").get("appendfsync") != "always":
                log.warning("Redis may lose its latest writes in a crash; set appendfsync always to prevent that")
