"""Time the service through HTTP, with durable storage, beside two peers that run in process on the same data.

The peers need `pip install coniferest river`.
"""

import http.client
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import typer

from tests.service.harness import Site, new_site, run

HISTORY, BATCH, SINGLES, SENDERS, LABELS, ANOMALIES = 10_000, 500, 500, 8, 500, 20

Request = tuple[str, str, bytes | None]
Figure = tuple[str, float]


def show(name: str, figure: float) -> None:
    print(json.dumps({name: round(float(figure), 2)}), flush=True)


def generated(rows: int, features: int) -> np.ndarray:
    """Metrics at one point a minute that share a daily cycle, with a spike now and then."""
    rng = np.random.default_rng(0)
    cycle = np.sin(2 * np.pi * np.arange(rows) / 1440)[:, None] * rng.uniform(0, 1, features)
    spikes = (rng.random((rows, 1)) < 0.002) * rng.exponential(1, (rows, features))
    return np.asarray(np.round(cycle + spikes + rng.normal(0, 0.1, (rows, features)), 6))


def batches(values: np.ndarray, start: int, stop: int, size: int) -> Iterator[dict[str, object]]:
    for first in range(start, stop, size):
        yield {
            "values": values[first : first + size].tolist(),
            "timestamps": [60 * i for i in range(first, first + size)],
        }


def send(port: int, requests: list[Request]) -> list[float]:
    """Each request's milliseconds, on one connection. This client is light enough to share the cores."""
    connection, took = http.client.HTTPConnection("127.0.0.1", port), []
    for method, path, body in requests:
        began = time.perf_counter()
        connection.request(method, path, body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        text = reply.read()
        took.append(1e3 * (time.perf_counter() - began))
        if reply.status != (202 if path == "/v1/points" else 200):
            raise RuntimeError(f"{method} {path}: {reply.status} {text[:200]!r}")
    connection.close()
    return took


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def trained_stream(site: Site, values: np.ndarray) -> str:
    """The path of a stream that holds a model and labels."""
    stream = site.stream()
    stream.score(next(batches(values, 0, HISTORY, HISTORY)))
    ids = [query["id"] for query in stream.get("/queries", k=LABELS)["queries"]]
    stream.label(
        *({"id": i, "label": "anomaly" if n < ANOMALIES else "normal"} for n, i in enumerate(ids))
    ).raise_for_status()
    return str(stream.path)


def time_service(site: Site, values: np.ndarray) -> Iterator[Figure]:
    alone, taught, *paths = (trained_stream(site, values) for _ in range(SENDERS + 2))

    def posts(path: str, start: int, stop: int, size: int) -> list[Request]:
        return [("POST", f"{path}/points", json.dumps(body).encode()) for body in batches(values, start, stop, size)]

    def rate(start: int, stop: int, size: int) -> float:
        loads = [posts(path, start, stop, size) for path in paths]
        with ThreadPoolExecutor(SENDERS) as pool:
            return SENDERS * (stop - start) / seconds(lambda: list(pool.map(send, [site.port] * SENDERS, loads)))

    took = send(site.port, posts(alone, HISTORY, HISTORY + SINGLES, 1))
    yield from zip(("one_point_p50_ms", "one_point_p99_ms"), np.quantile(took, [0.5, 0.99]), strict=True)
    turns: list[Request] = []
    for n, post in enumerate(posts(taught, HISTORY, HISTORY + 30, 1)):
        label = {"labels": [{"id": HISTORY + n - 1, "label": "anomaly" if n % 2 else "normal"}]}
        turns += [("POST", f"{taught}/labels", json.dumps(label).encode()), post]
    yield "label_to_score_ms", np.median(np.reshape(send(site.port, turns), (-1, 2)).sum(axis=1))
    for read in ("queries?k=5", "points?limit=100", "points/9000/explanation", "incidents"):
        yield f"{read}_ms", np.median(send(site.port, [("GET", f"{alone}/{read}", None)] * 9))
    yield "one_point_requests_per_s", rate(HISTORY, HISTORY + SINGLES, 1)
    yield "points_per_s", rate(HISTORY + SINGLES, len(values), BATCH)


def time_peers(values: np.ndarray) -> Iterator[Figure]:
    """Neither parses JSON or stores anything. PineForest learns only by a refit, so it is timed with and without."""
    from coniferest.pineforest import PineForest
    from river.anomaly import HalfSpaceTrees

    later = values[HISTORY:]
    forest, starts = PineForest(random_seed=0, n_jobs=1).fit(values[:HISTORY]), range(HISTORY, len(values), BATCH)
    # As many labels as a stream holds, on the rows that it would ask about. To PineForest, -1 is an anomaly.
    asked = values[np.argsort(forest.score_samples(values[:HISTORY]))[:LABELS]]
    answers = np.where(np.arange(LABELS) < ANOMALIES, -1, 1)

    def score(*, refit: bool) -> None:
        fitted = forest
        for start in starts:
            if refit:
                fitted = PineForest(random_seed=0, n_jobs=1).fit_known(values[start - HISTORY : start], asked, answers)
            fitted.score_samples(values[start : start + BATCH])

    yield "pineforest_points_per_s", len(later) / seconds(lambda: score(refit=True))
    yield "frozen_pineforest_points_per_s", len(later) / seconds(lambda: score(refit=False))
    trees, scaled = HalfSpaceTrees(seed=0), (later - later.min(axis=0)) / np.ptp(later, axis=0)
    rows = [dict(enumerate(row)) for row in scaled.tolist()]

    def score_and_learn() -> None:
        for row in rows:
            trees.score_one(row)
            trees.learn_one(row)

    yield "river_points_per_s", len(rows) / seconds(score_and_learn)


def main(features: int = 38, rows: int = 30_000, peers: bool = True) -> None:
    values = generated(HISTORY + SINGLES + rows // BATCH * BATCH, features)
    show("help_s", min(seconds(lambda: run("--help")) for _ in range(3)))
    with new_site() as site:
        show("ready_s", seconds(site.serve))
        for figure in time_service(site, values):
            show(*figure)
    for figure in time_peers(values) if peers else ():
        show(*figure)


if __name__ == "__main__":
    typer.run(main)
