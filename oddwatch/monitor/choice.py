"""What the settings `model` and `threshold` add to a stream's model. A stream that sets neither has none of this."""

import dataclasses
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from oddwatch import catalogue
from oddwatch.active.reading import Reading
from oddwatch.detectors.base import Sample
from oddwatch.detectors.chosen import Chosen
from oddwatch.detectors.peaks import usual_peaks
from oddwatch.detectors.thresholds import peaks_over_threshold
from oddwatch.monitor.event_model import EventModel
from oddwatch.monitor.material import Material
from oddwatch.monitor.series_model import SeriesModel
from oddwatch.presets import Preset
from oddwatch.records import MemberReport
from oddwatch.rows import Observed
from oddwatch.settings import DEFAULT_MODEL, Kind, StreamSettings, Threshold
from oddwatch.training.rves import RvesSettings

_SHARE = 0.5  # of the evidence, which the chosen model gives
_LEAST_UNIT = 0.1
_LEAST_ALARM = 0.1  # for a past that never varied


class Choice(msgspec.Struct, frozen=True):
    """Revises the default detectors' reading.

    Attributes
    ----------
    evidence : (lowest, typical, unit)
        Of the default detectors in training. The chosen model's score is put on that scale.
    paging_alarm : float
        The alarm that pages, where by default 1 does.
    """

    chosen: Chosen | None = None
    evidence: tuple[float, float, float] = (0.0, 0.0, 1.0)
    paging_alarm: float = 1.0

    @property
    def names(self) -> tuple[str, ...]:
        return (self.chosen.model,) if self.chosen else ()

    @property
    def members(self) -> list[MemberReport]:
        return self.chosen.members if self.chosen else []

    def shares(self, default: list[float]) -> list[float]:
        """Each detector's share of the evidence, given those that the default ones have by themselves."""
        return [*((1 - _SHARE) * share for share in default), _SHARE] if self.chosen else default

    def revise(self, reading: Reading, scores: np.ndarray | None = None) -> Reading:
        """`scores` are the chosen model's for these rows, if they are at hand."""
        if (chosen := self.chosen) and len(reading.alarm):
            now, lately = chosen.measure(chosen.score(reading.signature) if scores is None else scores)
            lowest, typical, unit = self.evidence
            evidence, count = np.maximum(typical + unit * lately, lowest).astype(np.float32), reading.detectors.shape[1]
            # A vector starts with each detector's score and, for a series, goes on with each one's recent scores.
            places, columns = ([count, 2 * count], [now, lately]) if chosen.series else ([count], [now])
            reading = dataclasses.replace(
                reading,
                detectors=np.column_stack([reading.detectors, evidence]),
                evidence=(1 - _SHARE) * reading.evidence + _SHARE * evidence,
                alarm=np.maximum(reading.alarm, chosen.alarm(now, lately).astype(np.float32)),
                vectors=np.insert(reading.vectors, places, np.arcsinh(columns).T, axis=1),
            )
        return dataclasses.replace(reading, alarm=reading.alarm / self.paging_alarm)


class ChosenSeriesModel(SeriesModel, frozen=True, kw_only=True):
    choice: Choice

    @property
    def DETECTORS(self) -> tuple[str, ...]:  # type: ignore[override]
        return *SeriesModel.DETECTORS, *self.choice.names

    @property
    def members(self) -> list[MemberReport]:
        return self.choice.members or super().members

    def read(self, rows: Observed, first: int = 0) -> Reading:
        return self.choice.revise(super().read(rows))[first:]


class ChosenEventModel(EventModel, frozen=True, kw_only=True):
    choice: Choice

    @property
    def DETECTORS(self) -> tuple[str, ...]:  # type: ignore[override]
        return *EventModel.DETECTORS, *self.choice.names

    @property
    def members(self) -> list[MemberReport]:
        return self.choice.members or super().members

    def read(self, rows: Observed) -> Reading:
        return self.choice.revise(super().read(rows))


ChosenModel = ChosenSeriesModel | ChosenEventModel


def makes_a_choice(settings: StreamSettings) -> bool:
    """AAA as published has detectors and a decision of its own."""
    return settings.preset is Preset.DEFAULT and (_has_model(settings) or settings.threshold is Threshold.POT)


def fit_choice(reading: Reading, usable: np.ndarray, material: Material) -> dict[str, Any]:
    """The fields that make a default model a chosen one, given its `reading` of the training rows."""
    settings, choice = material.settings, Choice()
    if _has_model(settings):
        training = RvesSettings(shortcuts=settings.shortcuts)
        sample = Sample(reading.signature, np.flatnonzero(usable), material.seed, material.device, training=training)
        series = settings.kind is Kind.SERIES
        chosen, scores = Chosen.fit(settings.model, sample, series=series, tolerance=material.tolerance)
        lowest, typical, high = np.quantile(reading.evidence[usable], [0, 0.5, 0.9]).tolist()
        choice = Choice(chosen, (lowest, typical, max(high - typical, _LEAST_UNIT)))
        reading = choice.revise(reading, scores)
    if settings.threshold is Threshold.POT:
        alarm = reading.alarm[usable].astype(float)
        # An incident among the peaks would pass for a heavy tail, and hide the next one.
        healthy = alarm[alarm <= max(usual_peaks(alarm[:, None], material.tolerance)[0], np.median(alarm))]
        paging_alarm = max(peaks_over_threshold(healthy, settings.risk), _LEAST_ALARM)
        choice, reading = replace(choice, paging_alarm=paging_alarm), Choice(paging_alarm=paging_alarm).revise(reading)
    return {"background": material.background(reading[usable]), "choice": choice}


def _has_model(settings: StreamSettings) -> bool:
    """One rule may set a model for streams of both kinds, so events pass over a model that needs time order."""
    if settings.model == DEFAULT_MODEL:
        return False
    return settings.kind is Kind.SERIES or catalogue.load(settings.model).window == 1
