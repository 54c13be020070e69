"""Take an analyst's answers, and refit what depends on them."""

from collections.abc import Mapping, Sequence

import numpy as np

from oddwatch.active.aggregator import Aggregator
from oddwatch.active.event_judge import EventJudge
from oddwatch.active.precedents import Precedents
from oddwatch.active.series_judge import SeriesJudge
from oddwatch.batch import Batch
from oddwatch.detectors.level import resist
from oddwatch.errors import TooLargeError
from oddwatch.monitor import rebasing
from oddwatch.monitor.gauge import COUNTER_REACH
from oddwatch.monitor.labels import MAX_LABELS, Example
from oddwatch.monitor.published_model import PublishedModel
from oddwatch.monitor.scoring import points_of
from oddwatch.monitor.series_model import CONTEXT, SeriesModel
from oddwatch.monitor.state import State
from oddwatch.monitor.timeline import window
from oddwatch.published.classifiers import fit_classifier
from oddwatch.published.judge import PublishedJudge
from oddwatch.records import Answer, IncidentState, Label
from oddwatch.rows import Rows

_EXAMPLES_PER_SPAN = 16
_NEAR_PAGE = 0.5  # a normal answer is a precedent only if its point came this close to paging
_LEAST_EPISODE_ROWS = 3
_ECHO_ROWS = 120


def record(
    state: State, answers: Mapping[int, Answer], at: float | None, by: str | None, examples: set[int] | None = None
) -> bool:
    """Label points that are retained or already labelled, and tell whether that changed anything.

    Of a span, only the `examples` teach the aggregator.
    """
    book, history = state.labels, state.history
    _check_room(state, sum(point_id not in book.all for point_id in answers))
    changed = {i: answer for i, answer in answers.items() if i not in book.all or book.all[i].label is not answer}
    if not changed:
        return False
    for point_id, answer in changed.items():
        if point_id in history.ids:
            segment, offset = history.locate(point_id)
            key, time = segment.key(offset), float(segment.rows.times[offset])
        else:
            key, time = book.all[point_id].key, book.all[point_id].timestamp
        # A key that comes again after its point has left history still names one thing, with one answer.
        if key is not None and (former := book.by_key.get(key, point_id)) not in answers:
            book.remove(former)
        asked = state.edit_agenda().answer(point_id) or point_id in book.asked
        book.put(Label(point_id, key, time, answer, at, by, asked=asked), None)
    keep_examples(state, [point_id for point_id in changed if examples is None or point_id in examples])
    answer_incidents(state, list(changed))
    if state.series:
        rebasing.drop_withdrawn(state)
        rebasing.rebase(state, [point_id for point_id, answer in changed.items() if answer is Answer.NEW_NORMAL])
    if state.head.level is not None and (current := state.incidents.open) and current.label is Answer.ANOMALY:
        resist(state.head.level)
    refit(state)
    return True


def record_rows(state: State, batch: Batch, answers: Sequence[Answer], at: float | None, by: str | None) -> None:
    """Label events by key. One that the stream no longer holds, or never did, is learnt from its own values."""
    book, keys = state.labels, batch.keys or []
    latest = {key: row for row, key in enumerate(keys)}
    known = {key: point_id for key in latest if (point_id := id_of_key(state, key)) is not None}
    _check_room(state, len(latest) - sum(point_id in book.all for point_id in known.values()))
    rows, point_id = points_of(batch, state.settings, 0).unscored(), min(book.all, default=0)
    state.head.features = batch.features
    for key, row in latest.items():
        if key not in known:
            point_id = min(point_id, 0) - 1
            book.put(Label(point_id, key, float(rows.times[row]), answers[row], at, by), Example(rows[np.array([row])]))
    if not record(state, {point_id: answers[latest[key]] for key, point_id in known.items()}, at, by):
        refit(state)


def id_of_key(state: State, key: str) -> int | None:
    """The retained or labelled point that has the caller's key."""
    retained = state.history.id_of(key)
    return state.labels.by_key.get(key) if retained is None else retained


def record_span(state: State, ids: np.ndarray, answer: Answer, at: float | None, by: str | None) -> None:
    """Label many retained points alike. A long span would drown the other labels, so only its peaks teach."""
    scores = np.nan_to_num(state.history.take(ids).scores)
    stretches = np.array_split(np.arange(len(ids)), min(len(ids), _EXAMPLES_PER_SPAN))
    peaks = {int(ids[stretch[scores[stretch].argmax()]]) for stretch in stretches}
    record(state, dict.fromkeys(ids.tolist(), answer), at, by, peaks)


def keep_examples(state: State, ids: list[int]) -> None:
    """Copy the rows behind these labels out of history, where they are still there."""
    history = state.history
    times = history.times() if state.series else None
    for point_id in ids:
        if point_id in history.ids:
            rows = history.rows(range(point_id, point_id + 1)) if times is None else window(history, times, point_id)
            # Indexing copies, so that a label does not keep a whole batch in memory.
            state.labels.put(state.labels.all[point_id], _example(state, point_id, rows[np.arange(len(rows))]))


def _example(state: State, point_id: int, rows: Rows) -> Example:
    if not isinstance(model := state.model, SeriesModel):
        return Example(rows)
    incident = state.incidents.of(point_id)
    first, last = (incident.id, incident.last_id) if incident else (point_id, point_id)
    episode = state.history.rows(range(first - COUNTER_REACH, last + 1))
    departures = np.nan_to_num(model.departures(episode)[episode.ids >= first])
    reach = np.zeros((2, len(state.features)))
    reach[:, : model.gauge.width] = departures.min(axis=0, initial=0), departures.max(axis=0, initial=0)
    # An incident that is answered while it goes on may last for any time.
    return Example(rows, reach, CONTEXT if incident and last == state.history.ids[-1] else last - first + 1)


def answer_incidents(state: State, ids: list[int]) -> None:
    """Give the incidents that hold these points the answer of their labels. One anomaly outweighs the rest."""
    for incident_id in set(state.incidents.holding(np.array(ids)).tolist()) - {-1}:
        incident = state.incidents.all[incident_id]
        span = range(incident.id, incident.last_id + 1)
        given = {state.labels.all[point_id].label for point_id in span if point_id in state.labels.all}
        answer = next((a for a in (Answer.ANOMALY, Answer.NEW_NORMAL, Answer.NORMAL) if a in given), None)
        state.incidents.answer(incident_id, answer)
        state.edit_agenda().withdraw(span)
        if answer is Answer.NORMAL and incident.state is IncidentState.OPEN:
            state.incidents.close()  # whatever still pages is of another kind, and deserves its own question
        if answer is None and incident.peak_id in state.history.ids:
            state.agenda.propose({incident.peak_id: incident.peak_score})


def refit(state: State) -> None:
    """Fit the judge to the present model and labels."""
    model, seed = state.model, state.settings.seed
    if model is None:
        return
    ids, anomalous = state.labels.sample(seed, series=state.series)
    if isinstance(model, PublishedModel):
        taught = (
            fit_classifier(state.labels.read(ids, model).vectors, anomalous, model.preset, seed=seed) if ids else None
        )
        state.judge = PublishedJudge(state.untaught_judge, taught)
        return
    if not ids:
        state.judge = state.untaught_judge
        return
    reading = state.labels.read(ids, model)
    if isinstance(model, SeriesModel):
        aggregator = (
            Aggregator.fit(reading.vectors, anomalous, model.background, seed=seed) if anomalous.any() else None
        )
        harmless = np.array(ids)[~anomalous & (reading.alarm >= _NEAR_PAGE)].tolist()
        state.judge = SeriesJudge(
            aggregator,
            _precedents(model, [state.labels.examples[i] for i in harmless]),
            np.sort(reading.times[anomalous]) if aggregator else None,
            _ECHO_ROWS * model.baseline.step,
        )
    else:
        state.judge = EventJudge.fit(reading, anomalous, model.background, seed=seed)


def _precedents(model: SeriesModel, examples: list[Example]) -> Precedents | None:
    if not examples:
        return None
    reach = np.concatenate([example.reach[:, : model.gauge.width] for example in examples if example.reach is not None])
    residuals = model.scales.residuals(reach, reach)
    rows = [max(example.episode_rows, _LEAST_EPISODE_ROWS) for example in examples]
    extents = np.column_stack([residuals.peak.reshape(-1, 2).max(axis=1), rows])
    return Precedents(residuals.departures.reshape(len(examples), 2, -1), extents)


def _check_room(state: State, more: int) -> None:
    if len(state.labels.all) + more > MAX_LABELS:
        raise TooLargeError(f"labels: a stream holds at most {MAX_LABELS}; retract some to make room")
