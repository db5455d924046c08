import os
import signal
import sys

import pytest

from analysis.parallel import run_tasks
from hare_core.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("analysis.parallel.cpu_count", lambda: 2)


def test_results_come_in_order_from_other_processes():
    results = list(run_tasks([lambda k=k: (k, os.getpid()) for k in range(9)], in_parallel=True))
    assert [k for k, _ in results] == list(range(9)) and os.getpid() not in {pid for _, pid in results}


def test_an_error_in_a_worker_keeps_its_message():
    def fail():
        raise InputError("The file is damaged.")

    with pytest.raises(InputError, match=r"^The file is damaged\.$"):
        list(run_tasks([fail, fail], in_parallel=True))


def test_a_killed_worker_is_an_error_and_not_an_endless_wait():
    with pytest.raises(InputError, match="was killed"):
        list(run_tasks([lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: 1], in_parallel=True))
