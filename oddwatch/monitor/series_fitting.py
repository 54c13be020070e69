"""Fit a new model on a series' history."""

import numpy as np
from msgspec.structs import asdict, replace

from oddwatch.detectors.base import Sample
from oddwatch.detectors.baseline import Fitted, fit_baseline
from oddwatch.detectors.forecaster import Forecaster
from oddwatch.detectors.mahalanobis import Mahalanobis
from oddwatch.detectors.paging import fit_limits
from oddwatch.detectors.residuals import Scales
from oddwatch.monitor.choice import ChosenSeriesModel, fit_choice, makes_a_choice
from oddwatch.monitor.gauge import Gauge
from oddwatch.monitor.material import Material
from oddwatch.monitor.series_model import SeriesModel, typical_scores
from oddwatch.monitor.series_signals import measure


def fit_series(material: Material) -> tuple[SeriesModel, Fitted]:
    rows, settings, width = material.rows, material.settings, len(material.features)
    calendar = len(np.unique(rows.times)) >= 0.2 * len(rows)
    if calendar:
        rows = rows[_in_time_order(rows.times)]
    counters = [j for j, name in enumerate(material.features) if settings.feature(name).counter]
    gauge = Gauge(width, material.categories(), counters, settings.time_zone if calendar else None)
    values = gauge.numbers(rows)
    for rebase in material.rebases:
        values[np.flatnonzero(rows.ids < rebase.first_id)[:, None], rebase.columns] = np.nan
    gauge = gauge.blind_to_rare(values)
    values[:, gauge.unseen] = np.nan
    usable = material.usable(rows, values)
    values[~usable] = np.nan
    # The hour that repeats when daylight saving ends counts as one instant.
    clock = np.maximum.accumulate(gauge.clock(rows))
    fitted = fit_baseline(clock, values, material.profile, calendar=calendar)
    baseline = fitted.baseline

    swing = baseline.spread * np.maximum(1 - np.abs(baseline.slope) * np.ptp(clock), 0)
    scales = Scales.fit(values, fitted.departures, baseline.spread, swing, material.tolerance)
    residuals = scales.residuals(values, fitted.departures)
    present = (~np.isnan(values[usable])).mean(axis=0)
    sample = Sample(residuals.departures, np.flatnonzero(usable), material.seed, material.device, present)
    forecaster, mahalanobis = Forecaster.fit(sample), Mahalanobis.fit(sample)
    forecast = forecaster.score(residuals.departures)
    scores, signals = measure(*residuals, forecast, mahalanobis.whitening, mahalanobis.offset)
    moving = int(np.count_nonzero(residuals.steps.any(axis=0)))
    model = SeriesModel(
        version=material.version,
        gauge=gauge,
        baseline=baseline,
        scales=scales,
        forecaster=forecaster,
        mahalanobis=mahalanobis,
        voice=_voice(sample.draw(2000)),
        typical=typical_scores(scores[usable]),
        limits=fit_limits(
            signals[usable],
            moving or 1,
            baseline.step if calendar else None,
            material.tolerance,
            young=baseline.young,
        ),
        background=np.empty(0),
    )
    reading = model.reading(rows, values, fitted.departures)
    if makes_a_choice(settings):
        return ChosenSeriesModel(**asdict(model) | fit_choice(reading, usable, material)), fitted
    return replace(model, background=material.background(reading[usable])), fitted


def _in_time_order(times: np.ndarray) -> np.ndarray:
    """The order of the rows, without the few whose clocks were far off."""
    early, late = np.quantile(times, [0.02, 0.98])
    kept = np.flatnonzero((times >= early - 10 * (late - early)) & (times <= late + (late - early)))
    return kept[np.argsort(times[kept], kind="stable")]


def _voice(departures: np.ndarray) -> np.ndarray:
    """Grows slowly with the number of features that each one moves with."""
    standard = (departures - departures.mean(axis=0)) / (departures.std(axis=0) + 1e-6)
    company = np.square(standard.T @ standard / len(standard)).sum(axis=0)
    return np.asarray(np.maximum(company, 1) ** 0.12, np.float32)
