"""Applies each stream's inbox to its monitor, in order and once."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from oddwatch.errors import NewerFormatError, UnavailableError
from oddwatch.monitor.engine import Monitor, warm_up
from oddwatch.packing import unpack
from oddwatch.store import keys, roster
from oddwatch.store.connection import Redis
from oddwatch.store.entries import Entry
from oddwatch.store.roles import WorkerRole
from oddwatch.store.stored import StoredParts
from oddwatch.store.turns import Turn, Turns
from oddwatch.store.wakeups import Wakeup, Wakeups
from oddwatch_workers.cache import MonitorCache
from oddwatch_workers.loop import run_until_stopped
from oddwatch_workers.play import Play

log = logging.getLogger(__name__)

MAX_STRIKES = 3

_COMMIT_SECONDS = 0.01  # finished turns share a round trip, and wait so long for each other, or until Redis is free
_FEW_TURNS, _FEW_BYTES = 256, 1 << 17  # with less in hand, a commit brings more
_SPELL_SECONDS = 1.5  # but only for so long, since a reclaim or a stop waits until none is in hand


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
        in_hand = deque(self._begin(wakeups, suspects))
        played, spell_ends = self._play_group(in_hand, suspects), time.monotonic() + _SPELL_SECONDS
        while in_hand:
            wanted = _is_little(in_hand) and time.monotonic() < spell_ends
            # Twice the usual read, since small turns can run out before the next commit returns.
            reads = self._wakeups.reads_ahead(self._shards) * 2 if wanted else []
            earlier, storing = played, self._waiter.submit(self._turns.commit, [play.commit for play in played], *reads)
            played = self._play_group(in_hand, suspects, storing.done)
            self._keep(earlier, *storing.result())
            in_hand += self._begin(self._wakeups.take_in_hand(), suspects)
        if played:
            self._commit(played, *self._wakeups.reads_ahead(self._shards))
        for wakeup in suspects:
            self._serve_alone(wakeup)

    def _begin(self, wakeups: Sequence[Wakeup], suspects: list[Wakeup]) -> list[Play]:
        return [play for play in map(Play, self._turns.begin(wakeups)) if _passes(Play.read, play, suspects)]

    def _play_group(
        self, in_hand: deque[Play], suspects: list[Wakeup], redis_is_free: Callable[[], bool] = lambda: True
    ) -> list[Play]:
        """All turns take one step before any takes the next, which keeps that step's code in the processor's cache."""
        deadline, applied = time.monotonic() + _COMMIT_SECONDS, []
        while in_hand:
            if _passes(self._apply, play := in_hand.popleft(), suspects):
                applied.append(play)
                if time.monotonic() >= deadline and redis_is_free():
                    break
        return [play for play in applied if _passes(Play.finish, play, suspects)]

    def _apply(self, play: Play) -> None:
        play.apply(self._cache.take(play.turn.wakeup.stream, play.turn.version) or self._open(play.turn))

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
                (play := Play(turn)).read()
                if turn.strikes > MAX_STRIKES:
                    play.give_up(monitor, f"set aside after {MAX_STRIKES} tries: {cause}")
                else:
                    play.apply(monitor)
                play.finish()
            except NewerFormatError as error:
                return self._postpone(wakeup, error)
            except Exception as error:
                if turn.strikes > MAX_STRIKES:
                    return self._postpone(wakeup, error)
                log.exception("stream %r: %s failed", wakeup.stream, type(entry.command).__name__)
                cause = repr(error)
            else:
                return self._commit([play])
        return None

    def _open(self, turn: Turn) -> Monitor:
        stored = StoredParts(self._client, turn.wakeup.stream)
        return Monitor.open(stored.names() if turn.version else [], stored.fetch)

    def _commit(self, played: Sequence[Play], *reads_ahead: tuple[Any, ...]) -> None:
        self._keep(played, *self._turns.commit([play.commit for play in played], *reads_ahead))

    def _keep(self, played: Sequence[Play], accepted: Sequence[bool], read: Sequence[Any]) -> None:
        self._wakeups.keep(read)
        for play, is_current in zip(played, accepted, strict=True):
            if is_current:
                self._cache.put(play.turn.wakeup.stream, play.commit.version, play.monitor)
        self._beat()

    def _postpone(self, wakeup: Wakeup, error: Exception) -> None:
        if self._turns.postpone(wakeup, f"{type(error).__name__}: {error}"):
            log.error("stream %r stays queued, since this scorer cannot read it", wakeup.stream, exc_info=error)


def _passes(step: Callable[[Play], None], play: Play, suspects: list[Wakeup]) -> bool:
    try:
        step(play)
    except Exception:  # noqa: BLE001  `_serve_alone` meets it again and reports it
        suspects.append(play.turn.wakeup)
        return False
    return True


def _is_little(in_hand: Collection[Play]) -> bool:
    return len(in_hand) < _FEW_TURNS and sum(len(data) for play in in_hand for data in play.turn.entries) < _FEW_BYTES
