"""A fleet of single-metric streams with trained models and full history, fed many streams to a request.

Training each would take hours, so the streams are copies of one trained stream for each sort of generated metric.
Copies would all fall due for retraining at once, so in each round the share that would be due is asked to retrain.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import typer
from msgspec.structs import replace

from benchmarks.quiet_pager import METRICS, MONDAY
from benchmarks.speed import Figure, Request, send, show
from oddwatch.monitor.schedule import LONGEST_WAIT
from oddwatch.store import keys, snapshots
from tests.service.harness import Site, eventually, new_site

RETAINED, PER_REQUEST, IDLE_SECONDS = 10_000, 500, 30
_ROLES = ("api", "scorer", "trainer", "-server")


def populate(site: Site, streams: int, values: np.ndarray) -> None:
    originals: list[snapshots.Snapshot] = []
    times = (MONDAY + 60 * np.arange(RETAINED)).tolist()
    for column in values.T:
        stream = site.stream()
        # The last points go one by one, so that it also holds as many batches' verdicts as it may.
        for rows in np.split(np.arange(RETAINED), [5000, *range(RETAINED - 200, RETAINED)]):
            stream.score({"values": column[rows, None].tolist(), "timestamps": [times[row] for row in rows]})
        originals += filter(None, [snapshots.take(site.redis, stream.name)])
        site.http.delete(stream.path).raise_for_status()
    for n in range(streams):
        snapshots.put(site.redis, replace(originals[n % len(originals)], name=f"s{n}"))


def requests(names: list[str], bodies: Callable[[int], object]) -> list[Request]:
    """One batch for each stream."""
    groups = (range(start, min(start + PER_REQUEST, len(names))) for start in range(0, len(names), PER_REQUEST))
    documents = ({"streams": {names[n]: bodies(n) for n in group}} for group in groups)
    return [("POST", "/v1/points", json.dumps(document).encode()) for document in documents]


def count(site: Site, index: str) -> int:
    pipeline = site.redis.pipeline(transaction=False)
    for shard in keys.SHARDS:
        pipeline.zcard(getattr(shard, index))
    return sum(pipeline.execute())


def scored(site: Site) -> int:
    return sum(int(site.redis.hget(shard.totals, "points") or 0) for shard in keys.SHARDS)


def as_scored(site: Site, load: list[Request]) -> Iterator[Request]:
    """Never more than a few requests ahead of the scorer, so that it has hardly any backlog."""
    for request in load:
        while count(site, "behind") > 2 * PER_REQUEST:
            time.sleep(0.05)
        yield request


def by_the_clock(site: Site, load: list[Request], rate: float) -> Iterator[Request]:
    """So many points a second, however the scorer fares. Shows what waits, ten times along the way."""
    began, before = time.perf_counter(), scored(site)
    for number, request in enumerate(load, start=1):
        yield request
        time.sleep(max(began + number * PER_REQUEST / rate - time.perf_counter(), 0))
        if number % max(len(load) // 10, 1) == 0:
            show("sent_per_s", number * PER_REQUEST / (time.perf_counter() - began))
            show("waiting_points", number * PER_REQUEST - (scored(site) - before))
            show("waiting_retrainings", count(site, "stale"))


def feed(site: Site, load: Iterable[Request], retrained: Iterable[str] = ()) -> None:
    due, asked = iter(retrained), []
    with ThreadPoolExecutor(32) as aside:  # asking for a retraining waits for the scorer
        for number, request in enumerate(load):
            send(site.port, [request])
            if number % (LONGEST_WAIT // PER_REQUEST) == 0 and (name := next(due, None)):
                asked.append(aside.submit(site.http.post, f"/v1/streams/{name}/models"))
    replies = [each.result() for each in asked]
    # A call that no scorer answers in time gets 503, and takes effect all the same.
    answered = [reply.raise_for_status() for reply in replies if reply.status_code != 503]
    if replies:
        show("calls_with_503", len(replies) - len(answered))
    eventually(lambda: not count(site, "behind"))


class Usage:
    """The CPU seconds that each child of `serve` has used since this was made."""

    def __init__(self, supervisor: int) -> None:
        self.children = {
            f"{role.replace('-server', 'redis')}{n or ''}": child
            for role in _ROLES
            for n, child in enumerate(c for c in psutil.Process(supervisor).children() if role in " ".join(c.cmdline()))
        }
        self._before = self._read()

    def since(self) -> dict[str, float]:
        return {role: seconds - self._before[role] for role, seconds in self._read().items()}

    def _read(self) -> dict[str, float]:
        return {role: sum(child.cpu_times()[:2]) for role, child in self.children.items()}


def time_fleet(site: Site, supervisor: int, streams: int, rounds: int, rate: float) -> Iterator[Figure]:
    rng, minutes = np.random.default_rng(0), np.arange(RETAINED + rounds + 1)
    values = np.column_stack([metric(minutes, rng)[0] for metric in METRICS]).round(3)
    empty = site.redis.info()["used_memory"]
    populate(site, streams, values)
    yield "redis_kb_per_stream", (site.redis.info()["used_memory"] - empty) / streams / 1000
    eventually(lambda: not site.redis.info()["aof_rewrite_in_progress"], 600)

    def round_of(row: int) -> list[Request]:
        bodies = [{"values": [[value]], "timestamps": [MONDAY + 60 * row]} for value in values[row].tolist()]
        return requests([f"s{n}" for n in range(streams)], lambda n: bodies[n % len(bodies)])

    first, *later = map(round_of, range(RETAINED, len(minutes)))
    began = time.perf_counter()
    feed(site, as_scored(site, first))
    yield "first_round_s", time.perf_counter() - began  # every stream is loaded from Redis
    load = [request for each in later for request in each]
    usage, began = Usage(supervisor), time.perf_counter()
    feed(site, by_the_clock(site, load, rate) if rate else as_scored(site, load), (f"s{n}" for n in range(streams)))
    eventually(lambda: not count(site, "stale"), 600)
    yield "points_per_s", streams * rounds / (time.perf_counter() - began)
    for role, seconds in usage.since().items():
        yield f"{role}_cpu_us_per_point", 1e6 * seconds / streams / rounds
        yield f"{role}_mib", usage.children[role].memory_info().rss / 2**20
    for read in ("streams?limit=100", "queries?k=5", "incidents", "groups"):
        yield f"{read}_ms", np.median(send(site.port, [("GET", f"/v1/{read}", None)] * 9))


def time_first_models(site: Site, streams: int) -> Iterator[Figure]:
    rng, times = np.random.default_rng(0), (MONDAY + 60 * np.arange(100)).tolist()
    load = requests(
        [f"new{n}" for n in range(streams)],
        lambda _: {"values": rng.normal(size=(100, 1)).round(3).tolist(), "timestamps": times},
    )
    began = time.perf_counter()
    feed(site, as_scored(site, load))
    eventually(lambda: not count(site, "stale"), 7200)
    yield "first_models_per_s", streams / (time.perf_counter() - began)


def main(streams: int = 10_000, rounds: int = 120, new: int = 1000, scorers: int = 1, rate: float = 0) -> None:
    with new_site() as site:
        supervisor = site.serve(scorers=scorers).pid
        for figure in time_fleet(site, supervisor, streams, rounds, rate):
            show(*figure)
        usage = Usage(supervisor)
        time.sleep(IDLE_SECONDS)
        show("idle_percent_of_a_core", 100 * sum(usage.since().values()) / IDLE_SECONDS)
        for figure in time_first_models(site, new) if new else ():
            show(*figure)


if __name__ == "__main__":
    typer.run(main)
