"""A monitor that lets go of its bulky parts, as in a scorer that is short of memory."""

import random

import numpy as np
import pytest

from oddwatch import Answer, Batch, Monitor, StreamSettings
from oddwatch_workers.cache import MonitorCache


class Shelf:
    def __init__(self, settings):
        self.parts, self.fetched = {}, []
        self.monitor = Monitor.open([], self.fetch)
        self.monitor.configure(settings)

    def fetch(self, names):
        self.fetched += names
        return [self.parts[name] for name in names]

    def store(self):
        self.parts = {name: data for name, data in (self.parts | self.monitor.changes()).items() if data is not None}
        self.monitor.shed()


@pytest.mark.parametrize(("kind", "keyed"), [("series", False), ("events", True)])
def test_shedding_changes_no_verdict(kind, keyed):
    rng, settings = np.random.default_rng(0), StreamSettings(kind=kind, retention_points=1000)
    shelf, whole, start = Shelf(settings), Monitor(settings), 0
    for step, size in enumerate([900, *rng.choice([1, 1, 1, 30], 90)]):
        ids = np.arange(start, start := start + size) - 40 * (step % 17 == 16)  # some come late, or again
        batch = Batch(rng.standard_t(3, (size, 2)), 60.0 * ids, keys=list(map(str, ids)) if keyed else None)
        np.testing.assert_array_equal(shelf.monitor.ingest(batch).scores, whole.ingest(batch).scores)
        for monitor in (shelf.monitor, whole):
            if step % 20 == 5:
                monitor.label({monitor.next_id - 300: Answer.ANOMALY})
            monitor.settle()
        shelf.store()
        if step % 30 == 0:
            shelf.monitor = Monitor.open(shelf.parts, shelf.fetch)
    assert shelf.monitor.points(limit=2000) == whole.points(limit=2000)
    assert shelf.monitor.trainings() == whole.trainings()


def test_points_in_order_are_scored_without_fetching_older_history():
    shelf, values = Shelf(StreamSettings()), np.random.default_rng(0).normal(size=(5100, 1))
    shelf.monitor.ingest(Batch(values[:5000], 60.0 * np.arange(5000)))
    shelf.monitor.settle()
    whole = shelf.monitor.nbytes
    for i in range(5000, 5100):
        shelf.monitor.ingest(Batch(values[i : i + 1], [60.0 * i]))
        shelf.store()
    assert all(name >= "history/5000" for name in shelf.fetched)  # only to merge the latest
    assert shelf.monitor.nbytes < whole / 3


def test_a_fleet_a_little_larger_than_the_cache_still_finds_most_of_its_monitors():
    random.seed(0)
    monitor = Monitor()
    cache, found = MonitorCache(100 * monitor.nbytes), []
    for stream in list(map(str, range(110))) * 10:
        found.append(cache.take(stream, "version") is monitor)
        cache.put(stream, "version", monitor)
    assert np.mean(found[110:]) > 0.7
