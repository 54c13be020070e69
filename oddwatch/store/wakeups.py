"""The scorers' consumer group: one wake-up stands for each stream whose inbox holds anything."""

from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, NamedTuple

from redis.exceptions import ResponseError

from oddwatch.store import keys
from oddwatch.store.connection import Redis, is_cluster, reaching_redis

RECLAIM_SECONDS = 2

_PER_SHARD = 8
# Wake-ups change hands by idle time alone, so all scorers share one name and Redis keeps no list of dead ones.
_CONSUMER = "scorer"


class Wakeup(NamedTuple):
    """`opening` is what begin.lua would have read then, if the inbox held just one small entry."""

    id: str
    stream: str
    opening: tuple[bytes, ...] = ()


class Wakeups:
    def __init__(self, client: Redis) -> None:
        self._client = client
        self._reclaim_cursors = dict.fromkeys(range(len(keys.SHARDS)), b"0-0")
        # A cluster refuses one read across shards, so there each shard's read waits in a thread.
        self._readers = ThreadPoolExecutor(len(keys.SHARDS)) if is_cluster(client) else None
        self._reading: dict[int, Future[list[Wakeup]]] = {}
        self._in_hand: list[Wakeup] = []

    def take(self, shards: Sequence[int], *, block_seconds: float) -> list[Wakeup]:
        """New wake-ups from `shards`, waiting for the first if there is none."""
        if in_hand := self.take_in_hand():
            return in_hand
        if self._readers is None:
            return self._read(shards, block_seconds)
        for shard in set(shards) - self._reading.keys():
            self._reading[shard] = self._readers.submit(self._read, [shard], block_seconds)
        done, _ = wait(self._reading.values(), block_seconds, FIRST_COMPLETED)
        reads = [self._reading.pop(shard) for shard, read in list(self._reading.items()) if read in done]
        return [wakeup for read in reads for wakeup in read.result()]

    def take_in_hand(self) -> list[Wakeup]:
        in_hand, self._in_hand = self._in_hand, []
        return in_hand

    def reads_ahead(self, shards: Sequence[int]) -> list[tuple[Any, ...]]:
        """Commands that spare the next `take` its round trip and sync, if their replies are given to `keep`."""
        return [_read_command(shards)] if shards and self._readers is None else []

    def keep(self, replies: Iterable[Any]) -> None:
        for reply in replies:
            if not isinstance(reply, Exception):  # `take` meets the same error, and deals with it
                self._in_hand += _found(reply)

    def reclaim(self, shards: Sequence[int]) -> list[Wakeup]:
        """Wake-ups that a scorer took and did not finish. If it was only paused, one of the two commits loses."""
        with reaching_redis():
            pipeline = self._client.pipeline(transaction=False)
            for shard in shards:
                pipeline.xautoclaim(
                    keys.SHARDS[shard].wakeups,
                    keys.SCORER_GROUP,
                    _CONSUMER,
                    min_idle_time=1000 * RECLAIM_SECONDS,
                    start_id=self._reclaim_cursors[shard],
                    count=_PER_SHARD,
                )
            replies = pipeline.execute(raise_on_error=False)
        found: list[Wakeup] = []
        for shard, reply in zip(shards, replies, strict=True):
            if not isinstance(reply, Exception):  # `take` meets the same error, and deals with it
                self._reclaim_cursors[shard] = reply[0]
                found += _wakeups(reply[1])
        return found

    def _read(self, shards: Sequence[int], block_seconds: float) -> list[Wakeup]:
        command = _read_command(shards, b"BLOCK", max(1, round(1000 * block_seconds)))
        with reaching_redis():
            try:
                return _found(self._client.execute_command(*command))
            except ResponseError as error:
                if not str(error).startswith("NOGROUP"):
                    raise
            for shard in shards:
                with suppress(ResponseError):  # another scorer was quicker
                    self._client.xgroup_create(keys.SHARDS[shard].wakeups, keys.SCORER_GROUP, id="0", mkstream=True)
        return []


def _read_command(shards: Sequence[int], *options: bytes | int) -> tuple[Any, ...]:
    streams = *(keys.SHARDS[shard].wakeups for shard in shards), *[b">"] * len(shards)
    return "XREADGROUP", b"GROUP", keys.SCORER_GROUP, _CONSUMER, b"COUNT", _PER_SHARD, *options, b"STREAMS", *streams


def _found(reply: Any) -> list[Wakeup]:
    return [wakeup for _, messages in reply for wakeup in _wakeups(messages)]


def _wakeups(messages: Iterable[tuple[bytes, dict[bytes, bytes]]]) -> list[Wakeup]:
    return [
        Wakeup(id_.decode(), fields.pop(b"stream").decode(), tuple(fields.values()))
        for id_, fields in messages
        if fields
    ]
