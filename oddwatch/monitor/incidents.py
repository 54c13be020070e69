"""Join the neighbouring anomalous points of a series into incidents."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from oddwatch.clock import muted
from oddwatch.monitor import parts
from oddwatch.packing import unpack
from oddwatch.records import Answer, Incident, IncidentState
from oddwatch.rows import Rows
from oddwatch.settings import StreamSettings

QUIET_POINTS = 10  # an incident ends after this many points in a row that do not page
_SILENT_STEPS = 100  # or after this many steps with none that does
_KEPT = 500
_BLAMED = 5


class IncidentBook:
    """A stream's latest incidents, by id. At most one is `open`: the last."""

    def __init__(self, changes: parts.Changes, stored: Mapping[str, bytes]) -> None:
        self._changes = changes
        self.all = {number: unpack(data, Incident) for number, data in parts.numbered(stored, parts.INCIDENT)}
        latest = next(reversed(self.all.values()), None)
        self.open = latest if latest and latest.state is IncidentState.OPEN else None

    def observe(
        self, rows: Rows, blame: np.ndarray, features: list[str], settings: StreamSettings, step: float | None
    ) -> list[Incident]:
        """Take scored rows in time order, with each one's `blame` by feature. Returns the incidents that they touch.

        `step` is the usual seconds between rows, if their times say anything.
        """
        touched = []
        for run in _runs(rows, step):
            self._close_if_quiet(rows.ids.item(run[0]) - 1, rows.times.item(run[0]), step)
            peak = max(run, key=rows.scores.item)
            touched.append(self._extend(rows, run, peak, _blamed(blame[peak], features), settings))
        self._close_if_quiet(rows.ids.item(-1), rows.times.item(-1), step)
        return touched

    def close(self) -> None:
        if current := self.open:
            self._put(replace(current, state=IncidentState.CLOSED))

    def answer(self, incident_id: int, answer: Answer | None) -> None:
        self._put(replace(self.all[incident_id], label=answer))

    def of(self, point_id: int) -> Incident | None:
        """The incident that this point lies in."""
        return self.all.get(int(self.holding(np.array([point_id]))[0]))

    def holding(self, ids: np.ndarray) -> np.ndarray:
        """The id of the incident that each point lies in, or -1."""
        if not self.all:
            return np.full(len(ids), -1)
        firsts, lasts = np.array([(incident.id, incident.last_id) for incident in self.all.values()]).T
        place = np.searchsorted(firsts, ids, side="right") - 1
        return np.where((place >= 0) & (ids <= lasts[place]), firsts[place], -1)

    def _extend(self, rows: Rows, run: list[int], peak: int, blamed: list[str], settings: StreamSettings) -> Incident:
        quiet = not settings.notify or bool(muted(rows.times[run], settings).all())
        fresh = Incident(
            id=rows.ids.item(run[0]),
            last_id=rows.ids.item(run[-1]),
            start=rows.times.item(run[0]),
            end=rows.times.item(run[-1]),
            points=len(run),
            peak_id=rows.ids.item(peak),
            peak_time=rows.times.item(peak),
            peak_score=rows.scores.item(peak),
            state=IncidentState.OPEN,
            features=blamed,
            muted=quiet,
        )
        if current := self.open:
            fresh = replace(
                fresh if fresh.peak_score > current.peak_score else current,
                id=current.id,
                last_id=fresh.last_id,
                start=min(current.start, fresh.start),
                end=max(current.end, fresh.end),
                points=current.points + fresh.points,
                label=current.label,
                muted=quiet and (current.muted or not settings.notify),
            )
        self._put(fresh)
        if len(self.all) > _KEPT:
            self._changes.remove(f"{parts.INCIDENT}{self.all.pop(next(iter(self.all))).id}")
        return fresh

    def _close_if_quiet(self, point_id: int, time: float, step: float | None) -> None:
        if (current := self.open) and _parted(point_id - current.last_id, time - current.end, step):
            self.close()

    def _put(self, incident: Incident) -> None:
        self.all[incident.id] = self._changes[f"{parts.INCIDENT}{incident.id}"] = incident
        if incident.id == next(reversed(self.all)):
            self.open = incident if incident.state is IncidentState.OPEN else None


def _runs(rows: Rows, step: float | None) -> list[list[int]]:
    """The places of the anomalous rows, split wherever an incident would end."""
    runs: list[list[int]] = []
    for row in rows.anomalous.nonzero()[0].tolist():
        if runs and not _parted(row - (last := runs[-1][-1]) - 1, rows.times.item(row) - rows.times.item(last), step):
            runs[-1].append(row)
        else:
            runs.append([row])
    return runs


def _parted(points: int, seconds: float, step: float | None) -> bool:
    """Whether so many quiet points, over so long, end an incident. Late ones take no time, and silence has none."""
    if step is None:
        return points > QUIET_POINTS
    return (points > QUIET_POINTS and seconds > step * QUIET_POINTS / 2) or seconds > step * _SILENT_STEPS


def _blamed(blame: np.ndarray, features: list[str]) -> list[str]:
    """The worst feature, and any others that are at least half as far out."""
    worst = (-blame).argsort(kind="stable")[:_BLAMED].tolist()
    return [features[j] for j in worst if blame.item(j) >= blame.item(worst[0]) / 2]
