"""A stream's whole content, read or written in one script, so that workers may run meanwhile."""

from typing import Any

from msgspec import Struct

from oddwatch.errors import ConflictError
from oddwatch.store import keys
from oddwatch.store.connection import Redis, reaching_redis
from oddwatch.store.scripts import Script, run

_SNAPSHOT, _RESTORE = Script("snapshot"), Script("restore")


class Content(Struct, frozen=True):
    """A list's items, or a hash's fields and values in turn. Redis's own DUMP would tie a backup to its version."""

    is_list: bool
    items: list[bytes]


class Snapshot(Struct, frozen=True):
    """`own` is by field of `StreamKeys`. `ranks` are the stream's scores in its shard's sets of names."""

    name: str
    own: dict[str, Content]
    ranks: list[float | None]
    open_incidents: list[str]


def names(client: Redis) -> list[str]:
    with reaching_redis():
        found: list[Any] = [client.zrange(shard.names, 0, -1) for shard in keys.SHARDS]
    return sorted(name.decode() for shard in found for name in shard)


def take(client: Redis, name: str) -> Snapshot | None:
    """None if there is no such stream."""
    if not (reply := run(client, _SNAPSHOT(name))):
        return None
    own, ranks, open_incidents = reply
    return Snapshot(
        name,
        {
            key: Content(bool(is_list), items)
            for key, (is_list, items) in zip(keys.StreamKeys._fields, own, strict=True)
        },
        [None if rank is None else float(rank) for rank in ranks],
        [place.decode() for place in open_incidents],
    )


def put(client: Redis, snapshot: Snapshot) -> None:
    own = [
        {"place": keys.StreamKeys._fields.index(key) + 1, "is_list": held.is_list, "items": len(held.items)}
        for key, held in snapshot.own.items()
    ]
    items = (item for held in snapshot.own.values() for item in held.items)
    if not run(client, _RESTORE(snapshot.name, *items, own=own, ranks=snapshot.ranks, open=snapshot.open_incidents)):
        raise ConflictError(f"the stream {snapshot.name!r} was created during the restore; stop its sender first")
