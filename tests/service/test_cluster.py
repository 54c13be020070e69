"""Several processes of each role, on a real cluster of three nodes."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
import redis

from oddwatch.store import keys
from oddwatch_app.valkey import find_server
from tests.service.harness import Site, Stream, eventually, faulty, free_port, healthy, kill, new_site, run
from tests.service.storm import Sender, check_against_unbroken_run

SLOTS = 16384


def start_node(site, port, bus):
    (folder := site.folder / str(port)).mkdir(exist_ok=True)
    place = ("--bind", "127.0.0.1", "--port", port, "--cluster-port", bus, "--dir", folder, "--loglevel", "warning")
    durable = ("--save", "", "--appendonly", "yes", "--appendfsync", "always")
    return site.spawn(find_server(), *place, *durable, "--cluster-enabled", "yes")


@pytest.fixture(scope="module")
def cluster():
    with new_site() as site:
        site.ports = [(free_port(), free_port()) for _ in range(3)]
        site.processes = [start_node(site, *ports) for ports in site.ports]
        site.nodes = [site.enter_context(redis.Redis("127.0.0.1", port, protocol=2)) for port, _ in site.ports]
        for node, slots in zip(site.nodes, np.array_split(np.arange(SLOTS), 3), strict=True):
            eventually(node.ping)
            node.execute_command("CLUSTER", "ADDSLOTS", *slots.tolist())
            node.execute_command("CLUSTER", "MEET", "127.0.0.1", *site.ports[0])
        eventually(lambda: all(b"state:ok" in node.execute_command("CLUSTER", "INFO") for node in site.nodes))
        site.redis_url = f"redis+cluster://127.0.0.1:{site.ports[0][0]}"
        site.redis = site.enter_context(redis.RedisCluster("127.0.0.1", site.ports[0][0], protocol=2))
        site.start_api()
        site.start_worker("trainer")
        site.scorer = site.start_worker("scorer")
        yield site


def spread_names(count_wanted):
    """Names in shards that lie far apart, so that every node and both scorers get some."""
    shards = np.linspace(0, len(keys.SHARDS) - 1, count_wanted).astype(int)
    return [next(name for n in count() if keys.shard_of(name := f"spread{n}") == shard) for shard in shards]


def test_processes_and_nodes_come_and_go_under_load(cluster):
    other = cluster.enter_context(Site(cluster.folder))
    other.redis_url = cluster.redis_url
    other_api, stop = other.start_api(), threading.Event()
    clients = [cluster.http, other.http] * 2
    senders = [Sender(Stream(clients[n], name), n) for n, name in enumerate(spread_names(4))]

    def send(sender):
        while not stop.is_set():
            sender.step()

    def await_progress():
        targets = [sender.rounds + 2 for sender in senders]
        eventually(lambda: all(s.rounds >= t or j.done() for s, t, j in zip(senders, targets, jobs, strict=True)))

    with ThreadPoolExecutor(len(senders)) as pool:
        jobs = [pool.submit(send, sender) for sender in senders]
        try:
            await_progress()
            cluster.start_worker("scorer")
            await_progress()
            cluster.crash_worker(cluster.scorer)
            kill(cluster.processes[1])
            start_node(cluster, *cluster.ports[1])
            await_progress()
        finally:
            stop.set()
        for job in jobs:
            job.result()

    assert all(node.keys("*:state:spread*") for node in cluster.nodes)
    check_against_unbroken_run(cluster, senders[:2], seed=0)
    for sender in senders[2:]:
        sender.check_stored()
    kill(other_api)


def test_what_spans_streams_spans_the_nodes(cluster, tmp_path):
    stream = cluster.stream(tags={"team": "db"})
    stream.score(healthy(0, 600))
    stream.score(faulty(600, 700, range(650, 658)))

    assert [found["name"] for found in cluster.pages("streams", tag="team=db")] == [stream.name]
    assert eventually(lambda: cluster.pages("groups", tag="team=db"))[0]["streams"] == [stream.name]
    assert cluster.get("/v1/queries", tag="team=db")["queries"][0]["stream"] == stream.name
    assert "oddwatch_backlog_batches" in cluster.http.get("/metrics").raise_for_status().text
    assert run("backup", tmp_path / "backup.zip", redis_url=cluster.redis_url).returncode == 0


def test_a_plain_url_of_a_cluster_node_is_refused(cluster):
    refused = run("api", "--port", 0, redis_url=cluster.redis_url.replace("+cluster", ""))
    assert refused.returncode == 1
    assert "start its URL with redis+cluster://" in refused.stderr


def test_a_failover_loses_only_the_latest_batches_and_sending_them_again_makes_up_for_it(cluster):
    primary, (port, bus) = cluster.nodes[0], (free_port(), free_port())
    process, replica = start_node(cluster, port, bus), cluster.enter_context(redis.Redis("127.0.0.1", port, protocol=2))
    eventually(replica.ping)
    for ports in cluster.ports:
        replica.execute_command("CLUSTER", "MEET", "127.0.0.1", *ports)
    primary.config_set("repl-diskless-sync-delay", 0)
    primary_id = primary.execute_command("CLUSTER", "MYID")
    eventually(lambda: primary_id in replica.execute_command("CLUSTER", "NODES"))
    replica.execute_command("CLUSTER", "REPLICATE", primary_id)
    eventually(lambda: replica.info().get("master_link_status") == "up")
    eventually(lambda: all(b"slave" in node.execute_command("CLUSTER", "NODES") for node in cluster.nodes))
    stream = Stream(cluster.http, next(name for n in count() if keys.shard_of(name := f"failing{n}") == 0))
    stream.score(healthy(0, 600))

    def send(number):
        reply = stream.post(healthy(600 + number, 601 + number), key=f"k{number}")
        return reply.status_code == 200 and reply.json()

    first = [send(0), send(1)]
    eventually(lambda: replica.info()["master_repl_offset"] >= primary.info()["master_repl_offset"])
    process.send_signal(signal.SIGSTOP)
    primary.client_kill_filter(_type="replica")
    first += [send(2), send(3)]
    kill(cluster.processes[0])
    process.send_signal(signal.SIGCONT)
    replica.execute_command("CLUSTER", "FAILOVER", "TAKEOVER")

    assert eventually(lambda: cluster.http.get(stream.path).json().get("points")) == 602
    assert [eventually(lambda n=n: send(n)) for n in range(4)] == first
    assert stream.get()["points"] == 604
