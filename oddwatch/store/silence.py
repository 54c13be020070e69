"""How long a stream may say nothing, and the record of a time when it did.

The pace is the second-longest recent gap, so that regular pauses set it and a single one does not. Gaps lie between
arrivals, not timestamps, since senders batch. The append script learns it, so a slow scorer cannot make a stream look
silent.
"""

from dataclasses import dataclass
from functools import lru_cache

from msgspec import Struct

from oddwatch.batch import Batch
from oddwatch.clock import DAY
from oddwatch.settings import Kind
from oddwatch.store import tags

_PACING = {
    "paces": 3,  # the wait is this many paces, and then the grace
    "least_gaps": 3,  # a series is watched once it has shown this many live gaps, and been live for the grace
    "live_speed": 4,  # a batch whose timestamps moved on faster than this times the clock is a backfill
    "half_life": 20,  # in paces: how soon the pace fades; in its own lengths: how long the longest gap is kept
}


class Silence(Struct, frozen=True):
    """A no-data incident of one stream, as JSON. It starts at the last arrival, and opened `wait` seconds later."""

    start: float
    wait: float
    muted: bool
    end: float | None = None


@dataclass(frozen=True)
class Patience:
    """`expiry_seconds` of 0 keeps idle streams for ever."""

    grace_seconds: float
    expiry_seconds: float

    @property
    def idle_check_seconds(self) -> float:
        """At least daily, so that a changed expiry takes effect."""
        return min(self.expiry_seconds or DAY, DAY)

    @property
    def constants(self) -> dict[str, float]:
        """For the append script."""
        return {**_PACING, "grace": self.grace_seconds, "idle_check": self.idle_check_seconds}


def arrival(batch: Batch, kind: Kind, sender: str) -> dict[str, object]:
    """What the append script needs to learn from this batch."""
    return {"watched": kind is Kind.SERIES, "newest": batch.timestamps.item(-1), "sender": _code(sender)}


@lru_cache(maxsize=1024)
def _code(sender: str) -> str:
    return tags.code(f"\n{sender}")
