"""From the rows as they were sent to the numbers and the clock that a model works with."""

import msgspec
import numpy as np
from msgspec.structs import replace

from oddwatch.clock import local
from oddwatch.compiled import compiled
from oddwatch.detectors.categories import Categories
from oddwatch.rows import Observed

COUNTER_REACH = 2  # how many rows back a rate looks for the last count

_LEAST_KNOWN = 30
_LARGEST = 1e150  # so that no difference or ratio of two values overflows


class Gauge(msgspec.Struct, frozen=True):
    """Fixed at training, like the rest of a model.

    Attributes
    ----------
    width : int
        The features that the stream had then. Later ones wait for the next model.
    counters : list of int
        The columns that are read as a rate per second.
    time_zone : str, optional
        None if the timestamps said nothing, so that the clock counts rows.
    unseen : list of int
        The columns that had too few values to learn from. They read as missing.
    """

    width: int
    categories: list[Categories]
    counters: list[int]
    time_zone: str | None
    unseen: list[int] = []

    def numbers(self, rows: Observed) -> np.ndarray:
        """Values that are safe to compute with: a category as its surprise, and a counter as its rate."""
        result = _bounded(rows.values, self.width)
        for known in self.categories:
            result[:, known.column] = known.surprise(rows.values[:, known.column])
        for column in self.counters:
            result[:, column] = _rates(rows.times, result[:, column].copy())
        if self.unseen:
            result[:, self.unseen] = np.nan
        return result

    def blind_to_rare(self, values: np.ndarray) -> "Gauge":
        """This gauge, with the columns that have few known training `values` as unseen."""
        return replace(self, unseen=np.flatnonzero((~np.isnan(values)).sum(axis=0) < _LEAST_KNOWN).tolist())

    def clock(self, rows: Observed) -> np.ndarray:
        return rows.ids.astype(float) if self.time_zone is None else local(rows.times, self.time_zone)

    def indicators(self, rows: Observed) -> list[np.ndarray]:
        return [known.indicators(rows.values[:, known.column]) for known in self.categories]


@compiled
def _bounded(values: np.ndarray, width: int) -> np.ndarray:
    """The first columns, within the largest size."""
    result = np.empty((len(values), min(width, values.shape[1])))
    for i in range(len(result)):
        for j in range(result.shape[1]):
            result[i, j] = np.copysign(_LARGEST, values[i, j]) if abs(values[i, j]) > _LARGEST else values[i, j]
    return result


@compiled
def _rates(times: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Across a reset the rate is unknown, since no one saw how far the counter got."""
    rates = np.full(len(counts), np.nan)
    for i in range(len(counts)):
        for before in range(i - 1, max(i - COUNTER_REACH, 0) - 1, -1):
            if not np.isnan(counts[before]):
                if counts[i] >= counts[before] and times[i] > times[before]:
                    rates[i] = min((counts[i] - counts[before]) / (times[i] - times[before]), _LARGEST)
                break
    return rates
