"""Score arriving rows and add them to a stream."""

import numpy as np

from oddwatch.active.reading import Reading
from oddwatch.batch import Batch
from oddwatch.detectors.categories import codes
from oddwatch.errors import InvalidInputError
from oddwatch.monitor.history import Segment
from oddwatch.monitor.patience import Patience
from oddwatch.monitor.schedule import WARM_UP_POINTS
from oddwatch.monitor.series_model import CONTEXT, SeriesModel
from oddwatch.monitor.state import Judge, State
from oddwatch.records import Verdicts
from oddwatch.rows import Observed, Rows
from oddwatch.settings import Kind, StreamSettings

_MOST_ROWS = 1024  # scored at a time


def points_of(batch: Batch, settings: StreamSettings, first_id: int) -> Observed:
    """The points of an arranged batch."""
    features, values = batch.features or [], batch.values.copy()
    if batch.categories or settings.categorical:
        _check_categories(batch, settings)
        for name, texts in batch.categories.items():
            values[:, features.index(name)] = codes(texts)
    return Observed.fresh(first_id, batch.timestamps.copy(), values, series=settings.kind is Kind.SERIES)


def take_in(state: State, batch: Batch, points: Observed) -> Rows:
    """Score and retain points, one stretch of time order after another."""
    done, start, count = [], 0, len(points.ids)
    while start < count:
        times = points.times[start : start + _MOST_ROWS]
        stop = start + (_place(state, times) if state.series else len(times))
        # Indexing copies, so that retention can let go of a large batch piece by piece.
        done.append(_score(state, points[np.arange(start, stop)] if stop - start < count else points))
        categories = {name: texts[start:stop] for name, texts in batch.categories.items()}
        state.history.append(Segment(done[-1], list(batch.keys[start:stop]) if batch.keys else [], categories))
        start = stop
    return Rows.join(done)


def judged(
    points: Observed, reading: Reading, judge: Judge, version: int, settings: StreamSettings, patience: Patience
) -> Rows:
    """The points with their verdicts."""
    judgement = judge.judge(reading, settings.sensitivity)
    anomalous = judgement.anomalous
    if settings.least_duration_seconds and settings.kind is Kind.SERIES:
        anomalous = patience.pages(points, anomalous, settings.least_duration_seconds)
    return points.judged(judgement.scores, anomalous, reading.blame.argmax(axis=1).astype(np.int16), version)


def verdicts_of(rows: Rows, features: list[str], *, with_ids: bool = False) -> Verdicts:
    names: list[str | None] = [*features, None]
    top, ids = [names[j] for j in rows.top.tolist()], rows.ids.tolist() if with_ids else None
    return Verdicts(int(rows.ids[0]), rows.scores.copy(), rows.anomalous.copy(), top, max(rows.versions.tolist()), ids)


def _check_categories(batch: Batch, settings: StreamSettings) -> None:
    if odd := set(batch.categories) ^ (set(settings.categorical) & set(batch.features or ())):
        raise InvalidInputError(f"categories: {min(odd)!r} must be declared categorical and come as text, or neither")


def _place(state: State, times: np.ndarray) -> int:
    """Bring the cursor to the first of these times. Returns how many rows follow on from there."""
    cursor = state.head.cursor
    if length := cursor.run_length(times):
        return length
    rows_after = cursor.seek(state.history, float(times[0]))
    state.context = cursor.level = None
    # The level is slow, so the present one serves a row that is a little late, or behind one wrong clock.
    if rows_after > CONTEXT and isinstance(model := state.model, SeriesModel):
        near = state.history.take(np.array(cursor.context[-3:] or [state.history.ids.start]))
        cursor.level = model.baseline.level_of(model.gauge.clock(near), near.expected[:, : model.gauge.width])
    return cursor.run_length(times)


def _score(state: State, points: Observed) -> Rows:
    if (model := state.model) is None:
        rows = points.unscored()
    else:
        reading = _read_series(state, model, points) if isinstance(model, SeriesModel) else model.read(points)
        rows = judged(points, reading, state.judge, model.version, state.settings, state.head.patience)
        state.head.schedule.observe(reading.alarm, model.patience_rows)
        if model.gauge.unseen and not np.isnan(rows.values[:, model.gauge.unseen]).all():
            state.head.schedule.requested.setdefault("features", int(rows.ids[0]) + WARM_UP_POINTS)
        if state.series:
            _raise_incidents(state, rows, reading, model.step_seconds)
        else:
            propose(state, rows.ids, rows.scores)
    if state.series:
        state.head.cursor.advance(rows)
    return rows


def propose(state: State, ids: np.ndarray, scores: np.ndarray) -> None:
    """Put the best of these events on the agenda."""
    if len(ids) and scores.max() > state.agenda.floor:
        best = np.argsort(-scores, kind="stable")[: state.agenda.SIZE]
        state.edit_agenda().propose(dict(zip(ids[best].tolist(), scores[best].tolist(), strict=True)))


def _read_series(state: State, model: SeriesModel, points: Observed) -> Reading:
    """Read points that follow on from the cursor, and fill in what was expected of them."""
    cursor = state.head.cursor
    level = state.head.level if cursor.level is None else cursor.level
    assert level is not None
    if state.context is None:
        retained = [point_id for point_id in cursor.context if point_id in state.history.ids]
        state.context = state.history.take(np.array(retained)).padded(CONTEXT).observed
    with_past = Observed.join([state.context, points])
    model.expect(with_past, level, CONTEXT)
    state.context = with_past[-CONTEXT:]
    points.expected[:] = with_past.expected[CONTEXT:]
    return model.read(with_past, CONTEXT)


def _raise_incidents(state: State, rows: Rows, reading: Reading, step: float | None) -> None:
    # What was wrong long ago is no part of an incident that is open now.
    apart = state.head.cursor.level is not None and rows.anomalous.any()
    if apart and (current := state.incidents.open) and current.start > rows.times[-1]:
        state.incidents.close()
    for incident in state.incidents.observe(rows, reading.blame, state.features, state.settings, step):
        ids = range(incident.id, incident.last_id + 1)
        if incident.label is None and not any(point_id in ids for point_id in state.agenda.skipped):
            state.edit_agenda().withdraw(ids)
            state.agenda.propose({incident.peak_id: incident.peak_score})
