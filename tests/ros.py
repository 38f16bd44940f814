"""Real ROS 2, as `.ci/install --all` installs it: colcon builds a package, and its nodes run as processes."""

import json
import os
import subprocess
import threading
import time
import uuid
from collections import defaultdict
from pathlib import Path

from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

import auvdock
from optional_tools import ROS

TYPES = get_typestore(Stores.ROS2_JAZZY)
PATIENCE = 120  # seconds; only a test that fails waits so long
ENVIRONMENT = {
    "PATH": f"{ROS}/bin:/usr/bin:/bin",
    "CMAKE_PREFIX_PATH": str(ROS),
    "AMENT_PREFIX_PATH": str(ROS),
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_DOMAIN_ID": str(1 + os.getpid() % 100),
    "OMP_NUM_THREADS": "1",
}
FAST = {"use_sim_time": True, "speed": 1000}
OUTPUTS = {
    "joint_commands": "sensor_msgs/JointState",
    "commands": "std_msgs/Float64MultiArray",
    "controller__steps": "sensor_msgs/JointState",
    "diagnostics": "diagnostic_msgs/DiagnosticArray",
}
STEPS = "controller/steps"


def built(bundle, workspace, *options):
    """Exports and builds, and returns the package's folder in the install space."""
    auvdock.export_ros2(bundle, workspace / "src/dock")
    command = ["colcon", "build", *options]
    result = subprocess.run(command, cwd=workspace, env=ENVIRONMENT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    [package] = workspace.glob("install/*_ros")
    return package


class Graph:
    """Nodes and a probe, in a namespace that also holds their clock and their diagnostics."""

    def __init__(self):
        self._environment = ENVIRONMENT | {"ROS_LOG_DIR": str(Path("ros-logs").absolute())}
        self._arguments = ["--ros-args", "-r", f"__ns:=/test_{uuid.uuid4().hex}"]
        self._arguments += ["-r", "/clock:=clock", "-r", "/diagnostics:=diagnostics"]
        self._kinds, self._heard = {}, defaultdict(list)
        command = [ROS / "bin/python", Path(__file__).with_name("ros_probe.py"), *self._arguments]
        self._probe = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1, env=self._environment
        )
        self._nodes = []
        threading.Thread(target=self._collect, daemon=True).start()

    def start(self, package, node, parameters, environment=(), **options):
        """With the package's own file of parameters, as its launch file gives it."""
        command = [package / "lib" / package.name / node, *self._arguments]
        command += ["--params-file", package / "share" / package.name / "config/controller.yaml"]
        Path(f"{node}.yaml").write_text(json.dumps({"/**": {"ros__parameters": parameters}}))
        sourced = ["bash", "-c", 'source "$0" && exec "$@"', package.parent / "local_setup.bash"]
        process = subprocess.Popen(
            [*sourced, *command, "--params-file", f"{node}.yaml"], env=self._environment | dict(environment), **options
        )
        self._nodes.append(process)
        return process

    def forget(self, node):
        self._nodes.remove(node)

    def close(self):
        for process in self._nodes:
            process.terminate()  # a killed node would leave its shared memory behind
        self._probe.stdin.close()
        for process in (*self._nodes, self._probe):
            try:
                process.wait(10)
            finally:
                process.kill()

    def listen(self, **kinds):
        """By topic, with __ for a slash."""
        for topic, kind in kinds.items():
            self._kinds[topic.replace("__", "/")] = kind.replace("/", "/msg/")
            self._tell("listen", topic.replace("__", "/"), kind.replace("/", "/msg/"))

    def publish(self, topic, kind, fields):
        self._tell("publish", topic, kind.replace("/", "/msg/"), fields)

    def call(self, service, kind, **fields):
        return self._ask("call", service, kind.replace("/", "/srv/"), fields)

    def set_parameter(self, node, name, value):
        """Whether the node took it."""
        return self._ask("set", node, name, value)

    def _ask(self, action, service, *arguments):
        before = len(self._heard[service])
        self._tell(action, service, *arguments)
        self.until(lambda: len(self._heard[service]) > before)
        return self._heard[service][-1]

    def count(self, topic):
        return len(self._heard[topic])

    def heard(self, topic, first=0):
        return [TYPES.deserialize_cdr(bytes.fromhex(raw), self._kinds[topic]) for raw in self._heard[topic][first:]]

    def until(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, "it never happened"
            assert not any(node.poll() for node in self._nodes), "a node failed"
            meanwhile()
            time.sleep(0.05)
        return result

    def write_bag(self, path):
        """Every message that was heard, byte for byte."""
        with Writer(path, version=9) as bag:
            for topic, kind in self._kinds.items():
                connection = bag.add_connection(f"/{topic}", kind, typestore=TYPES)
                for at, raw in enumerate(list(self._heard[topic])):
                    bag.write(connection, at, bytes.fromhex(raw))

    def _tell(self, *order):
        self._probe.stdin.write(json.dumps(order) + "\n")

    def _collect(self):
        for line in self._probe.stdout:
            topic, content = json.loads(line)
            self._heard[topic].append(content)


def enable(graph, on=True):
    return graph.call("controller/enable", "std_srvs/SetBool", data=on)[1]


def launch(graph, package, simulator, **controller):
    """Both nodes, ready for the hand-over."""
    graph.listen(simulator__outcome="std_msgs/String", joint_states="sensor_msgs/JointState", **OUTPUTS)
    graph.listen(clock="rosgraph_msgs/Clock")
    vehicle = graph.start(package, "simulator", FAST | simulator)
    node = graph.start(package, "controller", {"use_sim_time": True} | controller)
    graph.until(lambda: [at for at in graph.heard("diagnostics", -1) if at.status[0].message == "disabled"])
    graph.until(lambda: graph.count("clock"))  # so the probe hears the simulator too
    return vehicle, node


def fly(graph):
    """To the outcome, and on to the safe command, which is the one that no step made."""
    assert enable(graph).startswith("flying")
    [outcome] = graph.until(lambda: graph.heard("simulator/outcome"))
    assert enable(graph, False).startswith("disabled")
    graph.until(lambda: graph.count("commands") == graph.count("joint_commands") == graph.count(STEPS) + 1)
    return outcome.data
