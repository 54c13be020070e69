"""Calls on many streams, bundled into one command for each shard."""

import asyncio
from itertools import count, islice

import pytest
from redis.exceptions import ResponseError

from oddwatch.store import keys
from oddwatch.store.connection import connect_async
from oddwatch.store.scripts import Script, try_all
from oddwatch.store.trips import async_line, line
from tests.service.harness import eventually, healthy


@pytest.fixture
def site(site):
    site.start_redis()
    return site


def names_in_one_shard(wanted):
    return list(islice((name for n in count() if keys.shard_of(name := f"s{n}") == 0), wanted))


def test_each_call_of_a_bundle_gets_its_own_reply_or_error(site):
    first, broken, absent, last = names = names_in_one_shard(4)
    for name in (first, last):
        site.redis.hset(keys.stream_keys(name).meta, "layout", name)
    site.redis.set(keys.stream_keys(broken).meta, "no hash")
    script = Script("layout")

    async def read():
        async with connect_async(site.redis_url) as client:
            return await try_all(async_line(client), [script(name) for name in names])

    replies = dict(zip(names, asyncio.run(read()), strict=True))
    site.redis.delete(*(keys.stream_keys(name).meta for name in names))

    assert isinstance(replies.pop(broken), ResponseError)
    assert replies == {first: first.encode(), absent: None, last: last.encode()}


def test_a_shard_full_of_streams_is_stored_and_scored_in_few_commands(site):
    site.start_api()
    names = names_in_one_shard(600)
    site.redis.config_resetstat()
    for row in range(2):
        site.http.post("/v1/points", json={"streams": dict.fromkeys(names, healthy(row, row + 1))}).raise_for_status()
    assert site.redis.info("commandstats")["cmdstat_evalsha"]["calls"] < len(names) / 4
    assert site.redis.zcard(keys.SHARDS[0].behind) == site.redis.zcard(keys.SHARDS[0].deadlines) == len(names)

    site.start_worker("scorer")
    eventually(lambda: not site.redis.exists(keys.SHARDS[0].behind))

    assert {(found["points"], found["backlog_batches"]) for found in site.pages("streams")} == {(2, 0)}
    assert site.redis.xlen(keys.SHARDS[0].wakeups) == 0
    assert site.redis.xpending(keys.SHARDS[0].wakeups, keys.SCORER_GROUP)["pending"] == 0


def test_one_commit_writes_and_removes_more_parts_than_lua_can_unpack(site):
    site.start_api()
    site.start_worker("scorer")
    stream = site.stream(kind="events")
    stream.verdicts(*stream.queue(healthy(0, 4500)))
    state = keys.stream_keys(stream.name).state

    stream.label(*({"id": n, "label": "normal"} for n in range(4500))).raise_for_status()
    assert sum(name.startswith(b"label/") for name in site.redis.hkeys(state)) == 4500

    site.http.delete(f"{stream.path}/labels", params={"start": 0, "end": 2e9}).raise_for_status()
    assert not any(name.startswith(b"label/") for name in site.redis.hkeys(state))


def test_a_line_serves_on_after_its_connection_was_closed(site):
    trip = line(site.redis)
    (number,) = trip([("CLIENT", "ID")])
    site.redis.client_kill_filter(_id=number)

    refusal, echo = trip([("HGET", "too few"), ("ECHO", "again")])

    assert isinstance(refusal, ResponseError)
    assert echo == b"again"


def test_a_request_is_served_after_its_connection_to_redis_was_closed(site):
    site.start_api()
    stream = site.stream()
    stream.queue(healthy(0, 1))
    site.redis.client_kill_filter(_type="normal")
    eventually(lambda: site.http.get(stream.path).is_success)

    assert stream.post(healthy(1, 2), wait=False).status_code == 202
