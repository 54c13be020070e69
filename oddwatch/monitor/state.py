"""Everything that a monitor knows, and its stored form: a set of named parts."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from oddwatch.active.event_judge import EventJudge
from oddwatch.active.series_judge import SeriesJudge
from oddwatch.monitor import parts
from oddwatch.monitor.agenda import Agenda
from oddwatch.monitor.fitting import Model
from oddwatch.monitor.history import History
from oddwatch.monitor.incidents import IncidentBook
from oddwatch.monitor.labels import LabelBook
from oddwatch.monitor.patience import Patience
from oddwatch.monitor.rebasing import Rebase
from oddwatch.monitor.schedule import Schedule
from oddwatch.monitor.series_model import SeriesModel
from oddwatch.monitor.timeline import Cursor
from oddwatch.packing import pack, unpack
from oddwatch.published.judge import PublishedJudge
from oddwatch.records import TrainingReport
from oddwatch.rows import Observed
from oddwatch.settings import Kind, StreamSettings

T = TypeVar("T")
Judge = SeriesJudge | EventJudge | PublishedJudge

# What the small objects take in memory, as measured.
_LEAST_BYTES, _REPORT_BYTES, _INCIDENT_BYTES = 40_000, 8000, 700


@dataclass
class Head:
    """The small part that changes with every batch."""

    features: list[str] | None = None
    points: int = 0
    training_error: str | None = None
    schedule: Schedule = field(default_factory=Schedule)
    cursor: Cursor = field(default_factory=Cursor)
    patience: Patience = field(default_factory=Patience)
    level: np.ndarray | None = None
    rebases: list[Rebase] = field(default_factory=list)


class State:
    """The state that the parts with these `names` hold. Whoever changes a part notes it in `changed`.

    The bulky parts are fetched only when something needs them.
    """

    def __init__(self, names: Collection[str] = (), fetch: parts.Fetch | None = None) -> None:
        def read(name: str, kind: Any, default: T) -> T:
            return unpack(stored[name], kind) if name in stored else default

        self.changed = parts.Changes(names, fetch)
        wanted = [name for name in names if not parts.is_bulky(name)]
        stored = dict(zip(wanted, self.changed.fetch(wanted), strict=True))
        self.settings = StreamSettings.model_validate(read(parts.SETTINGS, dict, {}))
        self.head = read(parts.HEAD, Head, Head())
        self.model: Model | None = None
        self.use(read(parts.MODEL, Model, None))
        self._judge: Judge | None = read(parts.JUDGE, Judge, None)
        self.agenda = read(parts.AGENDA, Agenda, Agenda())
        self.history = History(self.changed, self.head.points)
        self.labels = LabelBook(self.changed, stored)
        self.incidents = IncidentBook(self.changed, stored)
        self.context: Observed | None = None  # the cursor's rows, kept at hand

    @cached_property
    def packed(self) -> dict[str, bytes]:
        """The parts that only a change of model needs."""
        names = [name for name in (parts.MODEL, parts.EARLIER_MODEL, parts.PROFILE) if self.changed.is_stored(name)]
        return dict(zip(names, self.changed.fetch(names), strict=True))

    @cached_property
    def trainings(self) -> list[TrainingReport]:
        if not self.changed.is_stored(parts.TRAININGS):
            return []
        return unpack(self.changed.fetch([parts.TRAININGS])[0], list[TrainingReport])

    @property
    def nbytes(self) -> int:
        packed = sum(map(len, vars(self).get("packed", {}).values())) + _REPORT_BYTES * len(
            vars(self).get("trainings", ())
        )
        return (
            _LEAST_BYTES
            + self._model_bytes
            + packed
            + self.history.nbytes
            + self.labels.nbytes
            + _INCIDENT_BYTES * len(self.incidents.all)
        )

    def read_all(self) -> object:
        return self.packed, self.trainings, self.history.times(), self.labels.examples

    def shed(self) -> None:
        self.history.shed()
        self.labels.shed()
        for name in ("packed", "trainings"):
            vars(self).pop(name, None)

    @property
    def series(self) -> bool:
        return self.settings.kind is Kind.SERIES

    @property
    def features(self) -> list[str]:
        return self.head.features or []

    @property
    def version(self) -> int:
        return self.model.version if self.model else 0

    @property
    def untaught_judge(self) -> SeriesJudge | EventJudge:
        return SeriesJudge() if self.series else EventJudge()

    @property
    def judge(self) -> Judge:
        return self._judge or self.untaught_judge

    @judge.setter
    def judge(self, judge: Judge) -> None:
        self._judge = self.changed[parts.JUDGE] = judge

    def use(self, model: Model | None) -> None:
        """Score with this model, under the present settings."""
        if isinstance(model, SeriesModel):
            model = model.ignoring([self.settings.feature(name) for name in self.features])
        self.model, self._model_bytes = model, len(pack(model))

    def keep_packed(self, name: str, data: bytes | None) -> None:
        if data is None:
            self.packed.pop(name, None)
            self.changed.remove(name)
        else:
            self.packed[name] = self.changed[name] = data

    def edit_agenda(self) -> Agenda:
        self.changed[parts.AGENDA] = self.agenda
        return self.agenda

    def take_changes(self) -> dict[str, bytes | None]:
        if self.changed:
            self.head.points = self.history.ids.stop
            self.changed[parts.HEAD] = self.head
        return self.changed.take()
