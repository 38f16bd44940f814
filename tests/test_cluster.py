"""A real Dask scheduler and two workers, on loopback. Each has a folder and a cache of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from collections import deque
from functools import partial
from pathlib import Path

import pytest
from distributed import Client
from joblib import Parallel

from auvdock import BadInput, CheckFailed, Scenario, evaluate, load, train_seeds
from auvdock.assess import campaign, workers
from auvdock.bundle import save
from cart import cart, controller, damped
from support import assert_refused, auvdock

NOISY = cart({"noisy": Scenario(start={"position": (-3, -1)}, noise={"position": 0.3, "speed": 0.5}, delay=2)})


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, a client, and each worker's process and folder."""
    started = []

    def start(program, *arguments):
        home = tmp_path_factory.mktemp(program)
        private = {"AUVDOCK_CACHE": str(home / "cache"), "TMPDIR": str(home)}
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        started.append((subprocess.Popen(command, cwd=home, env=os.environ | private, stderr=subprocess.DEVNULL), home))
        return home

    try:
        card = start("scheduler", "--port", "0", "--scheduler-file", "card.json") / "card.json"
        address = json.loads(wait_for(lambda: card.exists() and card.read_text()))["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, 120)
            yield address, client, started[1:]
    finally:
        for process, _ in started:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_numbers_even_when_it_loses_a_worker(cluster, monkeypatch):
    address, client, crew = cluster
    settings = {"seeds": [3, 4], "project": "dc_motor", "preset": "quick", "runs": 200}
    remote, local = train_seeds("pid", scheduler=address, out="seeds", **settings), train_seeds("pid", **settings)
    assert [at.evaluations for at in remote.trained] == [at.evaluations for at in local.trained]
    fingerprints = [load(f"seeds/seed-{seed}").fingerprint for seed in (3, 4)]
    assert [at.evaluations["wide"].fingerprint for at in remote.trained] == fingerprints
    assert len(set(fingerprints)) == 2

    monkeypatch.setattr(campaign, "BATCH", 100)
    bundle, add, added = save(controller(damped, NOISY), "bundle"), campaign.Tally.add, []
    expected = evaluate(bundle, runs=4000)

    def add_and_lose_a_worker(*arguments):
        added.append(add(*arguments))
        if len(added) == 10:
            crew[0][0].kill()

    monkeypatch.setattr(campaign.Tally, "add", add_and_lose_a_worker)
    assert evaluate(bundle, runs=4000, scheduler=address) == expected
    assert expected.failures and crew[0][0].wait() < 0
    assert all(list(home.glob("cache/builds/*/product*")) for _, home in crew)  # each compiled for itself
    wait_for(lambda: len(client.nthreads()) == 1)


def test_local_processes_give_the_numbers_of_one(monkeypatch):
    bundle = save(controller(damped, NOISY), "bundle")
    expected = evaluate(bundle, runs=3000)
    monkeypatch.setattr(campaign, "_WORTH_A_POOL", 0)
    monkeypatch.setattr(workers, "Parallel", lambda _, **options: Parallel(2, **options))  # even on one core
    assert evaluate(bundle, runs=3000) == expected


def test_a_process_that_dies_or_raises_takes_no_other_with_it():
    queue = deque(
        [("dies", partial(os._exit, 9)), ("raises", partial(int, "x")), ("first", os.getpid), ("second", os.getpid)]
    )
    results = dict(workers.in_own_processes(queue, 2))
    assert isinstance(results["dies"], CheckFailed) and isinstance(results["raises"], ValueError)
    assert os.getpid() not in (results["first"], results["second"])


def test_a_process_goes_on_to_the_next_call_only_if_both_may_share_it():
    queue = deque((label, os.getpid) for label in ("apg", "dqn", "pid", "mpc"))
    pids = dict(workers.in_own_processes(queue, 1, lambda label: label in ("apg", "dqn")))
    assert pids["apg"] == pids["dqn"] and len({pids["dqn"], pids["pid"], pids["mpc"]}) == 3


def test_a_scheduler_that_is_not_there_is_one_line(monkeypatch):
    monkeypatch.setattr(workers, "_TIMEOUT", 0.2)
    with socket.socket() as ours:  # held, so that no one else can be listening there
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(BadInput, match="no Dask scheduler answers"):
            train_seeds("pid", project="dc_motor", scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_the_seeds_command_prints_a_row_a_seed_and_spares_other_folders():
    result = auvdock("seeds", "pid", "--project", "dc_motor", "--count", 1, "--preset", "quick", "--runs", 100)
    assert result.returncode == 0 and result.stdout.splitlines()[2].split()[:3] == ["0", "pid", "wide"]

    Path("kept/seed-1").mkdir(parents=True)
    Path("kept/seed-1/notes.txt").write_text("mine")
    assert_refused(auvdock("seeds", "ddpg", "--out", "kept"), "seed-1")
