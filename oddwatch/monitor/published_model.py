"""The models of a stream that runs AAA as published.

Each is the default model with the published ensemble's scores as its vectors. The paper has no expected
values, no blame and no notion of drift, so those stay as they are.
"""

import dataclasses
from typing import ClassVar

import numpy as np
from msgspec.structs import asdict, replace

from oddwatch.active.reading import Reading
from oddwatch.monitor.event_model import EventModel
from oddwatch.monitor.material import Material
from oddwatch.monitor.series_model import SeriesModel
from oddwatch.presets import Preset
from oddwatch.published.ensemble import MOST_ROWS, Ensemble
from oddwatch.rows import Observed


class PublishedEvents(EventModel, frozen=True, kw_only=True):
    DETECTORS: ClassVar = Ensemble.NAMES

    preset: Preset
    ensemble: Ensemble

    def read(self, rows: Observed) -> Reading:
        return _with_scores(super().read(rows), self.ensemble.score(self.gauge.numbers(rows), rows.ids))


class PublishedSeries(SeriesModel, frozen=True, kw_only=True):
    DETECTORS: ClassVar = Ensemble.NAMES

    preset: Preset
    ensemble: Ensemble

    def read(self, rows: Observed, first: int = 0) -> Reading:
        values = self.gauge.numbers(rows)
        return _with_scores(super().read(rows), self.ensemble.score(values, rows.ids, _before(values)))[first:]


PublishedModel = PublishedEvents | PublishedSeries


def under_preset(model: EventModel | SeriesModel, material: Material) -> EventModel | SeriesModel:
    """A newly fitted model, with the ensemble if the stream's preset asks for it.

    The paper fits the ensemble on the very batch that it scores. That would let a score depend on later
    rows, so here it is fitted with each model, on as many earlier rows.
    """
    settings = material.settings
    if settings.preset is Preset.DEFAULT:
        return model
    rows = material.rows[np.argsort(material.rows.times, kind="stable")]
    values = model.gauge.numbers(rows)
    drawn = np.random.default_rng(material.seed).permutation(np.flatnonzero(material.usable(rows, values)))[:MOST_ROWS]
    ensemble, series = Ensemble.fit(values[drawn], seed=settings.seed), isinstance(model, SeriesModel)
    background = ensemble.score(values[drawn], rows.ids[drawn], _before(values)[drawn] if series else None)
    kind = PublishedSeries if series else PublishedEvents
    return kind(**asdict(replace(model, background=background)), preset=settings.preset, ensemble=ensemble)


def _before(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[:1], values[:-1]])


def _with_scores(reading: Reading, scores: np.ndarray) -> Reading:
    return dataclasses.replace(reading, detectors=scores, vectors=scores)
