"""Every Redis key. All the keys that one script touches share a shard's hash tag."""

import zlib
from functools import lru_cache
from typing import NamedTuple

# Tag i hashes into the i-th sixteenth of the slots, so a cluster gets the shards evenly. Part of the stored format.
_TAGS = (18, 3, 61, 58, 19, 2, 60, 141, 106, 1, 67, 49, 103, 0, 66, 48)

ROSTER = b"oddwatch:workers"  # sorted set: worker -> when its heartbeat lapses, or lapsed
RULES = b"oddwatch:rules"  # hash: the rules, their revision, and the last revision that every stream took up
UPTIME = b"oddwatch:uptime"  # hash: when an API last reported, when the last downtime ended, and who does the upkeep
DOWNTIMES = b"oddwatch:downtimes"  # sorted set of the latest downtimes' places, by name
CLAIMS = b"oddwatch:claims"  # hash, which expires: question -> "when the claim lapses, claimant"
JOBS_CHANNEL = "oddwatch:jobs"
REPLY_CHANNEL_PREFIX = "oddwatch:replies:"
SCORER_GROUP = "scorers"

DROPS = b"oddwatch:drops"  # hash: for each reason, how many of the collectors' samples were dropped, and an example
# For each shard, a sorted set: joined stream -> when its waiting parts are next looked at
STAGED = tuple(f"oddwatch:{{{tag}}}:staged".encode() for tag in _TAGS)


class ShardKeys(NamedTuple):
    """What the streams of one shard share. Each holds entries only for streams that exist."""

    wakeups: bytes  # Redis stream: one entry for each stream whose inbox holds anything
    jobs: bytes  # sorted set: stream -> when its training may be leased
    names: bytes  # sorted set, by name
    questions: bytes  # sorted set: stream -> score of its best open question
    behind: bytes  # sorted set: stream -> when its inbox was last empty
    stale: bytes  # sorted set: stream -> since when a newer model has been due
    incidents: bytes  # sorted set of incident places, by name
    open_incidents: bytes  # the open ones among them
    ungrouped: bytes  # those that wait for a group
    grouped: bytes  # sorted set of "group place" for the others, by name
    tagged: bytes  # sorted set of a tag's code followed by a stream's name, by name
    deadlines: bytes  # sorted set: stream -> when to check whether it is silent or has expired
    flagged: bytes  # sorted set of the streams with flagged events that no one has been told of
    totals: bytes  # hash of a few counts, which outlive the streams


class StreamKeys(NamedTuple):
    """What one stream owns."""

    meta: bytes  # hash: layout, status, pace, counters and the tokens that commits compare
    state: bytes  # hash: the monitor's parts
    inbox: bytes  # list of entries, oldest first
    results: bytes  # hash: batch number -> outcome
    receipts: bytes  # hash: digest of an idempotency key -> "batch number, checksum"
    receipt_order: bytes  # list of those digests, oldest first
    set_aside: bytes  # hash: batch number -> entry that could not be scored
    places: bytes  # hash: incident part -> its member in the shard's incident sets
    groups: bytes  # hash: incident part -> its group
    silences: bytes  # hash: incident part -> one of the latest no-data incidents


class AlertKeys(NamedTuple):
    """What the notifier keeps. They share a hash tag with every outbox."""

    version: bytes  # a token that is new with each change of the ledger
    notices: bytes  # hash: incident -> what was told of it, until its group has ended
    fresh: bytes  # set of new incidents that have not been looked at; it expires


class OutboxKeys(NamedTuple):
    """What one receiver owns. Both expire."""

    entries: bytes  # Redis stream of notifications, capped
    tally: bytes  # hash: outcome -> count


ALERTS = AlertKeys(*(f"oddwatch:{{alerts}}:{field}".encode() for field in AlertKeys._fields))
SHARDS = tuple(ShardKeys(*(f"oddwatch:{{{tag}}}:{field}".encode() for field in ShardKeys._fields)) for tag in _TAGS)


def outbox_keys(receiver: str) -> OutboxKeys:
    return OutboxKeys(*(f"oddwatch:{{alerts}}:{field}:{receiver}".encode() for field in OutboxKeys._fields))


def shard_of(name: str) -> int:
    return zlib.crc32(name.encode()) % len(SHARDS)


def staging_keys(name: str) -> tuple[bytes, bytes]:
    """The shard's entry of STAGED, and the list in which a joined stream's parts wait. The list expires."""
    shard = shard_of(name)
    return STAGED[shard], f"oddwatch:{{{_TAGS[shard]}}}:parts:{name}".encode()


@lru_cache(maxsize=16_384)
def stream_keys(name: str) -> StreamKeys:
    # The name comes last, so no name can spell another stream's key or change the hash tag.
    tag = _TAGS[shard_of(name)]
    return StreamKeys(*(f"oddwatch:{{{tag}}}:{field}:{name}".encode() for field in StreamKeys._fields))
