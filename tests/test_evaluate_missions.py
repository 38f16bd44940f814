"""A controller with sensors and ports is evaluated on its estimate, its tries and its arrivals too."""

from contextlib import nullcontext

import numpy as np
import pytest

from auvdock import Limit, Scenario, evaluate, load_project, save
from auvdock.assess.isolated import Program
from auvdock.assess.sweeps import sweeps
from auvdock.cli.evaluation_text import show
from auvdock.core.guard import Status
from auvdock.core.scenario import Polar
from auvdock.core.signal import names
from auvdock.simulation.loop import Simulator
from auvdock.targets.host import HostPilot
from shuttle import pilot_of, shuttle

RUNS = 200


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return save(pilot_of(), tmp_path_factory.mktemp("shuttle"))


def flown_by(monkeypatch, bundle, step):
    """`step(pilot, obs, runs)` takes the place of the C's own, which is `HostPilot.step`."""
    pilot = type("Changed", (HostPilot,), {"step": step})
    monkeypatch.setattr(Program, "pilot", lambda _: nullcontext(pilot(bundle.controller, bundle.sources())))
    return evaluate(bundle, runs=RUNS)


def test_the_estimate_is_set_against_the_truth_from_the_first_fix_on(bundle, capsys):
    result = evaluate(bundle, runs=RUNS)
    history = Simulator(bundle.task).fly(bundle.pilot(), "far", range(RUNS), record=True).history
    located = history.ports["mode"] > 0
    error = (history.ports["estimate"] - history.truth)[located][:, 0]
    within = np.abs(error) <= 3 * history.ports["uncertainty"][located][:, 0]
    [position] = result.navigation.accuracies
    assert 0.5 < within.mean() < 0.99 and result.navigation.steps == located.sum()
    assert position.within == result.navigation.goal_within == pytest.approx(within.mean())
    assert position.rms_error == pytest.approx(np.sqrt(np.mean(error**2)), rel=1e-3)
    assert result.modes["approach"] == pytest.approx(0.1 * (history.ports["mode"] == 1).sum() / RUNS, rel=1e-3)
    show(result)
    assert f"{within.mean():.2%}" in capsys.readouterr().out


def test_each_time_that_it_goes_round_is_one_more_try(bundle, monkeypatch):
    orders = np.zeros(RUNS, int)

    def step(pilot, obs, runs):
        due = (pilot.read("estimate", runs)[:, 0] > -0.6) & (pilot.read("mode", runs) == 1) & (orders[runs] < runs % 3)
        pilot.order("wave_off", runs[due])
        orders[runs[due]] += 1
        return HostPilot.step(pilot, obs, runs)

    plain = Simulator(bundle.task).fly(bundle.pilot(), "far", range(RUNS))
    tries = flown_by(monkeypatch, bundle, step).tries
    assert tries.first_pass.count == plain.soft[::3].sum()
    assert list(tries.docked_on) == [1, 2, 3] and tries.docked_on[1] == plain.docked[::3].sum()
    assert tries.mean == pytest.approx(2, abs=0.1)


def test_an_arrival_is_early_if_no_dock_follows_within_two_seconds(bundle, monkeypatch):
    plain, periods = Simulator(bundle.task).fly(bundle.pilot(), "far", range(RUNS)), np.zeros(RUNS, int)
    leads = np.where(np.arange(RUNS) % 2, 1.8, 2.3)

    def step(pilot, obs, runs):
        arrived = 0.1 * periods[runs] >= (plain.time - leads)[runs]
        periods[runs] += 1
        return HostPilot.step(pilot, obs, runs)[0], Status.ARRIVED * arrived

    assert flown_by(monkeypatch, bundle, step).arrivals.early.count == (~plain.docked | (leads > 2)).sum()


def test_giving_up_is_a_cause_only_if_nothing_worse_follows(bundle, monkeypatch):
    def step(pilot, obs, runs):
        return np.where(runs % 4 == 0, -1.0, 0)[:, None], Status.ABORTED * (runs % 4 < 2)

    failures = {failure.cause: failure.count for failure in flown_by(monkeypatch, bundle, step).failures}
    assert failures == {"timed out": RUNS / 2, "gave up": RUNS / 4, "position out of bounds": RUNS / 4}


def test_a_window_at_contact_keeps_the_sign_and_the_sensors_alone_are_chance():
    window = Limit(name="speed", observations=["speed"], least=-0.5, most=0.1)
    task = shuttle(soft=[window], scenarios={"behind": Scenario(start={"position": 0.6, "speed": -2})})
    result = evaluate(save(pilot_of(task), "bundle"), runs=50)
    [contact] = result.contact
    assert result.runs == 50 and contact.allowed == "-0.5 to 0.1" and contact.spread.median < -0.5


def test_the_sweeps_scale_a_polar_vector_and_the_noise_of_the_sensors():
    drifting = Scenario(start={"position": -2}, polar={"push": Polar(of=("drift", "speed"), length=(0, 0.1))})
    task = shuttle(scenarios={"drifting": drifting}, stresses={"current": ["drift"]}, required={"drifting": 0.5})
    task = task.but(sensors=task.sensors | {"wheel": task.sensors["wheel"].but(noise={"odometer": 0.05})})
    current, noise, _ = sweeps(save(pilot_of(task), "bundle"), drifting, range(50))
    assert current.levels[2].amount == "push 0 to 0.1 m/s"
    for sweep in (current, noise):
        assert sweep.levels[-1].soft.value < sweep.levels[0].soft.value - 0.1


def test_the_funnel_stops_a_vehicle_over_the_ground():
    class Driving:
        def reset(self, cmd):
            self.seen = []

        def step(self, obs, runs):
            self.seen.append(obs[0])
            return np.array([task.handover]), np.zeros(1, int)

    task, pilot = load_project("auv_sea").problem.task, Driving()
    task = task.but(soft=())
    lined_up = Scenario(start={"x": -1.5}, offset={"current_y": 0.1}, exact_sensors=True)
    flights = Simulator(task).fly(pilot, lined_up, range(1), hold=True)
    dvl = np.array(pilot.seen)[:, [names(task.readings).index(f"dvl_{axis}") for axis in "uvw"]]
    assert flights.soft[0] and flights.missed_arrival[0]
    assert dvl[flights.steps[0], 0] > 0.5 and np.abs(dvl[-3:]).max() < 1e-4
