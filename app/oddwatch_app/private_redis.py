"""A durable Redis for one data folder, reachable only by its owner, through a Unix socket."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from oddwatch.errors import ConflictError, InvalidInputError
from oddwatch_app.config import MIB, Config
from oddwatch_app.supervisor import Child
from oddwatch_app.valkey import find_server

_URL_FILE = "redis.url"
_MAX_SOCKET_PATH_BYTES = 100
_LOCK_WAIT_SECONDS = 3  # processes that were just killed need a moment to let go


class PrivateRedis(NamedTuple):
    child: Child
    url: str
    lock: int


@contextmanager
def prepare(data_dir: Path, config: Config) -> Iterator[PrivateRedis]:
    """Lock `data_dir` and describe its server. The folder stays locked while any process holds `lock`."""
    data_dir = data_dir.resolve()
    with ExitStack() as stack:
        try:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = stack.enter_context((data_dir / "lock").open("a")).fileno()
            (data_dir / "redis").mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InvalidInputError(f"--data-dir: cannot use {data_dir}: {error.strerror}") from error
        _acquire(lock, data_dir)

        socket_path = data_dir / "redis.sock"
        if len(bytes(socket_path)) > _MAX_SOCKET_PATH_BYTES:
            socket_path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="oddwatch-"))) / "redis.sock"
        options = {
            "port": 0,
            "unixsocket": socket_path,
            "unixsocketperm": 700,
            "dir": data_dir / "redis",
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "auto-aof-rewrite-min-size": "512mb",
            "rdbcompression": "no",  # numbers hardly shrink, and trying takes a core from scoring
            "zset-max-ziplist-entries": 8,  # each write to a compact sorted set parses all its scores
            "maxmemory": config.private_redis_mib * MIB if config.private_redis_mib else _half_of_memory(),
            "maxmemory-policy": "noeviction",
            "loglevel": "warning",
        }
        command = [str(find_server()), *(word for name, value in options.items() for word in (f"--{name}", str(value)))]
        url = f"unix://{quote(str(socket_path))}"
        (data_dir / _URL_FILE).write_text(url)
        yield PrivateRedis(Child("redis", command, descriptors=[lock]), url, lock)


def find(data_dir: Path) -> str:
    """The URL of the server that was last started for `data_dir`."""
    try:
        return (data_dir / _URL_FILE).read_text()
    except OSError as error:
        raise InvalidInputError(
            f"--data-dir: found no server in {data_dir}; start `oddwatch serve` there, or set ODDWATCH_REDIS_URL"
        ) from error


def _acquire(lock: int, data_dir: Path) -> None:
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise ConflictError(f"--data-dir: another Oddwatch is using {data_dir}") from None
            time.sleep(0.05)


def _half_of_memory() -> int:
    """Rewriting the log forks the server, which can double its memory."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
