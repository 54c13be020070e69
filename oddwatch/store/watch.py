"""Act on the streams whose deadlines have passed: open no-data incidents, and delete what has expired."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from oddwatch.errors import NewerFormatError
from oddwatch.packing import unpack
from oddwatch.records import Status
from oddwatch.store import keys, places
from oddwatch.store.commands import CloseIncident
from oddwatch.store.connection import AsyncRedis, execute
from oddwatch.store.entries import pack_entry
from oddwatch.store.layout import Layout
from oddwatch.store.muting import is_muted
from oddwatch.store.rules import SUGGESTED
from oddwatch.store.scripts import Call, Script, run_all_async
from oddwatch.store.silence import Patience, Silence
from oddwatch.store.uptime import Moment

log = logging.getLogger(__name__)

KEPT_SILENCES = 100

_WATCH, _RETIRE, _DELETE = Script("watch"), Script("retire"), Script("delete")
_DUE_PER_SHARD = 32


class _Meta(NamedTuple):
    """Fields of a stream's hash as Redis gives them: bytes, or None."""

    layout: Any
    revision: Any
    status: Any
    version: Any
    heard: Any
    wait: Any
    retired: Any
    silence: Any
    silence_count: Any
    accepted: Any
    scored: Any


async def retire(client: AsyncRedis, names: Iterable[str]) -> int:
    """Returns how many of these streams exist."""
    entry = pack_entry(CloseIncident())
    return int(sum(await run_all_async(client, [_RETIRE(name, entry) for name in names])))


async def check_deadlines(client: AsyncRedis, moment: Moment, patience: Patience) -> bool:
    """Deal with some of the streams that are due. True if there may be more."""
    pipeline = client.pipeline(transaction=False)
    for shard in keys.SHARDS:
        pipeline.zrangebyscore(shard.deadlines, "-inf", moment.now, 0, _DUE_PER_SHARD)
    due = await execute(pipeline)
    names = [name.decode() for name in chain(*due)]
    for name in names:
        pipeline.hmget(keys.stream_keys(name).meta, _Meta._fields)
    held = [(name, _Meta(*fields)) for name, fields in zip(names, await execute(pipeline), strict=True) if fields[0]]

    await run_all_async(client, [_check(name, meta, moment, patience) for name, meta in held])
    expired = dict(_expiries(held, moment, patience))
    for name, deleted in zip(expired, await run_all_async(client, list(expired.values())), strict=True):
        if deleted:
            log.info("stream %r expired: it was idle, with no labels and no settings of its own", name)
    return any(len(found) == _DUE_PER_SHARD for found in due)


def _check(name: str, meta: _Meta, moment: Moment, patience: Patience) -> Call:
    def watch(next_check: float, *blobs: bytes, **action: object) -> Call:
        seen = {"heard": meta.heard.decode(), "retired": meta.retired == b"1", "revision": meta.revision.decode()}
        return _WATCH(name, *blobs, next=next_check, **seen, **action)

    wait, idle_check = float(meta.wait or 0), moment.now + patience.idle_check_seconds
    if not wait or (layout := _layout(meta)) is None:
        return watch(idle_check)
    muted = is_muted(layout.settings, moment.now)
    if meta.silence and muted:
        return watch(moment.now + wait, muted=True)
    if _idle_seconds(meta, moment) < wait:
        return watch(moment.now + wait - _idle_seconds(meta, moment))
    if int(meta.accepted) > int(meta.scored or 0):  # a full backlog refuses batches, which is no fault of the sender
        return watch(moment.now + wait)

    # A silence is looked at again soon if a mute may end or begin.
    next_check = moment.now + wait if muted or layout.settings.mutes else idle_check
    if meta.silence:
        return watch(next_check, muted=False)
    start, number = float(meta.heard), int(meta.silence_count or 0) + 1
    part, forgotten = f"{places.SILENCE}{number}", f"{places.SILENCE}{number - KEPT_SILENCES}"
    opened = {"number": number, "part": part, "place": places.place(start, name, part), "forgotten": forgotten}
    return watch(next_check, msgspec.json.encode(Silence(start, wait, muted)), open=opened)


def _expiries(held: list[tuple[str, _Meta]], moment: Moment, patience: Patience) -> Iterator[tuple[str, Call]]:
    """Whatever a person put into a stream keeps it. Tags and suggestions do not count, since senders set them."""
    for name, meta in held:
        if not patience.expiry_seconds or not meta.status:
            continue
        if _idle_seconds(meta, moment) < max(patience.expiry_seconds, float(meta.wait or 0)):
            continue
        layout = _layout(meta)
        if layout and layout.chosen.keys() <= {"tags", SUGGESTED} and not unpack(meta.status, Status).labels:
            idle = {"heard": meta.heard.decode(), "version": meta.version.decode()}
            yield name, _DELETE(name, idle=idle)


def _layout(meta: _Meta) -> Layout | None:
    """None for a stream that a later release wrote, which is left alone."""
    try:
        if meta.status:
            unpack(meta.status, Status)
        return unpack(meta.layout, Layout)
    except NewerFormatError:
        return None


def _idle_seconds(meta: _Meta, moment: Moment) -> float:
    return moment.now - max(float(meta.heard), moment.resumed)
