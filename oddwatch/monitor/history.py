"""The points that a stream retains, in segments that never change once written."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain, starmap

import msgspec
import numpy as np

from oddwatch.monitor import parts
from oddwatch.packing import unpack
from oddwatch.rows import Rows

_CHUNK_ROWS = 256
_MERGE_COUNT = 16
_KEPT_ROWS = 64  # when shedding; with these, single points seldom have to wait for a fetch
_SEGMENT_BYTES, _TEXT_BYTES = 1500, 150  # in memory, besides the numbers
_NARROW = 8  # features; up to here a row is mostly ids and times, which compress well


class Segment(msgspec.Struct, frozen=True):
    """Rows with consecutive ids, with the caller's keys (if any) and the text of categorical features."""

    rows: Rows
    keys: list[str | None]
    categories: dict[str, list[str | None]]

    def key(self, offset: int) -> str | None:
        return self.keys[offset] if self.keys else None

    @property
    def nbytes(self) -> int:
        texts = len(self.keys) + len(self.categories) * len(self.rows.ids)
        return _SEGMENT_BYTES + self.rows.nbytes + _TEXT_BYTES * texts


class History:
    """Appending writes one small part; small segments are later merged, sixteen at a time, into chunks.

    Attributes
    ----------
    ids : range
        The retained ids.
    nbytes : int
        Roughly the memory that the segments at hand take. The others are fetched when they are needed.
    """

    def __init__(self, changes: parts.Changes, points: int) -> None:
        self._changes = changes
        self._starts = changes.numbers(parts.HISTORY)
        self._at_hand: dict[int, Segment] = {}
        self._ids_by_key: dict[str, int] | None = None
        self.ids = range(self._starts[0] if self._starts else 0, points)
        self.nbytes = 0

    def append(self, segment: Segment) -> None:
        start = self.ids.stop
        self._starts.append(start)
        self.ids = range(self.ids.start, start + len(segment.rows.ids))
        self._write(start, segment)
        if self._ids_by_key is not None:
            self._ids_by_key.update(_keyed(start, segment))
        if len(self._starts) >= _MERGE_COUNT and self.ids.stop - self._starts[-_MERGE_COUNT] <= 2 * _CHUNK_ROWS:
            self._merge_tail()

    def trim(self, keep_from: int) -> None:
        """Drop whole segments that end at or before this id."""
        while len(self._starts) > 1 and self._starts[1] <= keep_from:
            start = self._starts.pop(0)
            self.ids = range(self._starts[0], self.ids.stop)
            if self._ids_by_key:
                for key, point_id in _keyed(start, self._at_hand[start]):
                    if self._ids_by_key.get(key) == point_id:
                        del self._ids_by_key[key]
            self._drop(start)

    def shed(self) -> None:
        """Let go of all but the few rows that the next merges need. A stream with keys needs all for every batch."""
        if not self._ids_by_key:
            self._ids_by_key, until = None, self.ids.stop - _KEPT_ROWS
            for start in [start for start in self._at_hand if start <= until]:
                self._let_go(start)

    def revise(self, rows: Rows) -> None:
        """Replace all retained rows with these, which have the same ids."""
        for start, segment in self._segments(self._starts):
            self._write(start, msgspec.structs.replace(segment, rows=rows[segment.rows.ids - rows.ids[0]]))

    def widen(self, width: int, categorical: list[str]) -> None:
        """Give every row further features, with missing values."""
        for start, segment in self._segments(self._starts):
            blank: dict[str, list[str | None]] = {name: [None] * len(segment.rows) for name in categorical}
            self._write(start, Segment(segment.rows.widened(width), segment.keys, segment.categories | blank))

    def rows(self, ids: range) -> Rows:
        """The retained rows among these consecutive ids."""
        first = max(bisect_right(self._starts, ids.start) - 1, 0)
        last = max(bisect_right(self._starts, ids.stop - 1), first + 1)
        found = self._segments(self._starts[first:last])
        return Rows.join([s.rows[max(ids.start - start, 0) : max(ids.stop - start, 0)] for start, s in found])

    def take(self, ids: np.ndarray) -> Rows:
        """These retained rows, in the order given."""
        runs = np.split(ids, np.flatnonzero(np.diff(ids) != 1) + 1) if len(ids) else []
        return Rows.join([self.rows(range(run[0], run[-1] + 1)) for run in runs] or [self.rows(range(0))])

    def times(self) -> np.ndarray:
        """The time of each retained row, by id."""
        return np.concatenate([segment.rows.times for _, segment in self._segments(self._starts)] or [np.empty(0)])

    def locate(self, point_id: int) -> tuple[Segment, int]:
        """The segment that holds a retained point, and its offset there."""
        ((start, segment),) = self._segments([self._starts[bisect_right(self._starts, point_id) - 1]])
        return segment, point_id - start

    def id_of(self, key: str) -> int | None:
        if self._ids_by_key is None:
            self._ids_by_key = dict(chain.from_iterable(starmap(_keyed, self._segments(self._starts))))
        return self._ids_by_key.get(key)

    def _segments(self, starts: list[int]) -> list[tuple[int, Segment]]:
        if missing := [start for start in starts if start not in self._at_hand]:
            for start, data in zip(missing, self._changes.fetch(list(map(_name, missing))), strict=True):
                self._hold(start, unpack(data, Segment))
        return [(start, self._at_hand[start]) for start in starts]

    def _merge_tail(self) -> None:
        starts = self._starts[-_MERGE_COUNT:]
        # Waiting for segments of like size keeps a row from being rewritten more than a few times.
        if starts[1] - starts[0] > (self.ids.stop - starts[1]) / 2:
            return
        tail = [segment for _, segment in self._segments(starts)]
        keys = [s.key(n) for s in tail for n in range(len(s.rows))] if any(s.keys for s in tail) else []
        categories = {name: list(chain.from_iterable(s.categories[name] for s in tail)) for name in tail[0].categories}
        for _ in starts[1:]:
            self._drop(self._starts.pop())
        self._write(starts[0], Segment(Rows.join([segment.rows for segment in tail]), keys, categories))

    def _write(self, start: int, segment: Segment) -> None:
        self._let_go(start)
        self._hold(start, segment)
        count, width = segment.rows.values.shape
        self._changes.put(_name(start), segment, compress=count > 1 and width <= _NARROW)

    def _drop(self, start: int) -> None:
        self._let_go(start)
        self._changes.remove(_name(start))

    def _hold(self, start: int, segment: Segment) -> None:
        self._at_hand[start] = segment
        self.nbytes += segment.nbytes

    def _let_go(self, start: int) -> None:
        if segment := self._at_hand.pop(start, None):
            self.nbytes -= segment.nbytes


def _name(start: int) -> str:
    return f"{parts.HISTORY}{start}"


def _keyed(start: int, segment: Segment) -> Iterator[tuple[str, int]]:
    return ((key, start + offset) for offset, key in enumerate(segment.keys) if key is not None)
