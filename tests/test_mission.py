"""The mission's checked-in C, flown from raw readings: its modes, its refusals, and what it does after giving up."""

import tomllib

import numpy as np
import pytest

import auvdock
from auvdock import BadInput, Fault
from auvdock.core.guard import Status
from auvdock.core.signal import names
from auvdock.problems import built_in
from auvdock.problems.sea import Sea
from auvdock.problems.sea.autopilot import Autopilot
from auvdock.simulation.loop import Simulator
from auvdock.simulation.outcomes import outcome_names
from auvdock.supervision.mission import deployed, law_problem
from auvdock.targets.host import HostPilot
from support import GENERATED, ROOT

UNSEEN = 5_000_000
KINDS = ["pid", "apg"]


class Mission:
    def __init__(self, bundle):
        self.task, self.pilot, self.simulator = bundle.task, bundle.pilot(), Simulator(bundle.task)
        self.bundle = bundle
        self.modes = list(bundle.controller.ports["mode"].choices)
        self.sea = self.task.scenario("sea")

    def fly(self, scenario, runs, pilot=None, **options):
        return self.simulator.fly(pilot or self.pilot, scenario, range(UNSEEN, UNSEEN + runs), **options)

    def count(self, flights, *outcomes):
        return np.isin(np.take(outcome_names(self.task), flights.outcome), outcomes).sum()

    def story(self, flights, run):
        """The modes of one run, in order."""
        modes = flights.history.ports["mode"][:, run]
        modes = modes[np.isfinite(modes)].astype(int)
        return [self.modes[mode] for mode in modes[np.r_[True, np.diff(modes) != 0]]]

    def truth(self, flights, name):
        return flights.history.truth[..., names(self.task.observations).index(name)]


@pytest.fixture(scope="module", params=KINDS)
def mission(request):
    return Mission(auvdock.load(GENERATED / "auv_sea" / request.param))


def silent(*sensors, **when):
    return {"silence": Fault.parse({"kind": "dropout", "observations": sensors, "lasts": 1000} | (when or {"at": 0}))}


def test_it_enters_at_sea_and_through_a_blackout(mission):
    sea, blackout = mission.fly("sea", 600), mission.fly("blackout", 200)
    assert sea.soft.sum() >= 598
    assert 45 < np.median(sea.time) < 68
    assert blackout.soft.sum() >= 198
    assert np.median(blackout.time) > 60 + 25  # the USBL was silent for 60 s, and it did not enter blind


def test_a_calm_mission_passes_through_its_modes_in_order(mission):
    flights = mission.fly("calm", 20, record=True)
    assert flights.soft.all()
    for run in range(20):
        story = mission.story(flights, run)
        assert (list(dict.fromkeys(story))[:4], story[-1]) == (["wait", "home", "join", "approach"], "enter")
    assert not flights.statuses.raised(Status.ARRIVED).any()  # until the funnel has it
    assert not mission.fly("sea", 100, hold=True).missed_arrival.any()


class WavingOff(HostPilot):
    """Firmware that orders one wave-off, when the vehicle is this near on its first approach."""

    def __init__(self, mission, distances):
        super().__init__(mission.bundle.controller, mission.bundle.sources())
        self.mission, self.distances = mission, distances

    def reset(self, cmd):
        super().reset(cmd)
        self.ordered, self.obeyed = np.zeros((2, len(cmd)), bool)

    def step(self, obs, runs):
        on_the_axis = np.isin(self.read("mode", runs), [self.mission.modes.index(at) for at in ("approach", "enter")])
        due = runs[on_the_axis & (self.read("estimate", runs)[:, 0] < self.distances[runs]) & ~self.ordered[runs]]
        self.ordered[due] = True
        self.order("wave_off", due)
        answer = super().step(obs, runs)
        self.obeyed[due] = self.read("mode", due) == self.mission.modes.index("go_round")
        return answer


def test_a_wave_off_is_obeyed_for_as_long_as_that_is_possible(mission):
    distances = np.linspace(1, 14, 150)
    firmware = WavingOff(mission, distances)
    assert mission.fly("sea", 150, firmware).soft.sum() >= 149
    assert firmware.obeyed[distances > 7].all()
    assert not firmware.obeyed[distances < 3].any()


@pytest.mark.parametrize("when", [{"at": 0}, {"when": {"range": (0, 25)}}], ids=["from the start", "near the dock"])
def test_with_no_fix_it_gives_up_and_loiters_clear(mission, when):
    flights = mission.fly(mission.sea.but(faults=silent("usbl", "camera", **when)), 12, record=True, periods=2500)
    assert flights.statuses.raised(Status.ABORTED).all()
    assert mission.count(flights, "struck", "grounded", "soft") == 0
    assert [mission.story(flights, run)[-1] for run in range(12)] == ["gave_up"] * 12
    assert np.nanmin(mission.truth(flights, "z_r")[-500:]) > 1.2


def test_it_gives_up_after_its_tries_if_the_current_is_too_strong_to_enter(mission):
    across = mission.sea.but(polar={"start": mission.sea.polar["start"]}, offset={"current_y": (0.55, 0.55)})
    flights = mission.fly(across, 10, record=True, periods=2500)
    assert not flights.docked.any()
    assert mission.count(flights, "struck", "grounded") == 0
    assert flights.statuses.raised(Status.ABORTED).all()
    assert max(mission.story(flights, run).count("go_round") for run in range(10)) == 6


@pytest.mark.parametrize("sensor", ["camera", "dvl"])
def test_without_one_sensor_it_goes_round_sooner_than_strike(mission, sensor):
    flights = mission.fly(mission.sea.but(faults=silent(sensor)), 200)
    assert (flights.soft | flights.statuses.raised(Status.ABORTED)).sum() >= 199
    assert mission.count(flights, "struck", "grounded", "lost") <= 1
    assert flights.soft.mean() > 0.75


def test_a_hand_over_just_before_the_structure_does_not_strike_it(mission):
    near = mission.sea.but(start={"x": (-12, -9), "y": (-1, 1), "z": (-0.5, 0.5)}, polar={})
    flights = mission.fly(near.but(exact_sensors=True), 50)
    assert flights.soft.all()


def test_a_hand_over_with_no_room_to_go_round_enters(mission):
    flights = mission.fly(
        mission.task.scenario("calm").but(start={"x": (-3.5, -2.5), "u": (0.85, 0.85), "n": (60, 60)}, polar={}), 20
    )
    assert flights.soft.all()


ON_THE_APPROACH = {"x_r": (3, 9), "range": (0, 9), "psi_r": (-0.5, 0.5)}


def test_a_signal_lost_on_the_approach_does_not_coast_into_the_dock(mission):
    flights = mission.fly(mission.sea.but(faults=silent("gyro", when=ON_THE_APPROACH, lasts=15)), 60, record=True)
    lost = np.nan_to_num(flights.history.status).astype(int) & Status.SIGNAL_LOST != 0
    assert mission.count(flights, "struck", "grounded") == 0
    assert lost.any(axis=0).mean() > 0.5
    assert (flights.history.cmd[lost] == 0).all()


def test_it_docks_without_its_tachometer_and_says_so(mission):
    flights = mission.fly(mission.sea.but(faults=silent("tachometer")), 60)
    assert flights.soft.all()
    assert not flights.statuses.raised(Status.SIGNAL_LOST).any()
    assert (flights.statuses.suspect_steps > 0.9 * flights.steps).all()


def test_a_compass_that_jumps_before_the_last_chance_sends_it_round(mission):
    jump = {"kind": "outlier", "observations": "psi", "when": ON_THE_APPROACH, "lasts": 1000, "size": 0.17}
    flights = mission.fly(mission.sea.but(faults={"jump": jump}), 60, record=True, periods=1500)
    assert all("go_round" in mission.story(flights, run) for run in range(60))
    assert mission.count(flights, "struck") <= 3  # the compass stays wrong, and may mislead a later try


def test_a_fix_without_its_age_is_suspect(mission):
    flights = mission.fly(mission.task.scenario("calm").but(faults=silent("usbl_age")), 2, periods=50)
    assert (flights.statuses.suspect_steps == 5).all()


def test_the_autopilot_does_not_steer_with_a_propeller_that_pitches_the_vehicle():
    settings = tomllib.loads((ROOT / "examples/remus100.toml").read_text())
    task = built_in(
        "auv_sea", **{key: value for key, value in settings.items() if key in Sea.model_fields and key != "dock"}
    ).task
    pilot = Autopilot.of(task)
    assert (np.array([pilot.ahead, pilot.up, pilot.starboard]) != 0).tolist() == np.eye(3, dtype=bool).tolist()


def with_the_checked_in_law(tmp_path, **settings):
    problem, saved = built_in("auv_sea", **settings), auvdock.load(GENERATED / "auv_sea/pid").controller
    leg, stages = law_problem(problem).task, {"law": saved.all_stages["law"]}
    law = saved.but(task=leg, observations=leg.observations, stages=stages)
    return Mission(auvdock.save(deployed(problem, law), tmp_path / "bundle"))


def test_a_limit_on_the_speed_near_the_dock_is_kept(tmp_path):
    limited = with_the_checked_in_law(tmp_path, dock={"zone_radius": 20, "zone_speed": 1.3})
    flights = limited.fly("blackout", 60, record=True)
    speed = np.hypot.reduce([limited.truth(flights, f"{axis}_dot") for axis in "xyz"])
    assert flights.soft.sum() >= 59
    assert 1.0 < speed[limited.truth(flights, "range") < 20].max() < 1.3
    assert np.nanmax(speed) > 2.5
    heedless = auvdock.load(GENERATED / "auv_sea/pid").pilot()
    assert limited.count(limited.fly("sea", 20, heedless), "too fast near the dock") == 20


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mission": {"height": 0.8}}, "above the structure"),
        ({"mission": {"farthest": 100}}, "can start lost"),
        ({"mission": {"join_distance": 5}}, "to go round in time"),
    ],
)
def test_a_pattern_that_cannot_be_flown_is_refused(settings, cause):
    with pytest.raises(BadInput, match=cause):
        law_problem(built_in("auv_sea", **settings))


def test_the_autopilot_limits_the_pitch_of_a_law_that_dives_during_an_approach():
    mission = Mission(auvdock.load(GENERATED / "auv_sea/pid"))
    sources = mission.bundle.sources()
    dive = "cmd[CMD_DELTA_S] = (obs[0] < 20.0f) ? 0.26f : "  # the virtual dock of homing is always farther
    sources["auv_sea_pid.c"] = sources["auv_sea_pid.c"].replace("cmd[CMD_DELTA_S] = ", dive, 1)
    flights = mission.fly("calm", 30, HostPilot(mission.bundle.controller, sources), record=True, periods=600)
    assert 0.4 < np.nanmax(np.abs(mission.truth(flights, "theta_r"))) < 0.7
    assert mission.count(flights, "lost") == 0
