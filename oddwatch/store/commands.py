"""What an inbox holds: calls on a stream's monitor, as data. Class and field names are part of the stored format."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Struct

from oddwatch.batch import Batch
from oddwatch.errors import ConflictError, NotFoundError, TooLargeError
from oddwatch.insights import Chart, Distribution, Preview, Progress, View
from oddwatch.records import Answer, Explanation, Incident, Label, Point, Query, Status, Verdicts
from oddwatch.settings import StreamSettings

if TYPE_CHECKING:
    from oddwatch.monitor.engine import Monitor

R = TypeVar("R")

# A page of wide points is cut short, so that a reply always fits Redis's buffer for a subscriber.
MAX_PAGE_VALUES = 20_000


class Scored(Struct, frozen=True):
    """A batch's verdicts and keys, and whether a retraining was due right after it.

    `added` is the range of ids that it added, which leaves out the keys that were sent before.
    """

    verdicts: Verdicts
    keys: list[str] | None
    training: bool
    added: tuple[int, int]


@dataclass(frozen=True)
class Labelled:
    """How many points a call labelled, and whether a retraining was due right after it."""

    labelled: int
    training: bool


@dataclass(frozen=True)
class Unmatched:
    """A row of an import, counted from 0, whose `id` or `key` names no point that the stream holds."""

    row: int
    id: int | None
    key: str | None


@dataclass(frozen=True)
class Imported(Labelled):
    """How many points an import labelled, and the rows that it left out."""

    unmatched: list[Unmatched]


@dataclass(frozen=True)
class PointPage:
    """Points by id. Pass `next` as `after` for the following page; it is null on the last."""

    points: list[Point]
    next: int | None


@dataclass(frozen=True)
class LabelPage:
    """Labels by point id. Pass `next` as `after` for the following page; it is null on the last."""

    labels: list[Label]
    next: int | None


class Command(Struct, Generic[R], tag=True, frozen=True):
    """A call whose result has the type `R`."""

    def apply(self, monitor: Monitor) -> R:
        raise NotImplementedError


class Configure(Command[None], frozen=True):
    settings: dict[str, Any]

    def apply(self, monitor: Monitor) -> None:
        monitor.configure(StreamSettings(**self.settings))


class StoredBatch(Batch):
    """A batch as an inbox gives it back. It was checked on its way in."""

    def __post_init__(self) -> None:
        pass


class Ingest(Command[Scored], frozen=True):
    batch: StoredBatch
    once_per_time: bool = False

    def apply(self, monitor: Monitor) -> Scored:
        held = monitor.next_id
        verdicts = monitor.ingest(self.batch, once_per_time=self.once_per_time)
        if verdicts.ids:
            added = held, max(held, max(verdicts.ids) + 1)
        else:
            added = verdicts.first_id, verdicts.first_id + len(self.batch)
        return Scored(verdicts, self.batch.keys, training=monitor.job is not None, added=added)


class LabelPoints(Command[Imported], frozen=True):
    """`rows` are the values that some answers bring, by key. Unless `partly`, one unmatched answer refuses all."""

    answers: list[tuple[int | str, Answer]]
    at: float
    by: str | None
    rows: Batch | None = None
    partly: bool = False
    notes: list[tuple[int | str, str]] = []

    def apply(self, monitor: Monitor) -> Imported:
        keys = (self.rows and self.rows.keys) or []
        answers, brought = dict(self.answers), set(keys)
        lost = {name for name in answers if name not in brought and not monitor.holds(name)}
        unmatched = [
            Unmatched(row, None, name) if isinstance(name, str) else Unmatched(row, name, None)
            for row, (name, _) in enumerate(self.answers)
            if name in lost
        ]
        if unmatched and not self.partly:
            raise _not_held(unmatched[0], monitor.status())
        named = {name: answer for name, answer in answers.items() if name not in lost and name not in brought}
        if self.rows and named:
            _check_room(monitor, len(brought) + len(named))
        if self.rows:
            monitor.label_rows(self.rows, [answers[key] for key in keys], at=self.at, by=self.by)
        monitor.label(named, at=self.at, by=self.by)
        for name, note in self.notes:
            if name not in lost:
                monitor.annotate(name, note)
        return Imported(len(answers) - len(lost), monitor.job is not None, unmatched)


def _not_held(first: Unmatched, status: Status) -> NotFoundError:
    if first.key is not None:
        return NotFoundError(f"labels: row {first.row}: no retained point has the key {first.key!r}")
    held = f"it retains the ids {status.oldest_id} to {status.points - 1}" if status.points else "it holds no points"
    return NotFoundError(f"labels: row {first.row}: the stream has no point {first.id}; {held}")


def _check_room(monitor: Monitor, more: int) -> None:
    """Before two calls on the monitor, so that the second cannot fail after the first took effect."""
    from oddwatch.monitor.labels import MAX_LABELS  # the API loads this module, and starts without the engine

    if monitor.status().labels + more > MAX_LABELS:
        raise TooLargeError(f"labels: a stream holds at most {MAX_LABELS}; retract some to make room")


class LabelRange(Command[Labelled], frozen=True):
    start: float
    end: float
    answer: Answer
    at: float
    by: str | None
    note: str | None = None

    def apply(self, monitor: Monitor) -> Labelled:
        count = monitor.label_range(self.start, self.end, self.answer, at=self.at, by=self.by)
        if self.note is not None:
            monitor.annotate_range(self.start, self.end, self.note)
        return Labelled(count, training=monitor.job is not None)


class LabelIncident(Command[Labelled], frozen=True):
    incident_id: int
    answer: Answer
    at: float
    by: str | None
    note: str | None = None

    def apply(self, monitor: Monitor) -> Labelled:
        count = monitor.label_incident(self.incident_id, self.answer, at=self.at, by=self.by)
        if self.note is not None:
            incident = ReadIncident(self.incident_id).apply(monitor)
            monitor.annotate_range(incident.start, incident.end, self.note)
        return Labelled(count, training=monitor.job is not None)


class CloseIncident(Command[None], frozen=True):
    def apply(self, monitor: Monitor) -> None:
        monitor.close_incident()


class Retract(Command[None], frozen=True):
    point_id: int

    def apply(self, monitor: Monitor) -> None:
        monitor.retract(self.point_id)


class RetractRange(Command[None], frozen=True):
    start: float
    end: float

    def apply(self, monitor: Monitor) -> None:
        monitor.retract_range(self.start, self.end)


class Skip(Command[None], frozen=True):
    point_id: int

    def apply(self, monitor: Monitor) -> None:
        monitor.skip(self.point_id)


class Unskip(Command[None], frozen=True):
    point_id: int

    def apply(self, monitor: Monitor) -> None:
        monitor.unskip(self.point_id)


class Adopt(Command[None], frozen=True):
    attempt: int
    result: bytes

    def apply(self, monitor: Monitor) -> None:
        monitor.adopt(self.attempt, self.result)


class FailTraining(Command[None], frozen=True):
    attempt: int
    error: str

    def apply(self, monitor: Monitor) -> None:
        monitor.fail_training(self.attempt, self.error)


class Retrain(Command[None], frozen=True):
    def apply(self, monitor: Monitor) -> None:
        monitor.retrain()


class RollBack(Command[None], frozen=True):
    """It names the model to leave, so that a repeated call cannot go back twice."""

    version: int

    def apply(self, monitor: Monitor) -> None:
        if (in_use := monitor.status().model_version) != self.version:
            raise ConflictError(f"version: model {self.version} is not in use; the stream's model_version is {in_use}")
        monitor.roll_back()


class ReadPoint(Command[Point], frozen=True):
    point_id: int

    def apply(self, monitor: Monitor) -> Point:
        return monitor.point(self.point_id)


class ReadPoints(Command[PointPage], frozen=True):
    after: int
    before: int | None
    start: float | None
    end: float | None
    limit: int

    def apply(self, monitor: Monitor) -> PointPage:
        limit = min(self.limit, MAX_PAGE_VALUES // len(monitor.status().features or [""]))
        points = monitor.points(after=self.after, stop=self.before, start=self.start, end=self.end, limit=limit + 1)
        return PointPage(points[:limit], points[limit - 1].id if len(points) > limit else None)


class ReadLabels(Command[LabelPage], frozen=True):
    after: int | None
    limit: int

    def apply(self, monitor: Monitor) -> LabelPage:
        labels = monitor.labels(after=self.after, limit=self.limit + 1)
        return LabelPage(labels[: self.limit], labels[self.limit - 1].id if len(labels) > self.limit else None)


class Explain(Command[Explanation], frozen=True):
    point_id: int

    def apply(self, monitor: Monitor) -> Explanation:
        return monitor.explain(self.point_id)


class ReadQueries(Command[list[Query]], frozen=True):
    k: int
    greedy: int | None
    among: tuple[int, int] | None

    def apply(self, monitor: Monitor) -> list[Query]:
        return monitor.queries(self.k, greedy=self.greedy, among=range(*self.among) if self.among else None)


class ReadOpenQuestions(Command[list[Query]], frozen=True):
    k: int

    def apply(self, monitor: Monitor) -> list[Query]:
        return monitor.open_questions(self.k)


class ReadIncident(Command[Incident], frozen=True):
    incident_id: int

    def apply(self, monitor: Monitor) -> Incident:
        for incident in monitor.incidents():
            if incident.id == self.incident_id:
                return incident
        raise NotFoundError(f"the stream has no incident {self.incident_id}")


class ReadChart(Command[Chart], frozen=True):
    view: View

    def apply(self, monitor: Monitor) -> Chart:
        return monitor.chart(self.view)


class ReadDistributions(Command[list[Distribution]], frozen=True):
    features: list[str]

    def apply(self, monitor: Monitor) -> list[Distribution]:
        return [monitor.distribution(feature) for feature in self.features]


class ReadPreview(Command[Preview], frozen=True):
    def apply(self, monitor: Monitor) -> Preview:
        return monitor.preview()


class ReadProgress(Command[Progress], frozen=True):
    def apply(self, monitor: Monitor) -> Progress:
        return monitor.progress()


AnyCommand = (
    Configure
    | Ingest
    | LabelPoints
    | LabelRange
    | LabelIncident
    | CloseIncident
    | Retract
    | RetractRange
    | Skip
    | Unskip
    | Adopt
    | FailTraining
    | Retrain
    | RollBack
    | ReadPoint
    | ReadPoints
    | ReadLabels
    | Explain
    | ReadQueries
    | ReadOpenQuestions
    | ReadIncident
    | ReadChart
    | ReadDistributions
    | ReadPreview
    | ReadProgress
)
