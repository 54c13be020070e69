"""When a stream is retrained: early and often while history is short, later by point count and on drift."""

from dataclasses import dataclass, field

import numpy as np

WARM_UP_POINTS = 100
_GROWTH = 0.3
LONGEST_WAIT = 2000
_DRIFT_WAIT = 200
_DRIFT_ALARM = 0.6
_USUAL_SHARE = 0.2


@dataclass(frozen=True)
class TrainingJob:
    """A retraining that is due, on the points `first_id <= id < stop_id`. No two share an `attempt`."""

    attempt: int
    version: int
    cause: str
    first_id: int
    stop_id: int


@dataclass
class Schedule:
    """A stream's trainings so far, and what makes the next one due.

    Attributes
    ----------
    published : int
        The highest version adopted. A rollback does not lower it, so no two models share a number.
    drift : float
        A CUSUM of the points that come close to paging, which is due at 1.
    requested : dict
        Other causes, and the point counts at which they fall due.
    """

    job: TrainingJob | None = None
    attempts: int = 0
    published: int = 0
    last_stop: int = 0
    drift: float = 0.0
    requested: dict[str, int] = field(default_factory=dict)

    def observe(self, alarm: np.ndarray, patience_rows: float) -> None:
        """Drift falls due once about so many points more have come close to paging than is usual."""
        if self.drift or alarm.item(alarm.argmax()) > _DRIFT_ALARM:
            totals = self.drift + np.cumsum((alarm > _DRIFT_ALARM) - _USUAL_SHARE) / patience_rows
            self.drift = float(totals[-1] - min(totals.min(), 0))

    def request(self, cause: str, due: int) -> None:
        """Retrain once the stream holds `due` points, whatever else happens."""
        self.requested[cause] = due

    def plan(self, points: int, retention: int) -> None:
        """Make a job if one is due and none is outstanding."""
        if self.job is None and (cause := self._cause(points, retention)):
            self.attempts += 1
            self.job = TrainingJob(self.attempts, self.published + 1, cause, max(points - retention, 0), points)
            self.last_stop = points
            self.requested = {cause: due for cause, due in self.requested.items() if due > points}

    def finish(self) -> None:
        self.job, self.drift = None, 0.0

    def postpone(self, points: int) -> None:
        """Drop any outstanding job, and count toward the next from here."""
        self.finish()
        self.last_stop = points

    def _cause(self, points: int, retention: int) -> str | None:
        for cause, due in self.requested.items():
            if self.attempts and due <= points:
                return cause
        fresh = points - self.last_stop
        if not self.published:
            return "first" if fresh >= WARM_UP_POINTS else None
        if fresh >= min(max(_GROWTH * self.last_stop, WARM_UP_POINTS / 2), LONGEST_WAIT, retention / 2):
            return "count"
        return "drift" if self.drift >= 1 and fresh >= _DRIFT_WAIT else None
