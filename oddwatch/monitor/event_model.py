"""One published version of the unsupervised model of a stream of events."""

from typing import ClassVar

import msgspec
import numpy as np
from msgspec.structs import replace

from oddwatch.active.reading import Reading
from oddwatch.detectors.autoencoder import Autoencoder
from oddwatch.detectors.panel import DETECTORS, Panel
from oddwatch.monitor.gauge import Gauge
from oddwatch.monitor.material import LEAST_ROWS, Material
from oddwatch.records import MemberReport
from oddwatch.rows import Observed, Rows

_RANGE = 2.6  # standard deviations, which hold 99% of normal rows


class EventModel(msgspec.Struct, frozen=True, tag=True):
    """Everything that one training produces. `background` holds the vectors of random training rows."""

    DETECTORS: ClassVar = tuple(kind.__name__.lower() for kind in DETECTORS)
    step_seconds: ClassVar = None
    patience_rows: ClassVar = 100.0  # how long trouble may last before it is drift

    version: int
    gauge: Gauge
    panel: Panel
    background: np.ndarray

    @property
    def members(self) -> list[MemberReport]:
        return next(detector.members for detector in self.panel.detectors if isinstance(detector, Autoencoder))

    @property
    def periods_seconds(self) -> list[float]:
        return []

    def band(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The expected values (rows, features), and how far each feature's normal range reaches to either side."""
        return np.broadcast_to(self.panel.centre, (len(rows), self.gauge.width)), _RANGE * self.panel.scale

    def read(self, rows: Observed) -> Reading:
        return self.panel.read(rows.times, self.gauge.numbers(rows), self.gauge.indicators(rows))


def fit_events(material: Material) -> EventModel:
    rows = material.rows[material.usable(material.rows, material.rows.values)]
    gauge = Gauge(len(material.features), material.categories(), [], None).blind_to_rare(rows.values)
    rows = rows[_since_all_joined(rows.values) :]
    categorical = [known.column for known in gauge.categories]
    panel = Panel.fit(gauge.numbers(rows), seed=material.seed, categorical=categorical, device=material.device)
    model = EventModel(material.version, gauge, panel, np.empty(0))
    return replace(model, background=material.background(model.read(rows)))


def _since_all_joined(values: np.ndarray) -> int:
    """The first row to train on. Among rows from before a feature joined, every row that has it would look odd."""
    known = ~np.isnan(values)
    firsts = known.argmax(axis=0)
    counts = known.sum(axis=0)
    return int(firsts[(counts >= LEAST_ROWS) & (2 * counts > len(values) - firsts)].max(initial=0))
