import os
import signal
import time

from oddwatch_workers import trainer


def test_a_training_goes_on_though_each_offer_of_its_core_is_taken_up_for_long(monkeypatch):
    waits = []

    def wait_for_the_core():
        waits.append(time.sleep(0.002))

    monkeypatch.setattr(os, "sched_yield", wait_for_the_core)
    with trainer.yielding():
        while len(waits) < 20:
            pass
    while signal.getitimer(signal.ITIMER_REAL)[0]:
        time.sleep(0.001)

    assert 20 <= len(waits) < 100
