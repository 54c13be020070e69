"""One published version of a series' unsupervised model, and how it reads rows."""

from collections.abc import Sequence
from typing import ClassVar

import msgspec
import numpy as np
from msgspec.structs import replace

from oddwatch.active.reading import Reading
from oddwatch.detectors.baseline import Baseline
from oddwatch.detectors.forecaster import Forecaster
from oddwatch.detectors.mahalanobis import Mahalanobis
from oddwatch.detectors.residuals import Scales
from oddwatch.monitor.gauge import COUNTER_REACH, Gauge
from oddwatch.monitor.series_signals import FLOOR, REACH, read_departures
from oddwatch.records import MemberReport
from oddwatch.rows import Observed, Rows
from oddwatch.settings import Direction, FeatureSettings

CONTEXT = REACH + COUNTER_REACH  # the earlier rows that a row's reading depends on


class SeriesModel(msgspec.Struct, frozen=True, tag=True):
    """Everything that one training produces.

    Attributes
    ----------
    typical : (detectors,)
        Each detector's score on an ordinary row. Scores count in multiples of it, which an incident in
        the training data cannot distort as it would a high quantile.
    limits : (2, rules)
        See `paging`.
    voice : (features,)
        A feature that moves with many others speaks for them, and takes a little more of the blame.
    background : (rows, any)
        Vectors of random training rows: nearly all normal, and so the aggregator's stand-in for that class.
    """

    DETECTORS: ClassVar[tuple[str, ...]] = ("forecaster", "departure", "mahalanobis", "jump", "step")

    version: int
    gauge: Gauge
    baseline: Baseline
    scales: Scales
    forecaster: Forecaster
    mahalanobis: Mahalanobis
    voice: np.ndarray
    typical: np.ndarray
    limits: np.ndarray
    background: np.ndarray

    @property
    def members(self) -> list[MemberReport]:
        return self.forecaster.members

    @property
    def periods_seconds(self) -> list[float]:
        return sorted({cycle.period for cycle in self.baseline.cycles}) if self.gauge.time_zone else []

    @property
    def step_seconds(self) -> float | None:
        return self.baseline.step if self.gauge.time_zone else None

    @property
    def patience_rows(self) -> float:
        """How long trouble may last before it is drift. A training any sooner would learn an incident as normal."""
        return float(max(self.baseline.pace.hold.tolist()))

    def ignoring(self, features: Sequence[FeatureSettings]) -> "SeriesModel":
        """This model, blind to the departures that the user does not care about."""
        ignored = [
            (
                -np.inf if feature.direction is Direction.UP else -feature.least_deviation,
                np.inf if feature.direction is Direction.DOWN else feature.least_deviation,
            )
            for feature in features[: self.gauge.width]
        ]
        return replace(self, scales=replace(self.scales, ignored=np.array(ignored, float).T.copy()))

    def expect(self, rows: Observed, level: np.ndarray, first: int = 0) -> None:
        """Fill in what was expected of consecutive rows, from `first` on. Advances the `level`."""
        times, values = self.gauge.clock(rows), self.gauge.numbers(rows)
        rows.expected[first:, : self.gauge.width] = self.baseline.expect(times, values, level, first)

    def level_of(self, rows: Rows) -> np.ndarray:
        """The level state in which these consecutive rows would be typical."""
        return self.baseline.level_of(self.gauge.clock(rows), self.gauge.numbers(rows))

    def hindsight(self, rows: Rows) -> Rows:
        """Rows in any order, with what this model expects of them, though they came before it."""
        order = np.argsort(rows.times, kind="stable")
        ordered = rows[order]
        self.expect(ordered, self.level_of(ordered[: 3 if self.baseline.young else 200]))
        return ordered[np.argsort(order)]

    def band(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The expected values (rows, features), and how far each feature's normal range reaches to either side."""
        return rows.expected[:, : self.gauge.width], 1 / self.scales.per_unit[0]

    def departures(self, rows: Rows) -> np.ndarray:
        """How far consecutive rows are from what was expected, in their own units."""
        return np.asarray(self.gauge.numbers(rows) - rows.expected[:, : self.gauge.width])

    def read(self, rows: Observed, first: int = 0) -> Reading:
        """Read consecutive rows from `first` on. Each needs the `CONTEXT` rows before it as its past."""
        values = self.gauge.numbers(rows)
        return self.reading(rows, values, values - rows.expected[:, : self.gauge.width], first)

    def reading(self, rows: Observed, values: np.ndarray, departures: np.ndarray, first: int = 0) -> Reading:
        reading = Reading(
            self.gauge.clock(rows)[first:],
            *read_departures(
                values,
                departures,
                first,
                (self.scales.per_unit, self.scales.ignored),
                self.forecaster.arrays,
                (self.mahalanobis.whitening, self.mahalanobis.offset),
                (self.typical, self.limits, self.voice),
            ),
        )
        if self.gauge.categories:
            reading.vectors = np.concatenate([reading.vectors, *self.gauge.indicators(rows[first:])], axis=1)
        return reading


def typical_scores(scores: np.ndarray) -> np.ndarray:
    """The mean of each column, with its top tenth cut down to size."""
    return np.asarray(np.minimum(scores, np.quantile(scores, 0.9, axis=0)).mean(axis=0) + FLOOR, np.float32)
