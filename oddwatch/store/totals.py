"""Counts of what all scorers have done. Each commit adds to its shard's, so none is lost or doubled."""

from collections import defaultdict
from typing import NamedTuple

from oddwatch.settings import Kind
from oddwatch.store import keys
from oddwatch.store.commands import Ingest, Scored
from oddwatch.store.connection import AsyncRedis, execute
from oddwatch.store.entries import Done
from oddwatch.store.flagged import FlaggedEvent


class Totals(NamedTuple):
    points: int
    anomalous: int
    set_aside: int


def counted(done: Done, kind: Kind) -> tuple[dict[str, int], str | None]:
    """What a turn adds to the totals, and the latest event that it flagged, if any."""
    totals: dict[str, int] = defaultdict(int)
    latest = None
    for entry, outcome in done:
        if not isinstance(entry.command, Ingest):
            continue
        if not isinstance(scored := outcome.value, Scored):
            totals["set_aside"] += 1
            continue
        totals["points"] += scored.added[1] - scored.added[0]
        if any(scored.verdicts.anomalous.tolist()) and (rows := _flagged_rows(scored)):
            totals["anomalous"] += len(rows)
            point_id, row = max(rows.items())
            key, time = scored.keys and scored.keys[row], entry.command.batch.timestamps[row]
            feature = scored.verdicts.top_features[row] or ""
            latest = FlaggedEvent(point_id, key or None, float(time), float(scored.verdicts.scores[row]), feature)
    return totals, latest.encoded() if latest and kind is Kind.EVENTS else None


async def read(client: AsyncRedis) -> Totals:
    pipeline = client.pipeline(transaction=False)
    for shard in keys.SHARDS:
        pipeline.hmget(shard.totals, Totals._fields)
    return Totals(*(sum(int(count or 0) for count in each) for each in zip(*await execute(pipeline), strict=True)))


def _flagged_rows(scored: Scored) -> dict[int, int]:
    """By point id, without the keys that were sent before."""
    verdicts = scored.verdicts
    rows = verdicts.anomalous.nonzero()[0].tolist()
    by_id = {verdicts.ids[row] if verdicts.ids else verdicts.first_id + row: row for row in rows}
    return {point_id: row for point_id, row in by_id.items() if point_id >= scored.added[0]}
