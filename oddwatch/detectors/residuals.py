"""Put the features of a series on one scale, so that their departures can be compared and added."""

from typing import NamedTuple, Self

import msgspec
import numpy as np

from oddwatch.compiled import compiled
from oddwatch.detectors.numerics import quantiles
from oddwatch.detectors.peaks import usual_peaks

_KNEES = (1.25, 6.0)
_FEW_VALUES = 60  # a feature known from only so many has not shown its range, and gets twice the room


class Residuals(NamedTuple):
    """Shaped (rows, features), with 1 at about the edge of normal and 0 for a missing value.

    Attributes
    ----------
    departures
        From what was expected, signed.
    steps
        The size of the change since the row before.
    jumps
        The part of that change which was not expected.
    peak : (rows,)
        The largest departure, not softened.
    """

    departures: np.ndarray
    steps: np.ndarray
    jumps: np.ndarray
    peak: np.ndarray


class Scales(msgspec.Struct, frozen=True):
    """`per_unit` (3, features) scales departures, steps and jumps. A departure within `ignored` counts as none."""

    per_unit: np.ndarray
    ignored: np.ndarray

    @classmethod
    def fit(
        cls, values: np.ndarray, departures: np.ndarray, spread: np.ndarray, swing: np.ndarray, tolerance: float
    ) -> Self:
        """`spread` is each feature's range, and `swing` the part of it that is not a trend."""
        steps = np.abs(np.diff(values, axis=0))
        jumps = np.minimum(steps, np.abs(np.diff(departures, axis=0)))
        sorts = ((np.abs(departures), 0.2), (steps, 0.1), (jumps, 0.1))
        units = np.array([_unit(sizes, spread, floor, tolerance) for sizes, floor in sorts])
        units += 1e-3 * spread + 1e-2 * swing  # however clean a feature is, its baseline is not exact
        units *= 1 + _FEW_VALUES / np.maximum((~np.isnan(values)).sum(axis=0), 1)
        return cls(1 / units, np.zeros((2, len(spread))))

    def residuals(self, values: np.ndarray, departures: np.ndarray) -> Residuals:
        return Residuals(*scale(values, departures, self.per_unit, self.ignored))


def _unit(sizes: np.ndarray, spread: np.ndarray, floor: float, tolerance: float) -> np.ndarray:
    """A high quantile of the usual sizes, plus a share of the feature's range so that a steady one is not shrill."""
    high, extreme = quantiles(np.where(sizes <= usual_peaks(sizes, tolerance), sizes, np.nan), 0.99, 0.999)
    usual = np.maximum(high, extreme / 2)
    return np.asarray(usual + floor * np.where(usual > 0, np.minimum(spread, 10 * usual), spread))


@compiled
def _soften(size: float) -> float:
    """Beyond each knee, a size grows only as its logarithm: a wild value keeps its rank but drowns nothing."""
    for knee in _KNEES:
        if size > knee:
            size = knee * (1 + np.log(size / knee))
    return size if size > 0 else 0.0  # NaN too


@compiled
def scale(
    values: np.ndarray, departures: np.ndarray, per_unit: np.ndarray, ignored: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `Residuals`."""
    scaled, peak = np.zeros((3, *values.shape), np.float32), np.zeros(len(values))
    for i in range(len(values)):
        before = max(i - 1, 0)
        for j in range(values.shape[1]):
            departure = departures[i, j]
            if np.isnan(departure) or ignored[0, j] < departure < ignored[1, j]:
                continue
            size = min(abs(departure) * per_unit[0, j], 1e30)
            step = abs(values[i, j] - values[before, j])
            jump = np.minimum(step, abs(departure - departures[before, j]))
            peak[i] = max(peak[i], size)
            scaled[0, i, j] = np.copysign(_soften(size), departure)
            scaled[1, i, j] = _soften(np.minimum(step * per_unit[1, j], 1e30))
            scaled[2, i, j] = _soften(np.minimum(jump * per_unit[2, j], 1e30))
    return scaled[0], scaled[1], scaled[2], peak
