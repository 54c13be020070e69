"""Hold a page back until the series has been off for long enough."""

from dataclasses import dataclass

import numpy as np

from oddwatch.rows import Observed

_FORGIVEN_POINTS = 2  # a lull this short does not restart the wait


@dataclass
class Patience:
    """When the present run of alarms began, and the id of its last point."""

    since: float = 0.0
    last_id: int | None = None

    def pages(self, rows: Observed, alarmed: np.ndarray, least_seconds: float) -> np.ndarray:
        """Which of the `alarmed` rows come at least so long after the start of their run."""
        pages = alarmed.copy()
        for row in np.flatnonzero(alarmed).tolist():
            point_id, time = int(rows.ids[row]), float(rows.times[row])
            if self.last_id is None or point_id - self.last_id > _FORGIVEN_POINTS + 1 or time < self.since:
                self.since = time
            self.last_id = point_id
            pages[row] = time - self.since >= least_seconds
        return pages
