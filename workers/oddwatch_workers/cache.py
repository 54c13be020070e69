"""Monitors kept between turns, within a memory budget."""

from contextlib import suppress
from typing import NamedTuple

from cachetools import RRCache

from oddwatch.monitor.engine import Monitor


class _Held(NamedTuple):
    version: str
    monitor: Monitor


class MonitorCache:
    """Holds only committed state: a monitor is taken out for its turn, and put back once Redis has accepted it.

    Once it is half full, a monitor comes back without its history, so that several times as many fit.
    Once it is full, a random one goes: a fleet reports in rounds, so the least recently used is needed next.
    """

    def __init__(self, budget_bytes: int) -> None:
        self._held: RRCache[str, _Held] = RRCache(budget_bytes, getsizeof=lambda held: held.monitor.nbytes)

    def take(self, stream: str, version: str) -> Monitor | None:
        held = self._held.pop(stream, None)
        return held.monitor if held and held.version == version else None

    def put(self, stream: str, version: str, monitor: Monitor) -> None:
        if self._held.currsize > self._held.maxsize / 2:
            monitor.shed()
        with suppress(ValueError):  # larger than the whole budget, so it is opened anew for each turn
            self._held[stream] = _Held(version, monitor)
