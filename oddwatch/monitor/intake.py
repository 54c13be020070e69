"""Admit a batch to a stream: match its columns, make room for new features, and recognise keys sent before."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

from oddwatch.batch import Batch
from oddwatch.monitor import scoring
from oddwatch.monitor.history import History
from oddwatch.monitor.schedule import WARM_UP_POINTS
from oddwatch.monitor.state import State
from oddwatch.records import Verdicts
from oddwatch.rows import Rows

K = TypeVar("K", bound=Hashable)


def ingest(state: State, batch: Batch, *, once_per_time: bool) -> Verdicts:
    batch, first_id = batch.arranged(state.head.features), state.history.ids.stop
    if batch.keys:
        ids = _ids(batch.keys, state.history.id_of, first_id)
    elif once_per_time and not state.head.cursor.is_before(times := batch.timestamps.tolist()):
        ids = _ids(times, _sent_before(state.history, batch).get, first_id)
    else:
        return scoring.verdicts_of(_admit(state, batch), state.features)
    fresh = np.unique(ids, return_index=True)[1]
    fresh = fresh[ids[fresh] >= first_id]
    if len(fresh) == len(ids):
        return scoring.verdicts_of(_admit(state, batch), state.features, with_ids=True)
    if len(fresh):
        _admit(state, batch[fresh])
    return scoring.verdicts_of(state.history.take(ids), state.features, with_ids=True)


def _admit(state: State, batch: Batch) -> Rows:
    points = scoring.points_of(batch, state.settings, state.history.ids.stop)
    if batch.features != state.head.features:
        _name_features(state, batch.features or [])
    return scoring.take_in(state, batch, points)


def _ids(keys: Sequence[K], id_of: Callable[[K], int | None], next_id: int) -> np.ndarray:
    """Each row's id: that of the retained or earlier row with its key, else a new one."""
    ids: dict[K, int] = {}
    for key in keys:
        if key not in ids:
            known = id_of(key)
            ids[key], next_id = (next_id, next_id + 1) if known is None else (known, next_id)
    return np.array([ids[key] for key in keys])


def _sent_before(history: History, batch: Batch) -> dict[float, int]:
    """The ids of the held rows that these repeat, by time. A row with only other features is the rest of one."""
    times, repeated = history.times(), {}
    for row in np.flatnonzero(np.isin(batch.timestamps, times)):
        held = history.take(np.flatnonzero(times == batch.timestamps[row]) + history.ids.start)
        brought, known = ~np.isnan(batch.values[row]), ~np.isnan(held.values).all(axis=0)
        if not brought.any() or (brought[: len(known)] & known).any():
            repeated[float(held.times[0])] = int(held.ids[0])
    return repeated


def _name_features(state: State, features: list[str]) -> None:
    """New features are missing in all earlier rows, and are judged from the next training on."""
    if state.head.features and (joined := features[len(state.features) :]):
        state.history.widen(len(features), [name for name in joined if name in state.settings.categorical])
        state.labels.widen(len(features))
        state.head.schedule.request("features", state.history.ids.stop + WARM_UP_POINTS)
        state.context = None
    state.head.features = features
