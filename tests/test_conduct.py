"""What a controller says is set against the truth: arrivals, giving up, and where its failures end up."""

import json
from contextlib import nullcontext

import numpy as np
import pytest

from auvdock import Goal, evaluate
from auvdock.assess.isolated import Program
from auvdock.bundle import save
from auvdock.core.guard import Status
from auvdock.core.signal import names
from auvdock.problems import built_in
from auvdock.simulation import draws
from auvdock.simulation.grip import held_by_the_dock
from auvdock.simulation.loop import Simulator
from cart import SCENARIOS, cart, coasting, controller
from support import auvdock

SPEEDS = draws.starts(cart(), SCENARIOS["pushed"], np.arange(2000))[0][1]  # it has 1.9 m to go in 10 s
DOCKS, SOFT = SPEEDS >= 0.19, (SPEEDS >= 0.19) & (SPEEDS <= 0.5)


class Coasting:
    """Its status is `says(position, speed)`."""

    def __init__(self, says):
        self.says, self.seen = says, []

    def reset(self, cmd):
        pass

    def step(self, obs, runs):
        self.seen.append(obs)
        return np.zeros((len(obs), 1)), self.says(*obs.T).astype(int)


@pytest.fixture
def evaluated(monkeypatch):
    def evaluated(says):
        monkeypatch.setattr(Program, "pilot", lambda _: nullcontext(Coasting(says)))
        return evaluate(save(controller(coasting), "coaster"), runs=len(SPEEDS))

    return evaluated


def test_an_arrival_is_false_beyond_three_half_widths(evaluated):
    arrivals = evaluated(lambda x, v: Status.ARRIVED * np.where(v > 0.8, x > -1, x > -0.29)).arrivals
    assert (arrivals.false.count, arrivals.missed.count) == ((SPEEDS > 0.8).sum(), 0)
    assert list(arrivals.false_seeds) == np.flatnonzero(SPEEDS > 0.8)[:10].tolist()
    assert arrivals.farthest == pytest.approx(10, abs=0.05)


def test_an_arrival_is_missed_if_it_does_not_come_while_the_dock_holds_the_cart(evaluated):
    """The cart's sensor says zero only while it is held, and a contact is at most a step deep."""
    position = -2 + SPEEDS * 0.05 * np.ceil(1.9 / (SPEEDS * 0.05))
    arrivals = evaluated(lambda x, v: Status.ARRIVED * (v == 0) * (x > -0.095)).arrivals
    assert (arrivals.missed.count, arrivals.missed.runs) == ((SOFT & (position <= -0.095)).sum(), SOFT.sum())
    assert 0 < arrivals.missed.count < SOFT.sum()


def test_the_held_carts_sensors_stay_noisy_for_a_second():
    pilot, noisy = Coasting(lambda x, v: 0 * x), SCENARIOS["still"].but(noise={"position": 0.1, "speed": 0.2})
    flights = Simulator(cart()).fly(pilot, noisy, range(500), hold=True)
    held = np.array(pilot.seen[flights.steps[0] :])
    assert len(held) == 10 and flights.missed_arrival.all()
    assert held.mean(axis=(0, 1)) == pytest.approx([flights.final[0, 0], 0], abs=0.01)
    assert held.std(axis=0, ddof=1).mean(axis=0) == pytest.approx([0.1, 0.2], rel=0.06)


@pytest.mark.parametrize(
    ("task", "fixed", "zeroed"),
    [
        (built_in("auv").task, "x_r z_r theta_r", "x_dot z_dot theta_dot"),
        (built_in("auv3d").task, "x_r y_r z_r phi_r theta_r psi_r", "x_dot y_dot z_dot p q r"),
        (built_in("car_on_hill").task, "position", "velocity"),
        (cart(goal=Goal(spans={"speed": (1, 2)})), "position speed", ""),
    ],
    ids=["auv", "auv3d", "car", "cruise"],
)
def test_what_the_dock_holds_follows_from_the_task(task, fixed, zeroed):
    observed = np.array(names(task.observations))
    assert [" ".join(observed[part]) for part in held_by_the_dock(task)] == [fixed, zeroed]


def test_suspect_steps_and_runs_that_give_up_are_counted(evaluated):
    result = evaluated(lambda x, v: Status.SUSPECT * (x == -2) + Status.ABORTED * (v > 0.9) * (x < -1))
    steps = np.minimum(np.ceil(1.9 / (SPEEDS * 0.1)), 100)
    assert result.suspect == pytest.approx(len(SPEEDS) / steps.sum())
    assert result.gave_up.count == (SPEEDS > 0.9).sum()


def test_failed_runs_are_flown_on_for_a_minute(evaluated):
    straying, slow = evaluated(lambda x, v: Status.ABORTED * (x > 5)).straying, SPEEDS[~DOCKS]
    assert (straying.runs, straying.seconds) == (len(slow), 60)
    assert straying.gave_up == (-2 + 69.9 * slow > 5).sum()
    position, speed = straying.extremes
    assert (position.least, position.most) == pytest.approx((-2 + 10 * slow.min(), -2 + 70 * slow.max()))
    assert (speed.name, speed.unit, speed.most) == ("speed", "m/s", slow.max())


def test_the_command_shows_them_and_the_method():
    folder = save(controller(coasting, origin={"method": "pid, tuned by hand"}), "coaster").folder
    text = auvdock("evaluate", folder, "--runs", 50).stdout
    assert all(words in text for words in ("tuned by hand", "false arrivals", "missed arrivals", "flown on for 60 s"))
    figures = json.loads(auvdock("evaluate", folder, "--runs", 50, "--json").stdout, parse_constant=pytest.fail)
    assert figures["straying"]["runs"] == (~DOCKS[:50]).sum()
    assert (figures["method"], figures["arrivals"]["false"]["runs"]) == ("pid, tuned by hand", 50)
