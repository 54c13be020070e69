"""Redis applies a write, and the connection breaks before its reply."""

import select
import socket
import socketserver
import threading
from contextlib import suppress

import pytest

from tests.service.harness import new_site, problem


class Relay(socketserver.ThreadingUnixStreamServer):
    """Stands before a Redis. The next call that holds `marker` goes through, and its reply does not."""

    daemon_threads = True
    marker: bytes | None = None

    def __init__(self, folder):
        super().__init__(str(folder / "relay.sock"), socketserver.BaseRequestHandler)
        self.url, self._target = f"unix://{self.server_address}", str(folder / "redis.sock")

    def finish_request(self, client, _):
        with socket.socket(socket.AF_UNIX) as server, suppress(ConnectionError):
            server.connect(self._target)
            doomed = False
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 20)
                if not data or (doomed and source is server):
                    return
                if source is client and self.marker and self.marker in data:
                    doomed, self.marker = True, None
                (server if source is client else client).sendall(data)


@pytest.fixture(scope="module")
def relayed():
    with new_site() as site, Relay(site.folder) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        site.start_redis()
        site.start_api(redis_url=relay.url)
        site.start_worker("scorer", redis_url=relay.url)
        site.stream().score({"values": [[0]]})  # Redis now knows the scripts, so the next call of each is applied
        yield site, relay
        relay.shutdown()


def test_a_batch_whose_append_went_unanswered_is_stored_once(relayed):
    site, relay = relayed
    stream = site.stream()

    relay.marker = b'"is_batch"'
    problem(stream.post({"values": [[1]]}, key="k"), 503)

    assert [point["id"] for point in stream.everything("points")] == [0]
    assert stream.post({"values": [[1]]}, key="k").json()["first_id"] == 0
    assert stream.score({"values": [[2]]})["first_id"] == 1


def test_a_batch_whose_commit_went_unanswered_is_scored_once(relayed):
    site, relay = relayed
    stream = site.stream()

    relay.marker = b'"replies"'
    first_ids = [stream.score({"values": [[value]]})["first_id"] for value in (1, 2)]

    assert relay.marker is None
    assert first_ids == [0, 1]
    assert [point["values"]["f0"] for point in stream.everything("points")] == [1, 2]


def test_a_label_that_went_unanswered_is_safe_to_repeat(relayed):
    site, relay = relayed
    stream = site.stream()
    stream.score({"values": [[1]]})

    relay.marker = b"LabelPoints"
    problem(stream.label({"id": 0, "label": "anomaly"}), 503)

    assert stream.label({"id": 0, "label": "anomaly"}).is_success
    assert [label["label"] for label in stream.everything("labels")] == ["anomaly"]
