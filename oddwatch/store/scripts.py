"""The Lua scripts under lua/, and the way to call them."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec
from redis.exceptions import NoScriptError

from oddwatch.store import keys
from oddwatch.store.connection import AsyncRedis, Redis, reaching_redis
from oddwatch.store.trips import AsyncTrip, Trip, pipelined, pipelined_async

# For a pipeline. A cluster client refuses TIME there, since it has no key to route it by.
READ_CLOCK = ("EVAL", "local time = redis.call('TIME') return {time[1] + 0, time[2] + 0}", 1, keys.ROSTER)

_AT_ONCE = 256
_BUNDLED_BYTES = 1 << 16  # Lua copies all its arguments, so a larger call goes alone

_FRAME = """
local {shard_keys} = unpack(KEYS, 1, SHARD_KEYS)
local {stream_keys}
local function use_keys(...) {stream_keys} = ... end
local function own_keys() return {{{stream_keys}}} end
{prelude}
local function run()
{body}
end
{each}"""


def source(name: str) -> str:
    return (files("oddwatch.store") / "lua" / f"{name}.lua").read_text()


class Script:
    """A script on one stream. It sees keys by name, `constants` in capitals, and a call's `args` and `blobs`."""

    def __init__(self, name: str, **constants: float | str) -> None:
        shard, stream = keys.ShardKeys._fields, keys.StreamKeys._fields
        constants |= {"shard_keys": len(shard), "stream_keys": len(stream), "scorer_group": keys.SCORER_GROUP}
        self.source = "".join(f"local {key.upper()} = {value!r} " for key, value in constants.items()) + _FRAME.format(
            shard_keys=", ".join(shard),
            stream_keys=", ".join(stream),
            prelude=source("prelude"),
            body=source(name),
            each=source("each"),
        )
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()

    def __call__(self, name: str, *blobs: bytes, **fields: object) -> "Call":
        args = {field: value for field, value in fields.items() if value is not None}  # JSON null is truthy in Lua
        args["name"], args["blobs"] = name, len(blobs)
        return Call(self, name, (msgspec.json.encode(args), *blobs))


class Call(NamedTuple):
    script: Script
    stream: str
    values: tuple[bytes, ...]


class Bundle:
    """Calls of one script on one shard, as one command. Calls that are made together keep no order."""

    def __init__(self, script: Script, shard: int) -> None:
        self._script, self._keys, self._values = script, list(keys.SHARDS[shard]), list[bytes]()
        self._places: list[int] = []

    @classmethod
    def of(cls, calls: Iterable[Call]) -> list["Bundle"]:
        bundles: dict[object, Bundle] = {}
        for place, (script, stream, values) in enumerate(calls):
            shard = keys.shard_of(stream)
            shared = place if sum(map(len, values)) > _BUNDLED_BYTES else (script, shard)
            bundle = bundles.get(shared) or bundles.setdefault(shared, cls(script, shard))
            bundle._keys += keys.stream_keys(stream)
            bundle._values += values
            bundle._places.append(place)
        return list(bundles.values())

    @property
    def by_digest(self) -> tuple[Any, ...]:
        return "EVALSHA", self._script.sha, len(self._keys), *self._keys, *self._values

    @property
    def in_full(self) -> tuple[Any, ...]:
        """For a server that does not know the script yet."""
        return "EVAL", self._script.source, *self.by_digest[2:]

    def hand_out(self, reply: Any, replies: list[Any]) -> None:
        """Put each call's reply, or error, at the place that the call had."""
        for number, place in enumerate(self._places):
            replies[place] = reply if isinstance(reply, Exception) else reply[number]


def run_all(trip: Trip, calls: Sequence[Call], *after: tuple[Any, ...]) -> list[Any]:
    """Make independent calls in one round trip, so that Redis syncs its log once for all of them.

    The commands `after` ride along, and the reply to one of them may be its error.
    """
    bundles, replies = Bundle.of(calls), [None] * len(calls)
    results = trip([*(bundle.by_digest for bundle in bundles), *after])
    for bundle, result in zip(bundles, results, strict=False):
        unknown = isinstance(result, NoScriptError)
        bundle.hand_out(trip([bundle.in_full])[0] if unknown else result, replies)
    return [*map(checked, replies), *results[len(bundles) :]]


def run(client: Redis, call: Call) -> Any:
    return run_all(partial(pipelined, client), [call])[0]


async def try_all(trip: AsyncTrip, calls: Sequence[Call]) -> list[Any]:
    """Each call's reply or error, in one round trip."""
    bundles, replies = Bundle.of(calls), list[Any]([None] * len(calls))
    results = await trip([bundle.by_digest for bundle in bundles])
    for bundle, result in zip(bundles, results, strict=True):
        unknown = isinstance(result, NoScriptError)
        bundle.hand_out((await trip([bundle.in_full]))[0] if unknown else result, replies)
    return replies


async def run_all_async(client: AsyncRedis, calls: Sequence[Call]) -> list[Any]:
    """Make independent calls some at a time, so that Redis serves others in between."""
    replies: list[Any] = []
    for start in range(0, len(calls), _AT_ONCE):
        replies += map(checked, await try_all(partial(pipelined_async, client), calls[start : start + _AT_ONCE]))
    return replies


async def run_async(client: AsyncRedis, call: Call) -> Any:
    return (await run_all_async(client, [call]))[0]


def checked(reply: Any) -> Any:
    """A call's reply, unless that is an error, which is raised."""
    if isinstance(reply, Exception):
        with reaching_redis():
            raise reply
    return reply
