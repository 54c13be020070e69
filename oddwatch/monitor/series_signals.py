"""From a series' residuals to its detectors' scores and paging signals, and from those to a reading.

Compiled whole, since for a single point each NumPy call would cost more than all the arithmetic.
"""

import numpy as np

from oddwatch.compiled import compiled
from oddwatch.detectors.base import LAGS
from oddwatch.detectors.forecaster import least_errors
from oddwatch.detectors.mahalanobis import distances
from oddwatch.detectors.numerics import FADING_ROWS, fading, length, mean_size
from oddwatch.detectors.paging import RULES, Rule
from oddwatch.detectors.residuals import scale

Arrays = tuple[np.ndarray, ...]

REACH = FADING_ROWS - 1 + LAGS
WEIGHTS = np.array([1.0, 1.0, 1.0, 1.3, 0.3], np.float32)
FLOOR = 0.01  # keeps a detector that has always read 0 from dividing by it

_DETECTORS = len(WEIGHTS)
_FORECAST, _DEPARTURE, _MAHALANOBIS, _JUMP, _STEP = range(_DETECTORS)


@compiled
def read_departures(
    values: np.ndarray,
    departures: np.ndarray,
    first: int,
    scales: Arrays,
    forecaster: Arrays,
    mahalanobis: Arrays,
    calibration: Arrays,
) -> Arrays:
    """The fields of a `Reading` that follow its times, from row `first` on."""
    departures, steps, jumps, peak = scale(values, departures, *scales)
    scores, signals = measure(departures, steps, jumps, peak, least_errors(departures, *forecaster), *mahalanobis)
    return _weigh(first, departures, steps, peak, scores, signals, *calibration)


@compiled
def measure(
    departures: np.ndarray,
    steps: np.ndarray,
    jumps: np.ndarray,
    peak: np.ndarray,
    forecast: np.ndarray,
    whitening: np.ndarray,
    offset: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each detector's raw score (rows, detectors), and the paging signals (rows, rules)."""
    rows, width = departures.shape
    size, out, jump, step = length(departures), mean_size(departures), mean_size(jumps), mean_size(steps)
    clipped, unrest = np.empty((rows, width), np.float32), np.empty((rows, 1), np.float32)
    for i in range(rows):
        unrest[i, 0] = min(forecast[i] + 1.5 * jump[i], 4 * out[i]) ** 2
        for j in range(width):  # so that one tall spike is not mistaken for a shift
            clipped[i, j] = min(max(departures[i, j], np.float32(-1.5)), np.float32(1.5))
    shift, lasting_unrest = length(fading(clipped, 0.8)), fading(unrest, 0.6)
    link, lasting_link = (
        distances(departures, whitening, offset),
        distances(fading(departures, 0.75), whitening, offset),
    )

    scores, signals = np.empty((rows, _DETECTORS), np.float32), np.zeros((rows, RULES))
    for i in range(rows):
        scores[i, _FORECAST], scores[i, _DEPARTURE], scores[i, _MAHALANOBIS] = forecast[i], size[i], link[i]
        scores[i, _JUMP], scores[i, _STEP] = jump[i], step[i]
        signals[i, Rule.SPIKE.value], signals[i, Rule.SHIFT.value] = peak[i], shift[i]
        signals[i, Rule.PLATEAU.value] = _lowest_lately(size, i)
        signals[i, Rule.LINK.value], signals[i, Rule.LASTING_LINK.value] = link[i], lasting_link[i]
        # A jump counts only as far as it leaves the features out, so that a recovery does not page.
        signals[i, Rule.UPHEAVAL.value] = out[i] + min(jump[i], 1.5 * out[i])
        signals[i, Rule.LASTING_UPHEAVAL.value] = np.sqrt(lasting_unrest[i, 0])
    return scores, signals


@compiled
def _weigh(
    first: int,
    departures: np.ndarray,
    steps: np.ndarray,
    peak: np.ndarray,
    scores: np.ndarray,
    signals: np.ndarray,
    typical: np.ndarray,
    limits: np.ndarray,
    voice: np.ndarray,
) -> Arrays:
    """What `read_departures` returns. `peak` and `scores` stay whole, since an extent looks back."""
    rows, width = departures.shape
    now, squares = np.empty((rows, _DETECTORS), np.float32), np.empty((rows, _DETECTORS), np.float32)
    for i in range(rows):
        for d in range(_DETECTORS):
            now[i, d] = (scores[i, d] + FLOOR) / typical[d]
            squares[i, d] = now[i, d] * now[i, d]
    lately, now, rows = fading(squares, 0.7)[first:], now[first:], rows - first
    departures, steps, signals = departures[first:], steps[first:], signals[first:]
    totals, extent = np.empty((3, rows), np.float32), np.empty((rows, 2))
    first_feature = 2 * _DETECTORS + RULES
    blame, vectors = np.empty((rows, width), np.float32), np.empty((rows, first_feature + 2 * width), np.float32)
    for i in range(rows):
        vector, evidence, interest, weight = vectors[i], 0.0, 0.0, 0.0
        for d in range(_DETECTORS):
            lately[i, d] = np.sqrt(lately[i, d])
            vector[d], vector[_DETECTORS + d] = np.log(now[i, d]), np.log(lately[i, d])
            evidence += lately[i, d] * WEIGHTS[d]
            interest += now[i, d] * WEIGHTS[d]
            weight += WEIGHTS[d]
        # A row that is back to normal does not page for those before it, or every spike would linger.
        still_out, alarm = min(now[i, _MAHALANOBIS] / lately[i, _MAHALANOBIS] / 0.6, 1) ** 2, -np.inf
        for r in range(RULES):
            way = np.float32((signals[i, r] - limits[0, r]) / (limits[1, r] - limits[0, r]))  # it pages at 1
            vector[2 * _DETECTORS + r] = np.arcsinh(way)
            alarm = max(alarm, float(way) * (1.0 if r == Rule.SPIKE.value else still_out))
        totals[0, i], totals[1, i], totals[2, i] = evidence / weight, alarm, interest * (now[i, _STEP] + 0.1)
        extent[i, 0], extent[i, 1] = peak[first + i], _rows_out(scores, first + i)
        for j in range(width):
            blame[i, j] = (abs(departures[i, j]) + np.float32(0.3) * steps[i, j]) * voice[j]
            vector[first_feature + j], vector[first_feature + width + j] = departures[i, j], steps[i, j]
    return lately, totals[0], totals[1], totals[2], blame, departures, extent, vectors


@compiled
def _lowest_lately(sizes: np.ndarray, i: int) -> float:
    lowest = sizes[i] if i >= REACH else 0.0
    for earlier in range(max(i - REACH, 0), i):
        lowest = min(lowest, sizes[earlier])
    return float(lowest)


@compiled
def _rows_out(scores: np.ndarray, i: int) -> int:
    """For how many rows the departure has been about this large, as far back as a reading can see."""
    count = 1
    while count <= min(i, REACH) and scores[i - count, _DEPARTURE] >= 0.7 * scores[i, _DEPARTURE]:
        count += 1
    return count
