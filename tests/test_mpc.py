"""The MPC, flown as C."""

import math
from dataclasses import replace
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

from auvdock import (
    Actuator,
    BadInput,
    Budget,
    EmulatedPilot,
    Goal,
    Parameter,
    PlanCost,
    Plant,
    Problem,
    Scenario,
    Signal,
    Task,
    cost,
    load,
    load_project,
    train,
)
from auvdock.core.guard import Status
from auvdock.core.signal import names
from auvdock.simulation.loop import Simulator
from auvdock.targets.reference import ReferencePilot
from small_tasks import lander
from support import GENERATED

SEEDS = range(7_000_000, 7_000_200)


def flown(bundle, scenario=None, seeds=SEEDS):
    flights = Simulator(bundle.task).fly(bundle.pilot(), scenario or bundle.task.hardest, seeds, record=True)
    return flights, dict(zip(names(bundle.task.observations), flights.history.truth.T, strict=True))


def sled(rates=lambda x, u, p: [x["speed"], u["push"] + p["slope"]], **scenario):
    states = [Signal(name="position", low=-5, high=5), Signal(name="speed", low=-4, high=4)]
    plant = Plant.define(
        states, [Actuator(name="push", low=-1, high=1)], rates, [Parameter(name="slope", value=0)], 0.05
    )
    goal = Goal(spans={"position": (-0.03, 0.03), "speed": (-0.03, 0.03)})
    runs = Scenario(start={"position": (-3, 3)}, **scenario)
    return Task.define("sled", plant, period=0.1, timeout=20, goal=goal, scenarios={"runs": runs})


@pytest.mark.parametrize(("problem", "share"), [("auv", 0.99), ("auv3d", 0.99), ("rov", 0.98), ("auv_sea", 0.98)])
def test_the_checked_in_bundles_dock(problem, share):
    bundle = load(GENERATED / problem / "mpc")
    assert flown(bundle, seeds=SEEDS if problem in ("auv", "auv3d") else SEEDS[:60])[0].soft.mean() >= share
    assert bundle.pilot().selftest()


def test_it_docks_the_papers_vehicle_in_time():
    flights, _ = flown(load(GENERATED / "auv/mpc"), "paper", SEEDS[:1])
    assert flights.soft[0] and flights.time[0] <= 13.6


def test_on_the_target_it_fits_its_budget_and_gives_the_hosts_bits():
    bundle = load(GENERATED / "auv3d/mpc")
    assert not cost(bundle, "cortex-m4f", Budget(ram=64 * 1024, deadline=bundle.task.period / 4)).broken
    emulated = EmulatedPilot(bundle.controller, bundle.sources(), "cortex-m4f")
    arm, host = (Simulator(bundle.task).fly(at, "rough", SEEDS[:1], True) for at in (emulated, bundle.pilot()))
    assert arm.history.cmd.tobytes() == host.history.cmd.tobytes()


def test_limits_in_a_project_file_are_kept():
    Path("limited.toml").write_text(
        """
        [controllers.mpc.limits]
        pitch = { of = "theta_r", most = 0.2 }
        depth = { of = "z", low = -2.3 }
        near = { of = ["x_dot", "z_dot"], most = 0.7, within = 3 }
        """
    )

    def peaks(bundle):
        flights, obs = flown(bundle)
        speed = np.where(np.hypot(obs["x_r"], obs["z_r"]) < 3, np.hypot(obs["x_dot"], obs["z_dot"]), 0)
        assert flights.soft.mean() > 0.97
        return np.quantile(np.nanmax([np.abs(obs["theta_r"]), speed], axis=2), 0.98, axis=1)

    allowed = [0.2 + math.radians(1), 0.75]
    assert (peaks(load(GENERATED / "auv/mpc")) > allowed).all()
    assert (peaks(train("mpc", "limited", "limited.toml")) < allowed).all()


def test_it_flies_a_plant_with_slow_late_and_rate_limited_actuators():
    task = lander()
    slow = task.plant.but(inputs=[command.but(slew=2, lag=0.15) for command in task.commands])
    task = task.but(plant=slow, handover=[0.8, 0.8], scenarios={"windy": task.scenario("windy").but(delay=3)})
    assert flown(train("mpc", "lander", task))[0].soft.mean() > 0.97


def test_a_steady_disturbance_is_estimated_and_allowed_for():
    task = sled(offset={"slope": (-0.5, 0.5)}, noise={"position": 0.003, "speed": 0.003}, delay=2)
    aware, blind = (flown(train("mpc", f"{n}", task, settings={"disturbances": n}))[0].soft.mean() for n in (1, 0))
    assert aware > 0.97 and blind < 0.7


def test_the_cost_can_be_replaced():
    class Gentle(PlanCost):
        def running(self, task, w, obs, cmd):
            return [*super().running(task, w, obs, cmd), 300 * ca.fmax(ca.fabs(obs["speed"]) - 0.8, 0)]

    usual, gentle = (flown(train("mpc", f"{len(h)}", Problem(sled(), hints=h)))[1] for h in ((), (Gentle(),)))
    assert np.nanmax(np.abs(gentle["speed"])) < 0.7 * np.nanmax(np.abs(usual["speed"]))


def test_a_solve_that_fails_gives_the_safe_command_and_a_fault_and_the_next_starts_afresh():
    """The model has no value beyond 4.5, where a reading puts the sled for a while."""
    task = sled(lambda x, u, p: [x["speed"], u["push"] * ca.sqrt(4.5 - x["position"])]).but(safe=[0.25], bounds=())
    bundle = train("mpc", "rooted", task)
    positions = np.concatenate([np.linspace(4.4, 4.6, 21), np.linspace(4.6, 4.3, 31)])
    for pilot in (bundle.pilot(), ReferencePilot(bundle.controller)):
        pilot.reset(np.zeros((1, 1)))
        cmd, status = map(
            np.ravel,
            zip(*(pilot.step(np.array([[at, 0.01 * (-1) ** k]])) for k, at in enumerate(positions)), strict=True),
        )
        failed = status & Status.FAULT != 0
        assert failed[positions > 4.55].all() and not failed[:3].any() and not failed[-8:].any()
        assert (cmd[failed] == 0.25).all() and (cmd[-8:] < -0.5).all()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"limits": {"pitch": {"of": "theta_r", "most": 15}}}, "for 15 degrees write 0.262"),
        ({"limits": {"pitch": {"of": "pitch", "most": 0.2}}}, "unknown observation or state in the limit pitch"),
        ({"limits": {"depth": {"of": "z_r", "low": -30}}}, "outside the range of z_r"),
        ({"limits": {"depth": {"of": "z_r", "low": 1, "high": -1}}}, "must be below"),
        ({"limits": {"depth": {"of": ["z_r", "x_r"], "high": 1}}}, "a single name"),
        ({"limits": {"depth": {"of": "z_r"}}}, "needs either"),
        ({"weights": {"efort": 1}}, "effort"),
        ({"horizon": 0.5}, "in seconds"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(BadInput, match=cause):
        train("mpc", "refused", replace(load_project("auv"), controllers={}), settings=settings)
