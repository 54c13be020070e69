"""One stream's turn: its waiting entries, applied to its monitor and made ready to commit."""

import logging
import time
from typing import Any

from oddwatch.errors import NewerFormatError, OddwatchError, UnavailableError
from oddwatch.monitor.engine import Monitor
from oddwatch.packing import unpack
from oddwatch.store.commands import Adopt, FailTraining
from oddwatch.store.entries import Entry, Outcome
from oddwatch.store.turns import Commit, Turn, finish

log = logging.getLogger(__name__)

_TURN_SECONDS = 0.05  # after this, a stream's further entries wait for its next turn


class Play:
    """A turn on its way through the steps `read`, `apply` and `finish`."""

    monitor: Monitor
    commit: Commit

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.entries: list[Entry] = []
        self.done: list[tuple[Entry, Outcome[Any]]] = []

    def read(self) -> None:
        self.entries = [unpack(data, Entry) for data in self.turn.entries]

    def apply(self, monitor: Monitor) -> None:
        self.monitor, deadline = monitor, time.monotonic() + _TURN_SECONDS
        for entry in self.entries:
            self.done.append((entry, _outcome(entry, monitor)))
            if time.monotonic() >= deadline:
                break

    def give_up(self, monitor: Monitor, message: str) -> None:
        entry = self.entries[0]
        log.error("stream %r: %s %s", self.turn.wakeup.stream, type(entry.command).__name__, message)
        if isinstance(entry.command, Adopt):
            FailTraining(entry.command.attempt, message).apply(monitor)
        self.monitor, self.done = monitor, [(entry, Outcome.failure(OddwatchError(message)))]

    def finish(self) -> None:
        self.commit = finish(self.turn, self.done, self.monitor)


def _outcome(entry: Entry, monitor: Monitor) -> Outcome[Any]:
    """A refusal is the caller's answer. A model that is refused has no caller, so that counts as a fault."""
    try:
        return Outcome(entry.command.apply(monitor))
    except OddwatchError as error:
        if isinstance(error, NewerFormatError | UnavailableError) or isinstance(entry.command, Adopt):
            raise
        return Outcome.failure(error)
