"""Judge a whole table at once, with a model trained on that same table."""

import dataclasses
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from oddwatch.active.event_judge import EventJudge
from oddwatch.active.series_judge import SeriesJudge
from oddwatch.batch import Batch
from oddwatch.detectors.strays import strays, with_strays
from oddwatch.errors import InvalidInputError
from oddwatch.monitor.fitting import fit_model
from oddwatch.monitor.incidents import IncidentBook
from oddwatch.monitor.material import Material
from oddwatch.monitor.parts import Changes
from oddwatch.monitor.patience import Patience
from oddwatch.monitor.schedule import WARM_UP_POINTS
from oddwatch.monitor.scoring import judged, points_of, verdicts_of
from oddwatch.monitor.series_model import CONTEXT, SeriesModel
from oddwatch.records import Incident, IncidentState, Verdicts
from oddwatch.rows import Rows
from oddwatch.settings import Kind, StreamSettings, Threshold

_CHUNK = 10_000
_MOST_EVENTS = 50_000
_TOLERANCE = 4.0  # a stream pages for the first episodes of a habit, but here they would all go unseen
_TRAINING_SHARE = 0.5  # of the progress bar


def judge_whole(
    batch: Batch, settings: StreamSettings, progress: Callable[[float], object] | None = None
) -> tuple[Verdicts, list[Incident]]:
    """Verdicts in input order, and a series' incidents. An incident's ids are row numbers of the input."""
    if len(batch) < WARM_UP_POINTS:
        raise InvalidInputError(f"values: got {len(batch)} rows, and training needs at least {WARM_UP_POINTS}")
    batch, series = batch.arranged(None), settings.kind is Kind.SERIES
    features, rows = batch.features or [], points_of(batch, settings, 0).unscored()
    order = np.argsort(rows.times, kind="stable") if series else rows.ids
    rows = replace(rows[order], ids=rows.ids)
    drawn = rows if series else rows[np.random.default_rng(settings.seed).permutation(len(rows))[:_MOST_EVENTS]]
    model = fit_model(Material(rows=drawn, features=features, settings=settings, tolerance=_TOLERANCE)).model
    if isinstance(model, SeriesModel):
        model = model.ignoring([settings.feature(name) for name in features])
        rows = model.hindsight(rows)

    # Categories have no distance, and what the user has said of a feature or of the risk must hold.
    exempt = features if settings.threshold is Threshold.POT else (*settings.categorical, *settings.per_feature)
    is_plain = [name not in exempt for name in features]
    astray = strays(np.where(is_plain, rows.values, np.nan), rows.expected if series else None)
    judge, patience = SeriesJudge() if series else EventJudge(), Patience()
    book, chunks, incidents = IncidentBook(Changes(), {}), [], dict[int, Incident]()
    for start in range(0, len(rows), _CHUNK):
        if progress:
            progress(_TRAINING_SHARE + (1 - _TRAINING_SHARE) * start / len(rows))
        past = min(start, CONTEXT)
        reading = model.read(rows[start - past : start + _CHUNK])[past:]
        reading = with_strays(reading, astray[start : start + _CHUNK], series=series)
        chunks.append(judged(rows[start : start + _CHUNK], reading, judge, model.version, settings, patience))
        if series:
            # The book keeps only its latest incidents, and a long table may have more.
            incidents |= {
                found.id: found
                for found in book.observe(chunks[-1], reading.blame, features, settings, model.step_seconds)
            }
    verdicts = verdicts_of(replace(Rows.join(chunks)[np.argsort(order)], ids=rows.ids), features)
    return verdicts, [_renumbered(found, order, book.open) for found in incidents.values()]


def _renumbered(found: Incident, order: np.ndarray, still_open: Incident | None) -> Incident:
    state = IncidentState.OPEN if still_open and still_open.id == found.id else IncidentState.CLOSED
    first, last, peak = order[[found.id, found.last_id, found.peak_id]].tolist()
    return dataclasses.replace(found, id=first, last_id=last, peak_id=peak, state=state)
