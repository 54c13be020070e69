"""Trains one stream's next model at a time, off the scoring path."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch

from oddwatch.errors import InvalidInputError, NewerFormatError, UnavailableError
from oddwatch.monitor.engine import Monitor
from oddwatch.store import roster
from oddwatch.store.commands import Adopt, FailTraining
from oddwatch.store.connection import Redis
from oddwatch.store.jobs import Jobs, Lease
from oddwatch.store.roles import WorkerRole
from oddwatch.store.stored import StoredParts
from oddwatch_workers.loop import run_until_stopped

log = logging.getLogger(__name__)

MAX_TRIES = 5

_NICENESS = 10
# Niceness alone still leaves a trainer most of a core that scoring could use. So after a training that had to wait for
# its core, it gives way to scoring for several times as long as that training took.
_CROWDED, _GIVE_WAY = 1.15, 8
_YIELD_SECONDS = 0.0005


@contextmanager
def yielding() -> Iterator[None]:
    """Offer the core often. A scorer that wakes on it would otherwise wait for the kernel's next tick."""
    offering = True

    def offer(*_: object) -> None:
        os.sched_yield()
        if offering:  # A repeating timer would have this interrupt itself without end, while others hold the core.
            signal.setitimer(signal.ITIMER_REAL, _YIELD_SECONDS)

    signal.signal(signal.SIGALRM, offer)
    signal.siginterrupt(signal.SIGALRM, False)  # native code may not expect its system calls to be cut short
    offer()
    try:
        yield
    finally:
        offering = False


class Trainer:
    def __init__(self, client: Redis, *, timeout_seconds: float, device: str) -> None:
        if device != "cpu" and (torch.device(device).index or 0) >= torch.cuda.device_count():
            found = torch.cuda.device_count()
            raise InvalidInputError(f"ODDWATCH_TRAINING_DEVICE: got {device}, and torch finds {found} CUDA devices")
        self._device = device
        self._client, self._jobs, self._timeout_seconds = client, Jobs(client), timeout_seconds
        self._me = roster.Worker.this_process(WorkerRole.TRAINER)
        self._lease: Lease | None = None
        self._leased_at = self._give_way_until = 0.0
        self._stopped = threading.Event()

    def run(self) -> None:
        os.nice(_NICENESS)
        torch.set_num_threads(1)
        threading.Thread(target=self._keep_alive, daemon=True).start()
        run_until_stopped(self._client, self._me, self._step)
        self._stopped.set()

    def _keep_alive(self) -> None:
        """A training outlasts a heartbeat, so a thread renews that and the lease."""
        while not self._stopped.is_set():
            if (lease := self._lease) and time.monotonic() - self._leased_at > self._timeout_seconds:
                log.error("stream %r: training took over %g s; exiting", lease.stream, self._timeout_seconds)
                os._exit(1)  # nothing gentler interrupts native code
            with suppress(UnavailableError):
                roster.beat(self._client, self._me)
                if lease:
                    self._jobs.renew(lease)
            self._stopped.wait(roster.BEAT_SECONDS)

    def _step(self) -> None:
        self._leased_at, worked = time.monotonic(), time.process_time()
        self._lease = lease = self._jobs.lease(give_way=self._leased_at < self._give_way_until)
        try:
            if lease and (result := self._train(lease)):
                self._jobs.deliver(lease, result)
        finally:
            self._lease = None
        if lease and (took := time.monotonic() - self._leased_at) > _CROWDED * (time.process_time() - worked):
            self._give_way_until = time.monotonic() + _GIVE_WAY * took
        self._jobs.wait(0 if lease else roster.BEAT_SECONDS)

    def _train(self, lease: Lease) -> Adopt | FailTraining | None:
        """None leaves the job to a later lease."""
        stored, began = StoredParts(self._client, lease.stream).whole(), time.monotonic()
        if not stored:  # the stream was deleted
            return None
        try:
            monitor = Monitor.open(stored, lambda names: [stored[name] for name in names])
            if lease.tries > MAX_TRIES:
                return FailTraining(
                    lease.attempt, f"{MAX_TRIES} trainers died, timed out or lost Redis in this training"
                )
            with yielding():
                result = monitor.train(self._device)
        except NewerFormatError as error:
            log.warning("stream %r: training stays queued: %s", lease.stream, error)
            self._jobs.forgive(lease)
            return None
        except Exception as error:
            log.exception("stream %r: training failed", lease.stream)
            return FailTraining(lease.attempt, f"{type(error).__name__}: {error}")
        log.debug("stream %r: trained in %.2f s", lease.stream, time.monotonic() - began)
        return Adopt(lease.attempt, result)
