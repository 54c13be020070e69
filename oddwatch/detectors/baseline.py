"""What a series is expected to do: a trend, its cycles and a slow level."""

from typing import NamedTuple

import msgspec
import numpy as np

from oddwatch.clock import DAY, HOUR, WEEK
from oddwatch.compiled import compiled
from oddwatch.detectors.cycles import Cycle, find_cycles, remove_level
from oddwatch.detectors.level import Pace, follow, level_state
from oddwatch.detectors.numerics import median, quantiles
from oddwatch.detectors.profile import STEP, Profile, scaled

_LEVEL_SECONDS = 6 * HOUR
_HOLD_SECONDS = 14 * HOUR
_YOUNG_SECONDS = 3.05 * DAY  # until then a daily cycle cannot be told from a fault
_GATE = 2.0
_GAP_STEPS = 8


class Baseline(msgspec.Struct, frozen=True):
    """All but the level of what is expected. It works on `(value - centre) / spread`.

    The level of a young feature follows any smooth change, so that its first mornings page no one. The
    baseline is `young` while all its features are.
    """

    centre: np.ndarray
    spread: np.ndarray
    step: float
    origin: float
    slope: np.ndarray
    cycles: list[Cycle]
    pace: Pace
    young: bool

    def pattern(self, times: np.ndarray) -> np.ndarray:
        """The trend plus the cycles, shaped (rows, features)."""
        total = _trend(times, self.origin, self.slope)
        for cycle in self.cycles:
            cycle.add_to(total, times)
        return total

    def expect(self, times: np.ndarray, values: np.ndarray, state: np.ndarray, first: int) -> np.ndarray:
        """What each row from `first` on was expected to be, in its own units. Advances the level `state`."""
        pattern = self.pattern(times[first:])
        return _expect(times, values[first:], pattern, self.centre, self.spread, self.step, state, *self.pace)

    def level_of(self, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The level state in which these rows would be typical."""
        return level_state(median(scaled(values, self.centre, self.spread) - self.pattern(times)))


class Fitted(NamedTuple):
    """A baseline, the level state after its last row, and each row's departure in the row's own units."""

    baseline: Baseline
    level: np.ndarray
    departures: np.ndarray
    profile: Profile | None


def fit_baseline(times: np.ndarray, values: np.ndarray, earlier: Profile | None, *, calendar: bool) -> Fitted:
    """Fit on rows in time order.

    Parameters
    ----------
    earlier : Profile, optional
        What the last training knew of the time before these rows.
    calendar : bool
        Whether `times` are seconds, so that hours, days and weeks are worth trying.
    """
    centre, spread = _range(values)
    step = _usual_step(times)
    profile = Profile.of(times, values, centre, spread, earlier) if calendar else None
    cycles, rest = _cycles(times, scaled(values, centre, spread), step, profile)
    young = np.zeros(len(centre), bool)
    if profile is not None and step < HOUR:
        young = (~np.isnan(profile.values)).sum(axis=0) * max(step, STEP) < _YOUNG_SECONDS
    slope = np.where(young, 0.0, _steady_slope(times, rest))
    rest -= (times - times[-1])[:, None] * slope

    pace = _pace(times, rest, step, young)
    state = level_state(_starting_level(rest, np.where(young, 3, pace.hold)))
    levels = follow(rest, _gaps(times, step), state, *pace)
    baseline = Baseline(centre, spread, step, float(times[-1]), slope, cycles, pace, bool(young.all()))
    return Fitted(baseline, state, (rest - levels) * spread, profile)


@compiled
def _trend(times: np.ndarray, origin: float, slope: np.ndarray) -> np.ndarray:
    trend = np.empty((len(times), len(slope)))
    for i, j in np.ndindex(trend.shape):
        trend[i, j] = (times[i] - origin) * slope[j]
    return trend


@compiled
def _expect(
    times: np.ndarray,
    values: np.ndarray,
    pattern: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
    step: float,
    state: np.ndarray,
    *pace: np.ndarray,
) -> np.ndarray:
    """`values` and `pattern` are those of the last of these `times`."""
    rest = np.empty(values.shape)
    for i, j in np.ndindex(values.shape):
        rest[i, j] = scaled(values[i, j], centre[j], spread[j]) - pattern[i, j]
    expected = follow(rest, _gaps(times, step)[len(times) - len(values) :], state, *pace)
    for i, j in np.ndindex(values.shape):
        expected[i, j] = centre[j] + spread[j] * (pattern[i, j] + expected[i, j])
    return expected


@compiled
def _gaps(times: np.ndarray, step: float) -> np.ndarray:
    """Which rows come long after the one before."""
    gaps = np.zeros(len(times), np.bool_)
    for i in range(1, len(times)):
        gaps[i] = times[i] - times[i - 1] > _GAP_STEPS * step
    return gaps


def _range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's centre and spread. One that nearly always rests takes the size of its rare moves."""
    low, centre, high = quantiles(values, 0.05, 0.5, 0.95)
    spread, resting = high - low, np.flatnonzero(high <= low)
    moves = np.abs(values[:, resting] - centre[resting])
    rare = median(np.where(moves > 0, moves, np.nan))
    spread[resting] = np.where(rare > 0, rare, np.abs(centre[resting]) * 1e-3)
    return centre, np.maximum(spread, 1e-150)


def _usual_step(times: np.ndarray) -> float:
    """The median time between rows that differ in time."""
    gaps = np.diff(times)
    return max(float(np.median(gaps[gaps > 0])), 1e-6) if gaps.any() else 1.0


def _cycles(
    times: np.ndarray, values: np.ndarray, step: float, profile: Profile | None
) -> tuple[list[Cycle], np.ndarray]:
    """The cycles, and what they leave of `values`. Days and weeks come from the profile where that is coarser."""
    if profile is None:
        return find_cycles(times, values, step, ())
    if step >= 0.9 * STEP:
        older = profile.times < times[0] - STEP
        # A slot's middle is not when its one row came, and the present rows show by how much.
        past = profile.times[older] + np.median(times % STEP) - STEP / 2
        cycles, rest = find_cycles(np.r_[past, times], np.r_[profile.values[older], values], step, (DAY, WEEK, HOUR))
        return cycles, rest[len(past) :]
    slow, _ = find_cycles(profile.times, profile.values.astype(float), STEP, (DAY, WEEK))
    # What repeats often within the rows themselves is drawn more finely from them.
    slow = [cycle for cycle in slow if cycle.period >= min(DAY, (times[-1] - times[0]) / 4)]
    known = np.zeros_like(values)
    for cycle in slow:
        cycle.add_to(known, times)
    fast, rest = find_cycles(times, values - known, step, (HOUR, DAY))
    return slow + fast, rest


def _pace(times: np.ndarray, values: np.ndarray, step: float, young: np.ndarray) -> Pace:
    slow, fast = 1 / np.clip(_LEVEL_SECONDS / step, 12, 1500), np.clip(step / 600, 0.01, 0.4)
    noise = np.where(young, np.diff(values, axis=0, prepend=np.nan), remove_level(times, values, 4 * step / slow))
    return Pace(
        gate=np.maximum(_GATE * quantiles(np.abs(noise), 0.95)[0], np.where(young, 0.1, 1e-9)),
        rate=np.where(young, fast, slow),
        slope_rate=np.where(young, fast**2 / 4, 0),
        hold=np.clip(np.where(young, HOUR, _HOLD_SECONDS) / step, 24, 3000),
    )


def _starting_level(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The median of each feature's first so many known values."""
    return median(np.where(np.cumsum(~np.isnan(values), axis=0) <= counts, values, np.nan))


def _steady_slope(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each feature's change per unit of time where it is much the same all along, else 0."""
    parts = np.array_split(np.arange(len(times)), 9)
    middles = np.array([np.median(times[part]) for part in parts])
    slopes = np.diff([median(values[part]) for part in parts], axis=0) / np.maximum(np.diff(middles), 1e-6)[:, None]
    slope = np.median(slopes, axis=0)
    return np.where((np.abs(slopes - slope) < 0.5 * np.abs(slope)).sum(axis=0) >= 6, slope, 0.0)
