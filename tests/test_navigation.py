"""The filter on a user's own plant and sensors, against a plain Kalman filter and against the truth."""

import casadi as ca
import numpy as np
import pytest

import small_tasks
from auvdock import (
    BadInput,
    Controller,
    Formula,
    Goal,
    Loop,
    PidLoops,
    Problem,
    Scenario,
    Sensor,
    Signal,
    evaluate,
    load_project,
    save,
    train,
    verify,
)
from auvdock.core.guard import Status
from auvdock.navigation.motion import Motion
from auvdock.navigation.plan import plan_of
from auvdock.supervision.mission import law_problem
from cart import cart, coasting, controller
from navigating import failing, filtering, flown

PERIOD, GAUGE_NOISE, WHEEL_NOISE = 0.1, 0.02, 0.01
STEPS = 150  # by then it no longer shows that the filter does not take its first fix at full weight
DRIFTING = Scenario(start={"position": (-3, -2)}, offset={"drift": (-0.1, 0.1)})


def sensed(gauge=None, wheel=None, **fields):
    """The cart, with a gauge of its position twice a second, and a wheel for its speed. False leaves one out."""
    plant, sensors = cart().plant, {}
    fix, odometer = Signal(name="fix", low=-4, high=4), Signal(name="odometer", low=-3, high=3)
    if gauge is not False:
        figures = {"rate": 2, "noise": {"fix": GAUGE_NOISE}} | (gauge or {})
        sensors["gauge"] = Sensor.define(plant, [fix], lambda x, p: [x["position"]], **figures)
    if wheel is not False:
        figures = {"noise": {"odometer": WHEEL_NOISE}} | (wheel or {})
        sensors["wheel"] = Sensor.define(plant, [odometer], lambda x, p: [x["speed"]], **figures)
    return cart(**{"scenarios": {"drifting": DRIFTING}, "sensors": sensors, "timeout": 30} | fields)


def swinging(obs):
    return [-obs["position"]]


def played(bundle, obs):
    """The estimates, their standard deviations, the commands and the statuses of one run on these readings."""
    pilot, steps = bundle.pilot(), []
    pilot.reset(np.zeros((1, 1)))
    for now in obs:
        cmd, status = pilot.step(np.array([now], float))
        steps.append((pilot.read("estimate")[0], pilot.read("uncertainty")[0], cmd[0, 0], status[0]))
    return [np.array(each) for each in zip(*steps, strict=True)]


def coasting_readings(steps, drift=0.06):
    rng, time = np.random.default_rng(0), PERIOD * np.arange(steps)
    position = -2 + (0.3 + drift) * time
    return position, position + rng.normal(0, GAUGE_NOISE, steps), rng.normal(0.3, WHEEL_NOISE, steps)


def kalman(task, fixes, speeds, gauge_noise=GAUGE_NOISE):
    """The textbook filter of position, speed and drift, with no force. It shares only the prior and the noise."""
    plan = plan_of(task)
    transition, spreading = np.array([[1, PERIOD, PERIOD], [0, 1, 0], [0, 0, 1]]), np.array([[1, PERIOD / 2], [0, 1]])
    noise = np.diag([0, 0, plan.prior[2] / (4 * task.most_periods)])
    noise[:2, :2] = spreading @ np.diag(Motion(plan).walk ** 2) @ spreading.T
    x, p = plan.model.mean, np.diag(plan.prior)
    for step, readings in enumerate(zip(fixes, speeds, strict=True)):
        if step:
            x, p = transition @ x, transition @ p @ transition.T + noise
        for h, reading, sigma in zip(np.eye(3), readings, (gauge_noise, WHEEL_NOISE), strict=False):
            if np.isfinite(reading):
                gain = p @ h / (h @ p @ h + sigma**2)
                x, p = x + gain * (reading - h @ x), p - np.outer(gain, h @ p)
    return x[:2], np.sqrt(np.diag(p))[:2]


def test_on_a_linear_plant_it_is_the_kalman_filter():
    task, (_, fixes, speeds) = sensed(), coasting_readings(STEPS)
    fixes[np.arange(STEPS) % 5 > 0] = np.nan
    estimate, sigma, _, status = played(filtering(task, lambda obs: [0], "filter"), np.c_[fixes, speeds])
    for step in range(100, STEPS, 7):
        mean, deviation = kalman(task, fixes[: step + 1], speeds[: step + 1])
        assert (np.abs(estimate[step] - mean) < 0.1 * deviation).all()
        np.testing.assert_allclose(sigma[step], deviation, rtol=0.03)
    assert not status.any()


@pytest.mark.parametrize("stamped", [True, False])
def test_a_late_reading_is_fused_at_its_own_time(stamped):
    task = sensed(gauge={"latency": (0.2, 0.6) if stamped else 0.4, "stamped": stamped})
    (_, fixes, speeds), obs = coasting_readings(STEPS), np.full((STEPS, 2), np.nan)
    made = np.arange(0, STEPS - 10, 5)
    late = np.resize([2, 6, 3, 5], len(made)) if stamped else np.full(len(made), 4)
    obs[made + late] = np.c_[fixes[made], late * PERIOD]
    bundle = filtering(task, lambda obs: [0], "filter")
    estimate, sigma, *_ = played(bundle, np.c_[obs[:, : 1 + stamped], speeds])
    gauge_noise = np.hypot(GAUGE_NOISE, stamped * 0.3 * PERIOD * 0.36)  # a stamp is trusted to 0.3 periods
    for step in range(100, STEPS, 7):
        arrived = np.where(np.isin(np.arange(STEPS), made[made + late <= step]), fixes, np.nan)
        mean, deviation = kalman(task, arrived[: step + 1], speeds[: step + 1], gauge_noise)
        assert abs(estimate[step, 0] - mean[0]) < deviation[0] / 2  # fused as it came, it would be ten off
        assert sigma[step, 0] == pytest.approx(deviation[0], rel=0.1)


def test_a_latency_that_varies_unstamped_counts_as_noise():
    run = flown(filtering(sensed(gauge={"latency": (0.1, 0.5)}), swinging, "filter"), "drifting", 20, range(200))
    assert run.within("position") > 0.98
    assert run.rms("position", slice(100, None)) < 0.08  # at 2.5 m/s, a fix is up to 0.5 m off


def test_a_scale_is_learnt_and_a_bias_that_nothing_reveals_stays_in_the_uncertainty():
    task = sensed(gauge={"bias": {"fix": (-0.06, 0.06)}}, wheel={"scale": (0.9, 1.1)})
    run = flown(filtering(task, swinging, "filter"), "drifting", 20, range(200))
    assert run.rms("speed", slice(100, None)) < 0.02  # the wheel itself is 0.1 m/s off
    assert run.sigma["position"][-1].min() > 0.06 / np.sqrt(3)
    assert min(run.within("position"), run.within("speed")) > 0.99


def test_outliers_are_set_aside_even_at_the_start():
    task = sensed(gauge={"outliers": {"chance": 0.1, "adds": {"fix": (0.5, 3)}}})
    run = flown(filtering(task, swinging, "filter"), "drifting", 20, range(300))
    assert run.within("position") > 0.99
    assert run.located[50:].mean() > 0.99
    assert (run.status[50::5] & Status.SUSPECT > 0).mean() == pytest.approx(0.1, abs=0.02)


def test_it_follows_a_blow_that_its_model_does_not_have():
    time, rng = PERIOD * np.arange(120), np.random.default_rng(0)
    speed, position = np.where(time < 6, 0.4, -0.4), 0.4 * (6 - np.abs(time - 6)) - 2
    obs = np.c_[rng.normal(position, GAUGE_NOISE), rng.normal(speed, WHEEL_NOISE)]
    estimate, *_, status = played(filtering(sensed(gauge={"rate": None}), lambda obs: [0], "filter"), obs)
    np.testing.assert_allclose(estimate[70:], np.c_[position, speed][70:], atol=0.06)
    assert not (status & Status.SIGNAL_LOST).any()


def test_a_coarse_sensor_at_rest_is_not_taken_for_frozen():
    position = np.minimum(np.arange(200) * 0.005, 0.3) - 2
    obs = np.c_[(position / 0.04).round() * 0.04, np.where(position < -1.7, 0.05, 0)]
    *_, status = played(filtering(sensed(gauge={"rate": None}), lambda obs: [0], "filter"), obs)
    assert not status[100:].any()


def test_a_pendulum_is_tracked_round_and_round_on_its_angle_alone():
    task, angle = small_tasks.pendulum(), Signal(name="encoder", low=-np.pi, high=np.pi, angle=True)
    encoder = Sensor.define(task.plant, [angle], lambda x, p: [x["angle"]], noise={"encoder": 0.005})
    pumping = lambda obs: [ca.tanh(obs["rate"]) * (7 - ca.fabs(obs["rate"]))]  # noqa: E731
    run = flown(filtering(task.but(sensors={"encoder": encoder}), pumping, "filter"), "any", 30, range(30))
    assert np.abs(run.truth["rate"][-100:]).min() > 1
    assert run.within("rate") > 0.99
    assert run.rms("rate", slice(10, None)) < 0.1  # differences of the encoder would give 0.14


def test_a_wheel_alone_is_refused():
    with pytest.raises(BadInput, match="cannot locate the goal in position: none of them measures position"):
        load_project(sensed(gauge=False))


def test_a_parameter_to_estimate_needs_a_size():
    with pytest.raises(BadInput, match="drift is to be estimated, but nothing says how large"):
        load_project(sensed(scenarios={"plain": Scenario(start={"position": -2})}, estimated=["drift"]))


def test_a_law_is_designed_on_the_filters_errors():
    task = sensed()
    designed_on = law_problem(Problem(task)).task
    run = flown(filtering(task, swinging, "filter"), "drifting", 12, range(100))
    assert not designed_on.sensors
    for name, noise in designed_on.scenario("drifting").noise.items():
        assert noise == pytest.approx(run.rms(name, slice(10, 60)), rel=0.3)


def test_a_task_with_sensors_trains_verifies_and_docks():
    task = sensed(gauge={"latency": (0.1, 0.3), "stamped": True, "lost": 0.1})
    gains = {"kp_position": 2, "ki_position": 0.1, "kd_position": 3}
    loops = PidLoops(lambda obs, _: [Loop("position", -obs["position"], -obs["speed"])], gains)
    bundle = train("pid", "cart", Problem(task, hints=(loops,)), preset="quick")
    assert [signal.name for signal in bundle.controller.observations] == ["fix", "gauge_age", "odometer"]
    result = evaluate(bundle, runs=300)
    assert result.soft.value > 0.98
    assert result.arrivals.false.count == 0
    assert result.arrivals.early.value + result.arrivals.missed.value < 0.02  # those that come to rest on the rim
    assert verify(bundle).passed


@pytest.fixture(scope="module")
def docking(tmp_path_factory):
    """A bare law, which saving puts behind the filter."""
    gauge = {"rate": None, "silences": {"every": 1000, "lasts": 1}}
    return save(controller(coasting, sensed(gauge=gauge)), tmp_path_factory.mktemp("cart") / "bundle")


def at_rest(position, steps=40):
    rng = np.random.default_rng(0)
    return np.c_[rng.normal(position, GAUGE_NOISE, steps), rng.normal(0, WHEEL_NOISE, steps)]


@pytest.mark.parametrize(("position", "expected"), [(0, Status.ARRIVED), (4.5, Status.ABORTED)])
def test_it_arrives_and_gives_up_on_the_estimate(docking, position, expected):
    *_, status = played(docking, at_rest(position, 8))
    assert (status[[0, -1]] & (Status.ARRIVED | Status.ABORTED)).tolist() == [0, expected]


def test_a_gauge_that_gives_only_zeros_is_no_arrival(docking):
    *_, status = played(docking, at_rest(0) * [0, 1])
    assert not (status & Status.ARRIVED).any()


def test_with_no_fix_it_waits_and_then_gives_the_safe_command(docking):
    *_, cmd, status = played(docking, at_rest(np.nan, 60))
    assert not cmd.any()
    assert (status[[0, 20, -1]] & Status.SIGNAL_LOST > 0).tolist() == [False, False, True]


def test_a_steady_sensor_that_falls_silent_is_lost_after_the_ride_through(docking):
    run = flown(filtering(docking.task, swinging, "filter"), failing(DRIFTING, "wheel", at=3, lasts=3), 8, range(5))
    assert np.flatnonzero((run.status & Status.SIGNAL_LOST).all(axis=1)).tolist() == list(range(40, 60))


@pytest.mark.parametrize("sensors", [False, True])
def test_the_corner_of_a_cylinders_box_is_no_arrival(sensors):
    task = small_tasks.lander()
    spans = dict.fromkeys(("x", "y", "tilt"), (-1, 1))
    task = task.but(goal=Goal(spans=spans, shape="cylinder", approach="y"))
    if sensors:
        noise = {signal.name: 0.01 for signal in task.observations}
        task = task.but(sensors={"all": Sensor.define(task.plant, task.observations, noise=noise)})
    idle = Formula.trace({"obs": ca.SX.sym("obs", 6)}, {"cmd": [0.8, 0.8]})
    pilot = save(Controller.for_task(task, "pid", {"idle": idle}), "lander").pilot()
    places = np.array([[0.8, 0.8, 0, 0, 0, 0], [0.8, 0, 0.8, 0, 0, 0]])
    pilot.reset(np.full((2, 2), 0.8))
    status = [pilot.step(places + 1e-4 * step)[1] for step in range(5)][-1]
    assert (status & Status.ARRIVED > 0).tolist() == [True, False]
