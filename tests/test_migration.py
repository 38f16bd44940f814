"""Bundles that 0.1.0 wrote, which lie in format1/ as it wrote them, still open and can be given the monitor."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import auvdock as api
from auvdock.core.guard import Status
from auvdock.simulation.loop import Simulator
from support import ROOT, auvdock


def released(name):
    return Path(shutil.copytree(ROOT / "tests/format1" / name, name))


@pytest.mark.parametrize("name", ["auv_pid", "auv_dqn", "dc_motor_pid"])
def test_the_migrated_law_gives_the_answers_that_the_old_bundle_stored(name):
    folder = released(name)
    stored = json.loads((folder / "bundle.json").read_text())
    assert (api.load(folder).format, api.load(folder).fingerprint) == (1, stored["fingerprint"])
    api.generate(folder)
    new = api.load(folder)
    assert new.format == 2 and new.controller.origin.items() >= stored["controller"]["origin"].items()
    assert new.task.plant.rates.nodes == tuple(stored["controller"]["task"]["plant"]["rates"]["nodes"])
    pilot, probes = new.pilot(), [probe for probe in stored["selftest"]["probes"] if not probe["status"][0]]
    assert len(probes) > 2
    pilot.reset(np.array([probe["last"] for probe in probes]))
    cmd, _ = pilot.step(np.array([probe["obs"][0] for probe in probes]))
    assert (np.abs(cmd - [probe["cmd"][0] for probe in probes]) <= stored["selftest"]["tolerance"]).all()


def test_old_c_still_flies_but_is_not_verified_until_it_has_the_monitor():
    folder = released("auv_pid")
    old = {path.name: path.read_bytes() for path in folder.glob("*.[ch]")}
    assert api.evaluate(folder, "paper").soft.count == 1
    refused = auvdock("verify", folder)
    assert refused.returncode == 1 and "auvdock generate" in refused.stderr
    assert auvdock("generate", folder).returncode == 0
    assert {name: (folder / f"{name}.bak").read_bytes() for name in old} == old  # it may have been edited
    assert api.verify(folder).failures == []
    assert api.evaluate(folder, "paper").soft.count == 1


def test_a_migrated_vehicle_wraps_its_pitch_and_gives_up():
    new = api.generate(released("auv_dqn"))
    assert "refined through the model" in new.sources()["auv_dqn.h"]
    pilot, level = new.pilot(), np.array([[15, 1, -0.05, 1, 0, 0, 80]] * 2)
    pilot.reset(np.zeros((2, 2)))
    cmd, status = pilot.step(level + np.outer([0, 2 * np.pi], [0, 0, 1, 0, 0, 0, 0]))
    assert (cmd[0] == cmd[1]).all() and not status.any()

    rough = new.task.scenario("rough")
    too_low = rough.but(start={"x": 18, "z": 3.5, "theta": -0.5, "u": 2.5, "n": 200})
    flights = Simulator(new.task).fly(pilot, too_low, range(50), fly_on=True)
    assert flights.stopped.all() and np.abs(flights.strayed[:, :, 1]).max() < 10
    assert not flights.statuses.raised(Status.ARRIVED).any()


def test_training_over_an_old_bundle_keeps_its_c():
    folder = released("dc_motor_pid")
    with (folder / "dc_motor_pid.c").open("a") as source:
        source.write("/* my change */\n")
    api.train("pid", folder, "dc_motor", settings={"rounds": 0})
    assert (folder / "dc_motor_pid.c.bak").read_text().endswith("/* my change */\n")
