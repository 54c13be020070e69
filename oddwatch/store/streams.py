"""The API's side of a stream's inbox: append a command, then wait for its outcome."""

import asyncio
import hashlib
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

from cachetools import LRUCache
from msgspec import structs

from oddwatch.batch import Batch
from oddwatch.errors import (
    BacklogFullError,
    ConflictError,
    InvalidInputError,
    NotFoundError,
    OddwatchError,
    UnavailableError,
)
from oddwatch.packing import pack, unpack
from oddwatch.store import keys, tags
from oddwatch.store.commands import Command, Configure, Imported, Ingest, LabelPoints, Scored, StoredBatch
from oddwatch.store.connection import AsyncRedis, execute, reaching_redis, read_field
from oddwatch.store.courier import Courier, couriers
from oddwatch.store.entries import Address, Entry, pack_entry, result_of
from oddwatch.store.layout import Layout, no_such_stream
from oddwatch.store.replies import Replies
from oddwatch.store.room import Room
from oddwatch.store.rulebook import Rulebook
from oddwatch.store.rules import Rules
from oddwatch.store.scripts import Script
from oddwatch.store.silence import Patience, arrival
from oddwatch.store.turns import KEPT_RESULTS

R = TypeVar("R")

MAX_WAITING_CALLS = 256
KEPT_RECEIPTS = 1000  # besides those of batches that may still be waiting

_LAYOUT, _DELETE = Script("layout"), Script("delete")
_REREAD_SECONDS = 0.25
_AT_ONCE = 256  # streams of one request, so that other requests get their turn
_KEY_REUSED = "Idempotency-Key: already used for a batch with other values; use one per batch"


@dataclass(frozen=True)
class Limits:
    max_streams: int
    max_backlog_batches: int
    max_backlog_bytes: int
    call_timeout_seconds: float
    patience: Patience


class BatchState(NamedTuple):
    """A stored batch. `scored` is None while it waits."""

    id: str
    scored: Scored | None


class Parcel(NamedTuple):
    """A batch for one stream.

    Attributes
    ----------
    read
        Builds the batch for a layout, and is called again if that layout turns out to be out of date.
    settings
        The stream's own settings, as JSON, if this batch creates it.
    once_per_time
        Whether a row is left out if the stream already holds any of its features at that time.
    """

    name: str
    read: Callable[[Layout], Batch]
    settings: Mapping[str, Any] = {}
    once_per_time: bool = False


class _StaleLayoutError(Exception):
    """The stream changed since its layout was read; nothing was stored."""


class Streams:
    """Everything that goes through an inbox. A method that returns has stored its entry durably."""

    def __init__(self, client: AsyncRedis, replies: Replies, rulebook: Rulebook, limits: Limits) -> None:
        self._client, self._replies, self._rulebook, self._limits = client, replies, rulebook, limits
        self._couriers, self._room = couriers(client), Room(client, limits.max_streams)
        self._append_script = Script(
            "append",
            max_batches=limits.max_backlog_batches,
            max_bytes=limits.max_backlog_bytes,
            max_calls=MAX_WAITING_CALLS,
            kept_receipts=KEPT_RECEIPTS + limits.max_backlog_batches,
            **limits.patience.constants,
        )
        # A guess that saves a round trip for each batch; the append checks it.
        self._layouts: LRUCache[str, Layout] = LRUCache(1_000_000, lambda layout: 20 + len(layout.features or ()))

    async def configure(self, name: str, changes: Mapping[str, Any], *, create: bool = True) -> None:
        """Change some of a stream's own settings, where None unsets one, and bring it up to date with the rules."""
        while (layout := await self._read_layout(name)).revision or create:
            rules = await self._rulebook.read()
            changed = layout.with_settings(name, changes, rules)
            if layout.revision and changed.sets_the_same(layout):
                return
            try:
                await self._append(name, pack_entry(Configure(changed.in_force)), layout, changed)
            except _StaleLayoutError:
                continue
            await self._follow_if_changed([name], rules)
            return

    async def delete(self, name: str) -> None:
        if not await self._courier(name).run(_DELETE(name)):
            raise no_such_stream(name)
        self._room.release()

    async def submit(
        self,
        name: str,
        read: Callable[[Layout], Batch],
        *,
        sender: str,
        idempotency_key: str | None,
        wait_seconds: float,
    ) -> BatchState:
        """Store a batch, creating the stream if need be, and wait for its verdicts.

        `read` is as in a `Parcel`. Streams with the same `sender` that fall silent together share an incident.
        """
        with self._replies.expect() as (address, reply):
            batch_id, is_new = await self._store(
                Parcel(name, read), idempotency_key, address if wait_seconds else None, sender
            )
            state = BatchState(batch_id, None) if is_new else await self.batch(name, batch_id)
            deadline = time.monotonic() + wait_seconds
            while not state.scored and (left := deadline - time.monotonic()) > 0:
                if not reply.done():
                    await asyncio.wait([reply], timeout=min(left, _REREAD_SECONDS))
                if reply.done():
                    return BatchState(batch_id, result_of(reply.result(), Scored))
                try:
                    state = await self.batch(name, batch_id)
                except UnavailableError:
                    break  # the batch is stored, and a refusal would invite the sender to store it again
            return state

    async def submit_many(
        self, parcels: Sequence[Parcel], *, sender: str, idempotency_key: str | None = None
    ) -> list[str | OddwatchError]:
        """Store batches of distinct streams, and wait for no verdicts. Gives each one's id or refusal."""

        async def store(parcel: Parcel) -> str | OddwatchError:
            try:
                return (await self._store(parcel, idempotency_key, None, sender, rules))[0]
            except OddwatchError as error:
                return error

        rules, results = await self._rulebook.read(), []
        for start in range(0, len(parcels), _AT_ONCE):
            results += await asyncio.gather(*map(store, parcels[start : start + _AT_ONCE]))
            if isinstance(results[-1], UnavailableError) and start + _AT_ONCE < len(parcels):
                try:
                    await self._read_layout("")  # a ping: no stream has this name, so only Redis can fail it
                except UnavailableError as error:  # Redis is gone, and each further group would wait for it anew
                    return results + [error] * (len(parcels) - len(results))
        await self._follow_if_changed([parcel.name for parcel in parcels], rules)
        return results

    async def batch(self, name: str, batch_id: str) -> BatchState:
        """A batch's present state. One that was set aside raises the error that it met."""
        own = keys.stream_keys(name)
        incarnation, _, number = batch_id.partition("-")
        # A full Redis refuses transactions, even of reads. In this order, each read vouches for the one before it.
        pipeline = self._client.pipeline(transaction=False)
        pipeline.hget(own.meta, "scored")
        pipeline.hget(own.results, number)
        pipeline.hmget(own.meta, ["incarnation", "accepted"])
        scored, outcome, (held, accepted) = await execute(pipeline)
        if held is None:
            raise no_such_stream(name)
        if held.decode() != incarnation or not number.isdecimal() or not 0 < int(number) <= int(accepted or 0):
            raise NotFoundError(f"batch: stream {name!r} has no batch {batch_id!r}")
        if outcome is None and int(number) <= int(scored or 0):
            raise NotFoundError(
                f"batch: {batch_id!r} was stored, but only the last {KEPT_RESULTS} batches keep their verdicts; "
                "read the stream's points instead"
            )
        return BatchState(batch_id, outcome and result_of(outcome, Scored))

    async def retry(self, name: str, batch_id: str) -> BatchState:
        """Queue a batch that was set aside again, as a new batch."""
        set_aside = keys.stream_keys(name).set_aside
        incarnation, _, number = batch_id.partition("-")
        entry = await read_field(self._client, set_aside, number)
        missing = NotFoundError(f"batch: stream {name!r} has not set aside a batch {batch_id!r}")

        def read(layout: Layout) -> Batch:
            if entry and layout.incarnation == incarnation:
                command = unpack(entry, Entry).command
                if isinstance(command, Ingest):
                    return command.batch
            raise missing

        # A header cannot hold a line break, so no sender's key can equal this one.
        again, _ = await self._store(Parcel(name, read), f"retry\n{batch_id}", None, None)
        with reaching_redis():
            await self._client.hdel(set_aside, number)
        return BatchState(again, None)

    async def call(self, name: str, command: Command[R], returns: type[R]) -> R:
        """Have a scorer apply `command` after everything that is already in the inbox."""
        return await self._call(name, command, returns)

    async def label(self, name: str, read: Callable[[Layout], LabelPoints]) -> Imported:
        """Like `call`, for labels that may bring rows, which must fit the layout or are the first to name features."""
        while (layout := await self._read_layout(name)).revision:
            command = read(layout)
            changed = layout.with_features(command.rows.features) if command.rows and not layout.features else None
            with suppress(_StaleLayoutError):
                return await self._call(name, command, Imported, layout, changed)
        raise no_such_stream(name)

    async def _call(
        self,
        name: str,
        command: Command[R],
        returns: type[R],
        seen: Layout | None = None,
        changed: Layout | None = None,
    ) -> R:
        with self._replies.expect() as (address, reply):
            try:
                async with asyncio.timeout(self._limits.call_timeout_seconds):
                    if not self._replies.subscribed.is_set():
                        with reaching_redis():
                            await self._client.ping()  # fail at once if Redis is down
                        await self._replies.subscribed.wait()
                    await self._append(name, pack_entry(command, address), seen, changed)
                    return result_of(await reply, returns)
            except TimeoutError:
                raise UnavailableError(
                    f"no scorer answered within {self._limits.call_timeout_seconds:g} s; "
                    "the call may still take effect, and is safe to repeat"
                ) from None

    async def _store(
        self,
        parcel: Parcel,
        idempotency_key: str | None,
        reply_to: Address | None,
        sender: str | None,
        known_rules: Rules | None = None,
    ) -> tuple[str, bool]:
        """Returns the batch's id, and whether this call stored it. With no `sender`, it is no sign of life."""
        name, read, settings, once_per_time = parcel
        guess = self._layouts.get(name)
        while True:
            layout = guess or await self._read_layout(name)
            if not layout.revision:
                rules = await self._rulebook.read() if known_rules is None else known_rules
                layout = structs.replace(layout, chosen=dict(settings), inherited=rules.inherited(name, settings))
            try:
                batch = read(layout).arranged(layout.features)
                changed = None if batch.features == layout.features else layout.with_features(batch.features)
                number, is_new = await self._append(
                    name,
                    pack_entry(Ingest(cast(StoredBatch, batch), once_per_time), reply_to),
                    layout,
                    changed,
                    is_batch=True,
                    arrival=sender and arrival(batch, layout.settings.kind, sender),
                    **_receipt(batch, idempotency_key),
                )
            except _StaleLayoutError:
                guess = None
            except (InvalidInputError, NotFoundError):
                if guess:
                    guess = None  # only the true layout may refuse a batch
                elif idempotency_key and (number := await self._stored_earlier(name, layout, read, idempotency_key)):
                    return layout.batch_id(number), False
                else:
                    raise
            else:
                if not layout.revision and known_rules is None:
                    await self._follow_if_changed([name], rules)
                return layout.batch_id(number), is_new

    async def _stored_earlier(
        self, name: str, layout: Layout, read: Callable[[Layout], Batch], idempotency_key: str
    ) -> int:
        """The number of this batch if it was stored before the stream gained features, else 0."""
        receipt = await read_field(self._client, keys.stream_keys(name).receipts, _digest(idempotency_key))
        if not receipt or not layout.features:
            return 0
        number, checksum = receipt.decode().split()
        earlier = layout.with_features(layout.features[: int(checksum.partition("x")[0])])
        if _checksum(read(earlier).arranged(earlier.features)) != checksum:
            raise ConflictError(_KEY_REUSED)
        return int(number)

    async def _follow_if_changed(self, names: Sequence[str], used: Rules) -> None:
        """New rules may have gone round the streams just before these were written."""
        with suppress(UnavailableError):  # the caller's entry is stored, so the call must not fail now
            if await self._rulebook.read() != used:
                for name in names:
                    await self.configure(name, {}, create=False)

    async def _append(
        self, name: str, entry: bytes, seen: Layout | None = None, changed: Layout | None = None, **fields: Any
    ) -> tuple[int, bool]:
        """Append `entry` if the layout is still `seen`. Returns the batch number, and whether the entry is new."""
        blobs = [entry]
        if seen:
            fields["revision"] = seen.revision
            if not seen.revision:
                await self._room.reserve()
        if changed:
            blobs.append(pack(changed))
            fields |= {"new_revision": changed.revision, "incarnation": changed.incarnation}
            fields["tags"] = " ".join(tags.codes(changed.settings.tags))
            if seen and not seen.revision and changed.in_force and fields.get("is_batch"):
                blobs.append(pack_entry(Configure(changed.in_force)))
        reply = await self._courier(name).run(self._append_script(name, *blobs, **fields))
        if seen and not seen.revision and reply[0] != b"stored":
            self._room.release()
        match reply:
            case [b"stale"]:
                raise _StaleLayoutError
            case [b"absent"]:
                raise no_such_stream(name)
            case [b"full"]:
                raise BacklogFullError(f"the backlog of stream {name!r} is full; slow down or add scorers")
            case [b"reused", _]:
                raise ConflictError(_KEY_REUSED)
            case _:
                if changed:
                    self._layouts[name] = changed
                return reply[1], reply[0] == b"stored"

    def _courier(self, name: str) -> Courier:
        return self._couriers[keys.shard_of(name)]

    async def _read_layout(self, name: str) -> Layout:
        stored = await self._courier(name).run(_LAYOUT(name))
        if stored is None:
            self._layouts.pop(name, None)
            return Layout()
        layout = self._layouts[name] = unpack(stored, Layout)
        return layout


def _receipt(batch: Batch, idempotency_key: str | None) -> dict[str, str]:
    return {} if idempotency_key is None else {"receipt": _digest(idempotency_key), "checksum": _checksum(batch)}


def _digest(idempotency_key: str) -> str:
    return hashlib.blake2b(idempotency_key.encode(), digest_size=12).hexdigest()


def _checksum(batch: Batch) -> str:
    """It starts with the number of features that the stream had."""
    return f"{batch.values.shape[1]}x{zlib.crc32(batch.values.data):x}"
