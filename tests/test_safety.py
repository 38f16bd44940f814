"""The checked-in C in closed loop, with sensors that fail and from hand-overs that cannot end in a dock."""

from functools import cache

import numpy as np
import pytest

from auvdock import Fault, Goal, load
from auvdock.core.guard import Status
from auvdock.core.signal import names
from auvdock.simulation.loop import Simulator
from auvdock.targets.reference import ReferencePilot
from support import DOCKING, GENERATED

CLOSED_LOOP = [name for name in DOCKING if "parametric" not in name]
BEST = ["auv/apg", "auv3d/apg"]
SEEDS = range(5_000_000, 5_000_500)


@cache
def simulator(problem):
    return Simulator(load(GENERATED / problem / "pid").task)


def flown(name, seeds=SEEDS, options=None, spoil=lambda obs: obs, **changes):
    """`spoil` does to the readings what no scenario can."""
    flying = simulator(name.split("/")[0])
    scenario = flying.task.scenario("rough").but(**changes)
    pilot = load(GENERATED / name).pilot()
    step, pilot.step = pilot.step, lambda obs, runs: step(spoil(obs), runs)
    return flying.fly(pilot, scenario, seeds, **options or {"record": True})


def raised(flights, status):
    """By period and run."""
    return np.nan_to_num(flights.history.status).astype(int) & status != 0


def positions(name):
    return ["x_r", "y_r", "z_r"] if "3d" in name else ["x_r", "z_r"]


@pytest.mark.parametrize("name", CLOSED_LOOP)
def test_a_controller_that_cannot_dock_gives_up_and_stays_near_the_docks_depth(name):
    """Nothing ends these runs: the goal is moved out of reach, there are no bounds, and the status is ignored."""
    bundle = load(GENERATED / name)
    endless = bundle.task.but(goal=Goal(spans={"x_r": (900, 901)}), bounds=(), timeout=60)
    starts = {"x": (14, 22), "z": (-3.5, 3.5), "theta": (-0.6, 0.6), "u": (0, 2.7), "n": (0, 200)}
    starts |= {"y": (-3.5, 3.5), "psi": (-3.1, 3.1)} if "3d" in name else {}
    flights = Simulator(endless).fly(bundle.pilot(), bundle.task.scenario("rough").but(start=starts), SEEDS[:200], True)
    state = dict(zip(names(bundle.task.plant.states), np.moveaxis(flights.history.state, 2, 0), strict=True))
    assert np.abs(state["z"]).max() < 10
    aborted, arrived = raised(flights, Status.ABORTED), raised(flights, Status.ARRIVED)
    assert aborted[-1].mean() > 0.4 and (aborted | arrived)[-1].mean() > 0.9  # some starts can still dock
    assert not (aborted & arrived).any()
    assert (aborted[1:] >= aborted[:-1]).all()
    assert flights.history.cmd[aborted & (state["u"] > 0)][:, 0].max() <= 0
    assert np.abs(state["u"][-1, aborted[len(aborted) // 2]]).max() < 0.5


@pytest.mark.parametrize("name", DOCKING)
@pytest.mark.parametrize(
    "fault",
    [
        Fault(kind="zero", at=(0, 14)),
        Fault(kind="zero", at=(0, 14), lasts=60),
        Fault(kind="zero", observations=["x_r", "z_r"], at=(0, 14), lasts=60),
        Fault(kind="zero", observations=["x_r", "z_r", "theta_r", "x_dot", "z_dot"], at=0, lasts=(0, 10)),
        Fault(kind="outlier", observations=["x_r"], chance=0.1, size=(-20, 0)),
        Fault(kind="freeze", at=(0, 14), lasts=60),
    ],
    ids=["a zero frame", "zeros for good", "zero positions for good", "navigation starts late", "outliers", "frozen"],
)
def test_no_bad_reading_is_an_arrival(name, fault):
    flights = flown(name, SEEDS[:200], faults={"fault": fault})
    distance = np.linalg.norm(flights.history.truth[..., : len(positions(name))], axis=2)
    rises = np.diff(raised(flights, Status.ARRIVED).astype(int), axis=0, prepend=0) > 0
    assert distance[rises].max(initial=0) < 1


@pytest.mark.parametrize("name", DOCKING)
@pytest.mark.parametrize(
    ("frozen", "lost"), [((), 1), (["x_r"], 1), (["z_r"], 0.6), (["x_dot"], 0.6), (["n"], 0.6)], ids=str
)
def test_a_frozen_feed_is_suspect_at_once_and_then_lost(name, frozen, lost):
    """One channel alone may pass for a coarse sensor at rest, for as long as the others agree with that."""
    flights = flown(name, SEEDS[:100], faults={"fault": Fault(kind="freeze", observations=frozen, at=3, lasts=60)})
    assert raised(flights, Status.SUSPECT)[16].all() and raised(flights, Status.SIGNAL_LOST)[22].mean() >= lost
    assert (flights.history.cmd[raised(flights, Status.SIGNAL_LOST)] == 0).all()


@pytest.mark.parametrize("name", BEST)
@pytest.mark.parametrize(
    "fault", [Fault(kind="zero", at=(0, 14)), Fault(kind="outlier", observations=["x_r"], at=(8, 14), size=(-5, 5))]
)
def test_one_bad_frame_costs_next_to_no_docks(name, fault):
    assert flown(name, faults={"fault": fault}).soft.mean() >= 0.99


@pytest.mark.parametrize("name", BEST)
def test_angles_from_zero_to_a_whole_turn_fly_the_same(name):
    is_angle = [signal.unit == "rad" for signal in load(GENERATED / name).task.observations]
    flights = flown(name, spoil=lambda obs: np.where(is_angle, obs % (2 * np.pi), obs))
    assert flights.soft.mean() >= 0.99 and not raised(flights, Status.OUT_OF_RANGE).any()


@pytest.mark.parametrize("name", BEST)
@pytest.mark.parametrize("between", ["held", "nan"])
def test_positions_once_a_second_are_enough(name, between):
    flights = flown(name, rate=dict.fromkeys(positions(name), 1), between=dict.fromkeys(positions(name), between))
    assert flights.soft.mean() >= 0.97 and not raised(flights, Status.SIGNAL_LOST).any()


@pytest.mark.parametrize("name", BEST)
def test_a_true_but_surprising_reading_wins(name):
    """Navigation is a metre out for three seconds, and then corrects itself."""
    wrong = Fault(kind="outlier", observations=["x_r"], at=0, lasts=3, size=1)
    flights = flown(name, faults={"fault": wrong})
    assert (
        raised(flights, Status.SUSPECT)[15:19].all()
        and not raised(flights, Status.SUSPECT)[19:].any(axis=0).mean() > 0.02
    )
    assert flights.soft.mean() >= 0.99 and not raised(flights, Status.SIGNAL_LOST).any()


@pytest.mark.parametrize("name", CLOSED_LOOP)
def test_with_clean_sensors_a_held_vehicle_arrives_and_next_to_nothing_is_suspect(name):
    flights = flown(name, range(6_000_000, 6_002_000), {"hold": True})
    assert flights.missed_arrival.sum() <= 2
    assert flights.statuses.suspect_steps.sum() < 0.001 * flights.steps.sum()


@pytest.mark.parametrize("name", ["auv/pid", "auv3d/pid", "auv/apg"])
def test_with_clean_sensors_the_monitor_costs_no_docks(name):
    controller = load(GENERATED / name).controller
    bare = ReferencePilot(controller.but(stages={"law": controller.stages["modes"].cases["law"]}))
    assert flown(name).soft.sum() >= simulator(name.split("/")[0]).fly(bare, "rough", SEEDS).soft.sum() - 1


def jittered(obs):
    """As a stale fix is, once it has been moved by a lever arm at the present attitude."""
    return obs + np.random.default_rng(obs.view(np.uint32).sum()).normal(0, 0.001, obs.shape) * (np.arange(7) < 2)


def test_a_fix_is_stale_even_if_its_last_digits_jitter():
    frozen = flown(
        "auv/apg", spoil=jittered, faults={"fix": Fault(kind="freeze", observations=["x_r", "z_r"], at=2, lasts=60)}
    )
    assert raised(frozen, Status.SIGNAL_LOST)[25:35].all() and not raised(frozen, Status.ARRIVED).any()
    assert flown("auv/apg", spoil=jittered, rate={"x_r": 1, "z_r": 1}).soft.mean() >= 0.97


def test_one_wild_fix_that_is_held_does_not_end_the_run():
    wild = Fault(kind="outlier", observations=["z_r"], at=0, size=7)
    assert not raised(flown("auv/apg", rate={"x_r": 1, "z_r": 1}, faults={"first": wild}), Status.ABORTED)[:15].any()


def test_quiet_sensors_that_count_in_steps_are_seldom_lost():
    steps = np.array([0.01, 0.01, 0.002, 0.01, 0.01, 0.001, 1])
    flights = flown("auv/apg", spoil=lambda obs: np.round(obs / steps) * steps, noise={})
    assert raised(flights, Status.SIGNAL_LOST).any(axis=0).mean() < 0.03
