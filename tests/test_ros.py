"""The exported package, built by colcon and run as real ROS 2 nodes. Simulated time drives all but one of the tests."""

import math
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import auvdock
from auvdock.simulation.loop import Simulator
from cart import cart, pushing
from ros import OUTPUTS, STEPS, Graph, built, enable, fly, launch
from shuttle import pilot_of
from support import GENERATED, ROOT

pytestmark = pytest.mark.needs("ROS 2", "cmake", "make")


@pytest.fixture
def graph():
    graph = Graph()
    yield graph
    graph.close()


@pytest.fixture(scope="module")
def auv3d(tmp_path_factory):
    bundle = auvdock.load(GENERATED / "auv3d/apg")
    return bundle, built(bundle, tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="module")
def auv_sea(tmp_path_factory):
    bundle = auvdock.load(GENERATED / "auv_sea/pid")
    return bundle, built(bundle, tmp_path_factory.mktemp("workspace"))


def rows(graph, first=0):
    return [dict(zip(step.name, step.position, strict=True)) for step in graph.heard(STEPS, first)]


def diagnosed(graph, words, meanwhile=lambda: None):
    def found():
        reports = [report.status[0] for report in graph.heard("diagnostics", -1)]
        return reports and words in " ".join([reports[0].message, *(v.value for v in reports[0].values)]) and reports[0]

    return graph.until(found, meanwhile)


def assert_senses_as_evaluate_does(graph, bundle, scenario, seed, periods):
    """Only at first: the closed loop magnifies the rounding of the poses."""
    wanted = Simulator(bundle.task).fly(bundle.pilot(), scenario, [seed], record=True).history.obs[:periods, 0]
    sensed = [step.position[: wanted.shape[1]] for step in graph.heard(STEPS)[:periods]]
    np.testing.assert_allclose(sensed, wanted, rtol=1e-3, atol=2e-3)


def assert_replays(graph, bundle):
    graph.write_bag("bag")
    replayed = auvdock.replay(bundle, "bag", tolerance=0)
    assert (replayed.findings, replayed.rows) == ((), graph.count(STEPS))
    assert [(at.compared, at.largest) for at in replayed.differences] == [(replayed.rows, 0)] * len(bundle.task.safe)


def test_two_nodes_dock_as_evaluate_does_and_their_bag_replays(graph, auv3d):
    bundle, package = auv3d
    launch(graph, package, {"scenario": "rough", "seed": 4})
    assert graph.count("joint_commands") == graph.count("commands") == 0
    assert fly(graph) == "soft"
    assert graph.heard("commands", -1)[0].data.tolist() == [0, 0, 0]

    assert_senses_as_evaluate_does(graph, bundle, "rough", 4, periods=10)
    assert_replays(graph, bundle)


def test_two_nodes_fly_a_mission_and_their_bag_replays(graph, auv_sea):
    bundle, package = auv_sea
    graph.listen(controller__mode="std_msgs/String", usbl="geometry_msgs/PointStamped")
    launch(graph, package, {"scenario": "sea", "seed": 1})
    assert fly(graph) == "soft"
    assert {"wait", "approach"} <= {mode.data for mode in graph.heard("controller/mode")}
    assert_senses_as_evaluate_does(graph, bundle, "sea", 1, periods=20)
    assert any(step["usbl_age"] > 0.5 for step in rows(graph))
    assert_replays(graph, bundle)


def test_a_silenced_topic_leads_to_the_safe_command(graph, auv3d):
    _, package = auv3d
    launch(graph, package, {"scenario": "", "odometry.silent_after": 1.9})
    enable(graph)
    assert diagnosed(graph, "SIGNAL_LOST; no usable odometry").level == 2
    graph.until(lambda: graph.count(STEPS) > 20)
    steps = rows(graph)
    assert math.isfinite(steps[9]["x_r"]) and math.isnan(steps[10]["x_r"]) and math.isfinite(steps[20]["n"])
    assert steps[9]["Q_m"] > 0
    assert [(step["Q_m"], step["delta_s"], step["delta_r"], step["status"]) for step in steps[15:20]] == [
        (0, 0, 0, 5)
    ] * 5


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_it_sends_the_safe_command_as_it_shuts_down(graph, auv3d, ending):
    _, node = launch(graph, auv3d[1], {"speed": 1e-3})
    enable(graph)
    graph.until(lambda: graph.count("joint_commands"))
    node.send_signal(ending)
    assert node.wait(60) == 0
    graph.until(lambda: graph.count("joint_commands") == 2)
    first, last = graph.heard("joint_commands")
    assert first.effort[0] > 0
    assert (last.name, last.effort[0], *last.position[1:]) == (["Q_m", "delta_s", "delta_r"], 0, 0, 0)


def test_two_commands_cannot_share_a_joints_field(graph, auv3d):
    joints = {"command_joints": ["propeller", "fin", "fin"]}
    node = graph.start(auv3d[1], "controller", joints, stderr=subprocess.PIPE, text=True)
    assert "two signals in the position of the joint fin" in node.communicate(timeout=60)[1]


def stamped(seconds, frame=""):
    return {"header": {"stamp": {"sec": int(seconds), "nanosec": round(seconds % 1 * 1e9)}, "frame_id": frame}}


def xyz(values):
    return dict(zip("xyzw", map(float, values), strict=False))


def send(graph, seconds, messages):
    for topic, (kind, fields) in messages.items():
        graph.publish(topic, kind, fields)
    graph.publish("clock", "rosgraph_msgs/Clock", {"clock": stamped(seconds)["header"]["stamp"]})


def test_it_reads_rep_103_with_lever_arms_and_sets_aside_what_it_cannot_use(graph, auv3d):
    """The dock's approach is north. The vehicle is 10 m south, 1 m west and 2 m higher, and points 0.1 rad west."""
    east, north = 500_000.0, 6_000_000.0
    fixed = {"dock.fixed": True, "dock.position": [east, north, -30.0], "dock.yaw": math.pi / 2}
    names = {"observation_joints": ["propeller"], "command_joints": ["propeller", "stern", "rudder"]}
    graph.listen(**OUTPUTS)
    options = {"use_sim_time": True, "enabled": True, "odometry.lever_arm": [1, 0, 0]}
    graph.start(auv3d[1], "controller", options | fixed | names)
    attitude, rates = Rotation.from_euler("ZYX", [math.pi / 2 + 0.1, 0.2, 0.05]), np.array([0.01, 0.02, 0.03])
    position = np.array([east - 1, north - 10, -28]) + attitude.apply([1, 0, 0])
    velocity = attitude.inv().apply([0.1, 1.0, -0.2]) + np.cross(rates, [1, 0, 0])

    def messages(stamp, child="base_link"):
        pose = {"pose": {"position": xyz(position), "orientation": xyz(attitude.as_quat())}}
        twist = {"twist": {"linear": xyz(velocity), "angular": xyz(rates)}}
        joints = {"name": ["stern", "propeller"], "position": [0.125, 0.0], "velocity": [0.0, 50.0]}
        return {
            "odometry": ("nav_msgs/Odometry", stamped(stamp) | {"child_frame_id": child, "pose": pose, "twist": twist}),
            "joint_states": ("sensor_msgs/JointState", stamped(100) | joints),
        }

    diagnosed(graph, "its stamp is 3 s old", lambda: send(graph, 100, messages(97)))
    for stamp, frame in ((99.6, "base_link_ned"), (99.7, "auv/NED"), (99.8, "base_link_fsd")):
        diagnosed(graph, f"{frame} does not have", partial(send, graph, 100, messages(stamp, frame)))
    assert graph.count("joint_commands") == 0
    [step] = graph.until(lambda: rows(graph), lambda: send(graph, 100, messages(99.9)))
    wanted = {"x_r": 10, "y_r": 1, "z_r": 2, "phi_r": -0.05, "theta_r": 0.2, "psi_r": 0.1, "x_dot": 1, "y_dot": 0.1}
    wanted |= {"z_dot": 0.2, "p": 0.01, "q": -0.02, "r": -0.03, "n": 50, "handover_delta_s": 0.125, "reset": 1}
    assert {name: step[name] for name in wanted} == pytest.approx(wanted, abs=1e-5)
    assert step["handover_Q_m"] == np.float32(auv3d[0].task.handover[0])

    [step] = graph.until(lambda: rows(graph, 1), lambda: send(graph, 100.2, messages(99.9)))
    assert math.isnan(step["x_r"])  # a repeat is no new reading


def test_it_reads_a_missions_sensors_in_rep_103_and_takes_their_age_from_the_stamp(graph, auv_sea):
    """The approach is 170 degrees from east, and the vehicle points 20 degrees to port of it, across the wrap."""
    graph.listen(**OUTPUTS)
    graph.start(auv_sea[1], "controller", {"use_sim_time": True})
    yaw = Rotation.from_euler("Z", 170, degrees=True)
    attitude = yaw * Rotation.from_euler("ZYX", [math.radians(20), 0.1, 0.05])
    dock = {"pose": {"pose": {"position": xyz([5, 6, -30]), "orientation": xyz(yaw.as_quat())}}}
    imu = {"orientation": xyz(attitude.as_quat()), "angular_velocity": xyz([0.01, 0.02, 0.03])}
    depth, dvl = {"pose": {"pose": {"position": {"z": -27.5}}}}, {"twist": {"twist": {"linear": xyz([1, 0.2, 0.1])}}}
    messages = {
        "usbl": ("geometry_msgs/PointStamped", stamped(98.75) | {"point": xyz([30, 40, -50])}),
        "camera": ("geometry_msgs/PointStamped", stamped(99.8, "eye_optical_link") | {"point": xyz([1, 0, 4])}),
        "dvl": ("geometry_msgs/TwistWithCovarianceStamped", stamped(100) | dvl),
        "imu": ("sensor_msgs/Imu", stamped(100) | imu),
        "depth": ("geometry_msgs/PoseWithCovarianceStamped", stamped(100, "map") | depth),
        "joint_states": ("sensor_msgs/JointState", stamped(100) | {"name": ["n"], "velocity": [50.0]}),
        "dock": ("nav_msgs/Odometry", stamped(99.5, "odom") | dock),
    }
    diagnosed(graph, "it is in the frame map, and the dock in odom", lambda: send(graph, 100, messages))
    messages["dock"] = ("nav_msgs/Odometry", stamped(100, "map") | dock)
    diagnosed(graph, " recent" * len(messages), lambda: send(graph, 100, messages))
    enable(graph)
    [step] = graph.until(lambda: rows(graph))
    wanted = {"usbl_range": 50 * 2**0.5, "usbl_azimuth": -math.atan2(4, 3), "usbl_elevation": -math.pi / 4}
    wanted |= {"usbl_age": 1.25, "camera_azimuth": math.atan2(1, 4), "camera_elevation": 0, "depth": -2.5}
    wanted |= {"dvl_u": 1, "dvl_v": -0.2, "dvl_w": -0.1, "phi": 0.05, "theta": -0.1, "psi": -math.radians(20)}
    wanted |= {"p": 0.01, "q": -0.02, "r": -0.03, "n": 50}
    assert {name: step[name] for name in wanted} == pytest.approx(wanted, abs=1e-5)


def test_your_own_plant_flies_on_joint_states_and_offers_its_further_functions(graph, tmp_path):
    bundle = auvdock.save(pilot_of(), "shuttle")
    graph.listen(controller__mode="std_msgs/String", controller__estimate="sensor_msgs/JointState")
    simulator, _ = launch(graph, built(bundle, tmp_path, "--symlink-install"), {})
    assert graph.call("controller/wave_off", "std_srvs/Trigger")[0] is False
    simulator.send_signal(signal.SIGSTOP)  # so that the order comes before the second step
    enable(graph)
    assert graph.call("controller/wave_off", "std_srvs/Trigger")[0] is True
    simulator.send_signal(signal.SIGCONT)
    assert fly(graph) == "soft"
    assert [mode.data for mode in graph.heard("controller/mode")[:2]] == ["approach", "go_round"]
    estimate = graph.heard("controller/estimate")[0]
    assert estimate.name == ["position", "speed"] and estimate.position[0] < -1
    assert_replays(graph, bundle)


def test_a_parameter_is_tuned_at_the_start_and_in_flight_and_outlasts_a_hand_over(graph, tmp_path):
    package = built(auvdock.save(pushing(cart(ride_through=5)), "cart"), tmp_path)
    for tuning, cause in (({"psh": 0.1}, "no parameter tuning.psh"), ({"push": 3}, "from -1 to 1")):
        node = graph.start(package, "controller", {"tuning": tuning}, stderr=subprocess.PIPE, text=True)
        assert cause in node.communicate()[1] and node.returncode == 2
        graph.forget(node)
    graph.listen(**OUTPUTS)
    graph.start(package, "controller", {"enabled": True, "joint_states.timeout": 5, "tuning": {"push": 0.25}})

    def pushes(force):
        first, still = (
            graph.count("commands"),
            {"name": ["position", "speed"], "position": [-2.0, 0.0], "velocity": [0.0, 0.0]},
        )

        def publish():
            graph.publish("joint_states", "sensor_msgs/JointState", still | stamped(time.time()))

        return graph.until(lambda: [force] in [list(at.data) for at in graph.heard("commands", first)], publish)

    assert pushes(0.25)
    assert graph.set_parameter("controller", "tuning.push", -1)
    assert not any(graph.set_parameter("controller", "tuning.push", bad) for bad in (1.5, 2, math.nan, "much"))
    enable(graph, False)
    enable(graph)
    assert pushes(-1)


def test_an_edited_network_runs_on_the_wall_clock_once_it_has_a_period_even_if_that_clock_is_set_back(graph, tmp_path):
    Path("policy.onnx").write_bytes(auvdock.perceptron_model([(np.array([[3, -1]]), np.array([0.5]))]))
    bundle = auvdock.import_onnx("policy.onnx", "Policy", "policy")
    source = bundle.folder / "Policy.c"
    source.write_text(source.read_text().replace("wish = wanted[i];", "wish = 2.0f * wanted[i];"))
    package = built(bundle, tmp_path)
    for parameters, cause in (({}, "period"), ({"period": 0.05, "require_selftest": True}, "self-test")):
        node = graph.start(package, "controller", parameters, stderr=subprocess.PIPE, text=True)
        assert cause in node.communicate(timeout=60)[1] and node.returncode == 2
        graph.forget(node)

    graph.listen(**OUTPUTS)
    subprocess.run(["cc", "-shared", "-fPIC", ROOT / "tests/c/set_back.c", "-o", "set_back.so"], check=True)
    parameters = {"period": 0.05, "enabled": True, "observations.timeout": 1}
    graph.start(package, "controller", parameters, {"LD_PRELOAD": str(Path("set_back.so").absolute())})

    def latest():
        return [message.data.tolist() for message in graph.heard("commands", -1)]

    def observe():
        graph.publish("observations", "std_msgs/Float64MultiArray", {"data": [1.0, 2.0]})

    graph.until(lambda: latest() == [[3]], observe)
    graph.until(lambda: latest() == [[0]])
    Path("set_back").touch()  # as when a vehicle sets its clock from GPS
    graph.until(lambda: latest() == [[3]], observe)
