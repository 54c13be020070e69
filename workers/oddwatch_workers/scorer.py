"""Applies each stream's inbox to its monitor, in order and once."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from oddwatch.errors import NewerFormatError, OddwatchError, UnavailableError
from oddwatch.monitor.engine import Monitor, warm_up
from oddwatch.packing import unpack
from oddwatch.store import keys, roster
from oddwatch.store.commands import Adopt, FailTraining
from oddwatch.store.connection import Redis
from oddwatch.store.entries import Done, Entry, Outcome
from oddwatch.store.roles import WorkerRole
from oddwatch.store.stored import StoredParts
from oddwatch.store.turns import Commit, Turn, Turns, finish
from oddwatch.store.wakeups import Wakeup, Wakeups
from oddwatch_workers.cache import MonitorCache
from oddwatch_workers.loop import run_until_stopped

log = logging.getLogger(__name__)

MAX_STRIKES = 3

_TURN_SECONDS = 0.05  # after this, a stream's further entries wait for its next turn
_COMMIT_SECONDS = 0.01  # finished turns share a round trip, but wait no longer than this for each other
_FEW_TURNS = 256  # with fewer in hand, a commit brings more
_SPELL_SECONDS = 1.5  # but only for so long, since a reclaim or a stop waits until none is in hand

T = TypeVar("T")
_Read = tuple[Turn, list[Entry]]
_Applied = tuple[Turn, Done, Monitor]


class _Played(NamedTuple):
    stream: str
    commit: Commit
    monitor: Monitor


def share(scorers: Sequence[roster.Worker], me: roster.Worker) -> range:
    """The shards that `me` serves. Keeping a stream with one scorer keeps its monitor cached; any overlap is safe."""
    return range(scorers.index(me) % len(keys.SHARDS), len(keys.SHARDS), min(len(scorers), len(keys.SHARDS)))


class Scorer:
    def __init__(self, client: Redis, *, cache_bytes: int) -> None:
        self._client, self._turns, self._cache = client, Turns(client), MonitorCache(cache_bytes)
        self._wakeups, self._waiter = Wakeups(client), ThreadPoolExecutor(1)
        self._me = roster.Worker.this_process(WorkerRole.SCORER)
        self._shards = range(0)
        self._next_beat = self._next_reclaim = 0.0

    def run(self) -> None:
        warm_up()
        run_until_stopped(self._client, self._me, self._step)
        # What was read ahead would wait to be reclaimed. Serve it, without reading more or rejoining the roster.
        self._shards, self._next_beat = range(0), math.inf
        with suppress(UnavailableError):
            self._serve(self._wakeups.take_in_hand())

    def _step(self) -> None:
        self._beat()
        if time.monotonic() >= self._next_reclaim:
            for wakeup in self._wakeups.reclaim(self._shards):
                self._serve_alone(wakeup)
            self._next_reclaim = time.monotonic() + roster.BEAT_SECONDS / 2
        if wakeups := self._wakeups.take(self._shards, block_seconds=roster.BEAT_SECONDS / 2):
            self._serve(wakeups)

    def _beat(self) -> None:
        """Called between pieces of work and not from a thread, so that a stuck scorer loses its shards."""
        if time.monotonic() >= self._next_beat:
            workers = roster.beat(self._client, self._me)
            self._shards = share([worker for worker in workers if worker.role == self._me.role], self._me)
            self._next_beat = time.monotonic() + roster.BEAT_SECONDS

    def _serve(self, wakeups: Sequence[Wakeup]) -> None:
        """Turns are played in groups. A thread waits for Redis to store one group while the next is played."""
        suspects: list[Wakeup] = []
        turns = deque(self._begin(wakeups, suspects))
        played, spell_ends = self._play_group(turns, suspects), time.monotonic() + _SPELL_SECONDS
        while turns:
            wanted = len(turns) < _FEW_TURNS and time.monotonic() < spell_ends
            reads = self._wakeups.reads_ahead(self._shards) if wanted else []
            earlier, storing = played, self._waiter.submit(self._turns.commit, [each.commit for each in played], *reads)
            played = self._play_group(turns, suspects, storing)
            self._keep(earlier, *storing.result())
            turns += self._begin(self._wakeups.take_in_hand(), suspects)
        if played:
            self._commit(played, *self._wakeups.reads_ahead(self._shards))
        for wakeup in suspects:
            self._serve_alone(wakeup)

    def _begin(self, wakeups: Sequence[Wakeup], suspects: list[Wakeup]) -> list[_Read]:
        return _each(_read, zip(self._turns.begin(wakeups)), suspects)

    def _play_group(
        self, turns: deque[_Read], suspects: list[Wakeup], storing: Future[Any] | None = None
    ) -> list[_Played]:
        """All turns take one step before any takes the next, which keeps that step's code in the processor's cache."""
        deadline, applied = time.monotonic() + _COMMIT_SECONDS, list[_Applied]()
        while turns and not (applied and time.monotonic() >= deadline and (not storing or storing.done())):
            applied += _each(self._apply_cached, [turns.popleft()], suspects)
        return _each(_finish, applied, suspects)

    def _apply_cached(self, turn: Turn, entries: list[Entry]) -> _Applied:
        return _apply_all(turn, entries, self._cache.take(turn.wakeup.stream, turn.version) or self._open(turn))

    def _serve_alone(self, wakeup: Wakeup) -> None:
        """Try the first entry of a turn that raised or whose scorer died, and give it up if it fails every time."""
        cause = "the scorer died on it"
        while turn := self._turns.begin_alone(wakeup, strike=False):
            try:
                monitor, entry = self._open(turn), unpack(turn.entries[0], Entry)
                monitor.read_all()
            except UnavailableError:
                raise
            except Exception as error:  # noqa: BLE001  no entry is to blame for data that cannot be read
                return self._postpone(wakeup, error)
            # Only now, so that a failure of Redis in all that reading is not held against the entry.
            if not (turn := self._turns.begin_alone(wakeup, strike=True)):
                break
            try:
                if turn.strikes > MAX_STRIKES:
                    played = _finish(*_give_up(turn, entry, monitor, cause))
                else:
                    played = _finish(*_apply_all(*_read(turn), monitor))
            except NewerFormatError as error:
                return self._postpone(wakeup, error)
            except Exception as error:
                if turn.strikes > MAX_STRIKES:
                    return self._postpone(wakeup, error)
                log.exception("stream %r: %s failed", wakeup.stream, type(entry.command).__name__)
                cause = repr(error)
            else:
                return self._commit([played])
        return None

    def _open(self, turn: Turn) -> Monitor:
        stored = StoredParts(self._client, turn.wakeup.stream)
        return Monitor.open(stored.names() if turn.version else [], stored.fetch)

    def _commit(self, played: Sequence[_Played], *reads_ahead: tuple[Any, ...]) -> None:
        self._keep(played, *self._turns.commit([each.commit for each in played], *reads_ahead))

    def _keep(self, played: Sequence[_Played], accepted: Sequence[bool], read: Sequence[Any]) -> None:
        self._wakeups.keep(read)
        for (stream, commit, monitor), is_current in zip(played, accepted, strict=True):
            if is_current:
                self._cache.put(stream, commit.version, monitor)
        self._beat()

    def _postpone(self, wakeup: Wakeup, error: Exception) -> None:
        if self._turns.postpone(wakeup, f"{type(error).__name__}: {error}"):
            log.error("stream %r stays queued, since this scorer cannot read it", wakeup.stream, exc_info=error)


def _each(step: Callable[..., T], items: Iterable[tuple[Turn, *tuple[Any, ...]]], suspects: list[Wakeup]) -> list[T]:
    """The results of a step for each turn, except those that raise."""
    results = []
    for item in items:
        try:
            results.append(step(*item))
        except Exception:  # noqa: BLE001  `_serve_alone` meets it again and reports it
            suspects.append(item[0].wakeup)
    return results


def _read(turn: Turn) -> _Read:
    return turn, [unpack(data, Entry) for data in turn.entries]


def _apply_all(turn: Turn, entries: list[Entry], monitor: Monitor) -> _Applied:
    deadline, done = time.monotonic() + _TURN_SECONDS, []
    for entry in entries:
        done.append((entry, _apply(entry, monitor)))
        if time.monotonic() >= deadline:
            break
    return turn, done, monitor


def _finish(turn: Turn, done: Done, monitor: Monitor) -> _Played:
    return _Played(turn.wakeup.stream, finish(turn, done, monitor), monitor)


def _apply(entry: Entry, monitor: Monitor) -> Outcome[Any]:
    """A refusal is the caller's answer. A model that is refused has no caller, so that counts as a fault."""
    try:
        return Outcome(entry.command.apply(monitor))
    except OddwatchError as error:
        if isinstance(error, NewerFormatError | UnavailableError) or isinstance(entry.command, Adopt):
            raise
        return Outcome.failure(error)


def _give_up(turn: Turn, entry: Entry, monitor: Monitor, cause: str) -> _Applied:
    message = f"set aside after {MAX_STRIKES} tries: {cause}"
    log.error("stream %r: %s %s", turn.wakeup.stream, type(entry.command).__name__, message)
    if isinstance(entry.command, Adopt):
        FailTraining(entry.command.attempt, message).apply(monitor)
    return turn, [(entry, Outcome.failure(OddwatchError(message)))], monitor
