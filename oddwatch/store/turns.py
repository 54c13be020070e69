"""The scorer's side of the inboxes: begin a turn for each wake-up, and commit it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from oddwatch.monitor import parts
from oddwatch.packing import pack, unpack
from oddwatch.records import Incident, IncidentState
from oddwatch.store import keys, places, totals
from oddwatch.store.commands import Ingest
from oddwatch.store.connection import Redis
from oddwatch.store.entries import Done
from oddwatch.store.layout import new_token
from oddwatch.store.scripts import Call, Script, run, run_all
from oddwatch.store.trips import line
from oddwatch.store.wakeups import Wakeup

if TYPE_CHECKING:
    from oddwatch.monitor.engine import Monitor

KEPT_RESULTS = 128
KEPT_SET_ASIDE = 32

_BEGIN, _POSTPONE = Script("begin"), Script("postpone")
_COMMIT = Script("commit", kept_results=KEPT_RESULTS, kept_set_aside=KEPT_SET_ASIDE, jobs_channel=keys.JOBS_CHANNEL)
_TURN_ENTRIES, _TURN_BYTES = 64, 1 << 20
_FIRST_MODEL_HEAD_START_SECONDS = 10**8


class Turn(NamedTuple):
    """The start of a stream's inbox, and the state that it applies to.

    Attributes
    ----------
    version : str
        A token that is new with each change of state, so it cannot recur even if Redis loses writes.
    scored : int
        How many batches came before these entries.
    strikes : int
        How often the first entry has been tried alone, this time included.
    """

    wakeup: Wakeup
    incarnation: str
    version: str
    scored: int
    entries: list[bytes]
    strikes: int = 0


class Commit(NamedTuple):
    """A finished turn, and the version that the stream will have if Redis accepts it."""

    call: Call
    version: str


class _Reply(Struct, omit_defaults=True):
    """Where an outcome goes: to the request that waits for it, and under its batch's number."""

    channel: str | None = None
    ticket: str | None = None
    batch: str | None = None
    failed: bool = False


class _Change(Struct, omit_defaults=True):
    """What a change of state means for the stream's hashes and its shard's indexes."""

    version: str
    model: str
    written: list[str]
    removed: list[str]
    incidents: list[tuple[str, str, bool]]
    question: float | None = None
    job: dict[str, object] | None = None


class Turns:
    """For one caller at a time."""

    def __init__(self, client: Redis) -> None:
        self._client, self._line = client, line(client)

    def begin(self, wakeups: Sequence[Wakeup]) -> list[Turn]:
        """A turn for each wake-up that may still stand."""
        turns = [_turn(wakeup, *wakeup.opening[:-1], [wakeup.opening[-1]]) for wakeup in wakeups if wakeup.opening]
        if unread := [wakeup for wakeup in wakeups if not wakeup.opening]:
            replies = run_all(self._line, [_begin(wakeup) for wakeup in unread])
            turns += [_turn(wakeup, *reply) for wakeup, reply in zip(unread, replies, strict=True) if reply]
        return turns

    def begin_alone(self, wakeup: Wakeup, *, strike: bool) -> Turn | None:
        """A turn of one entry, with a `strike` counted against it."""
        reply = run(self._client, _begin(wakeup, max_entries=1, strike=strike))
        return _turn(wakeup, *reply) if reply else None

    def commit(self, commits: Sequence[Commit], *after: tuple[Any, ...]) -> tuple[list[bool], list[Any]]:
        """Whether each was accepted, and the replies to the commands `after`.

        A commit is refused if the stream moved on or was deleted meanwhile.
        """
        replies = run_all(self._line, [commit.call for commit in commits], *after)
        return [bool(reply) for reply in replies[: len(commits)]], replies[len(commits) :]

    def postpone(self, wakeup: Wakeup, cause: str) -> bool:
        """Show `cause` in the stream's status and leave the wake-up to be reclaimed. True if the cause is new."""
        return bool(run(self._client, _POSTPONE(wakeup.stream, wakeup=wakeup.id, cause=cause)))


def finish(turn: Turn, done: Done, monitor: Monitor) -> Commit:
    """Prepare the commit of a turn's first entries, with whatever they changed in `monitor`."""
    scored, replies, blobs = turn.scored, [], []
    for entry, outcome in done:
        is_batch, (channel, ticket) = isinstance(entry.command, Ingest), entry.reply_to or (None, None)
        scored += is_batch
        replies.append(_Reply(channel, ticket, str(scored) if is_batch else None, outcome.error is not None))
        blobs.append(pack(outcome))

    change = None
    if changes := monitor.changes():
        status = monitor.status()
        change = _describe(turn.wakeup.stream, changes, monitor, status.model_version)
        blobs += pack(status), *[data for data in changes.values() if data is not None]

    counts, flagged = totals.counted(done, monitor.settings.kind)
    call = _COMMIT(
        turn.wakeup.stream,
        *blobs,
        wakeup=turn.wakeup.id,
        incarnation=turn.incarnation,
        version=turn.version,
        replies=replies,
        change=change,
        scored=scored,
        bytes=sum(map(len, turn.entries[: len(done)])),
        totals=counts,
        flagged=flagged,
    )
    return Commit(call, change.version if change else turn.version)


def _describe(name: str, changes: Mapping[str, bytes | None], monitor: Monitor, model_version: int) -> _Change:
    change = _Change(new_token(), str(model_version), written=[], removed=[], incidents=[])
    change.question = monitor.best_question
    for part, data in changes.items():
        (change.removed if data is None else change.written).append(part)
        if part.startswith(parts.INCIDENT):
            change.incidents.append(_listing(name, part, data))
    if job := monitor.job:
        head_start = _FIRST_MODEL_HEAD_START_SECONDS if job.version == 1 else 0
        change.job = {"attempt": str(job.attempt), "head_start": head_start}
    return change


def _listing(name: str, part: str, data: bytes | None) -> tuple[str, str, bool]:
    if data is None:
        return part, "", False
    incident = unpack(data, Incident)
    return part, places.place(incident.start, name, part), incident.state is IncidentState.OPEN


def _begin(wakeup: Wakeup, *, max_entries: int = _TURN_ENTRIES, **fields: object) -> Call:
    return _BEGIN(
        wakeup.stream,
        wakeup=wakeup.id,
        max_entries=max_entries,
        max_bytes=_TURN_BYTES,
        **fields,
    )


def _turn(wakeup: Wakeup, *read: Any) -> Turn:
    incarnation, version, scored, *rest = read
    return Turn(wakeup, incarnation.decode(), version.decode(), int(scored), *rest)
