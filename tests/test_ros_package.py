"""The ROS 2 package as files: what is in it, and what a second export does to the user's edits. No ROS is needed."""

import json
import os
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import yaml

import auvdock
import support
from auvdock import Actuator, BadInput, CheckFailed, Goal, Plant, Scenario, Sensor, Signal, Task, export_ros2
from auvdock.export.ros2.topics import inputs
from cart import cart, controller, damped
from support import GENERATED, copy_of


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def parameters_of(folder):
    return yaml.safe_load((folder / "config/controller.yaml").read_bytes())["/**"]["ros__parameters"]


def test_it_holds_the_bundles_own_c_and_launch_files_that_name_its_nodes():
    bundle = GENERATED / "auv/pid"
    result = support.auvdock("export", bundle, "--to", "ros2", "--out", "src/dock")
    assert result.returncode == 0, result.stderr
    folder = Path("src/dock")
    assert (folder / "src/auv_pid.c").read_bytes() == (bundle / "auv_pid.c").read_bytes()
    assert ElementTree.parse(folder / "package.xml").findtext("name") == "auv_pid_ros"
    nodes = [node for path in folder.glob("launch/*") for node in ElementTree.parse(path).iter("node")]
    assert sorted(node.get("exec") for node in nodes) == ["controller", "controller", "simulator"]
    for node in nodes:
        assert node.get("pkg") == "auv_pid_ros"
        assert os.access(folder / "scripts" / node.get("exec"), os.X_OK)


def test_the_self_test_is_required_of_any_c_that_passes_it():
    """A released bundle has no digests to show that it was not edited."""
    folder = export_ros2(support.ROOT / "tests/format1/dc_motor_pid", "dock")
    assert parameters_of(folder)["require_selftest"] is True


def test_a_sensor_does_not_take_a_topic_that_has_another_use():
    def velocity(name):
        readings = [Signal(name=f"{name}_{axis}", unit="m/s", low=-3, high=3) for axis in "uvw"]
        return Sensor.define(cart().plant, readings, lambda x, p: [x["position"], x["speed"], x["speed"]])

    topics = {"aft": "aft", "dock": "sensor_dock"}
    task = cart(sensors={name: velocity(name) for name in topics})
    listed = inputs(SimpleNamespace(task=task, observations=task.readings))["topics"]
    assert {spec["readings"][0].removesuffix("_u"): spec["topic"] for spec in listed} == topics


def test_a_second_export_keeps_the_users_edits_or_changes_nothing():
    bundle = copy_of("dc_motor/pid", ".")
    folder = export_ros2(bundle, "dock")
    config, exported, source = (
        folder / "config/controller.yaml",
        folder / "src/dc_motor_pid.c",
        bundle / "dc_motor_pid.c",
    )
    (folder / "notes.txt").write_text("mine")
    config.write_text(config.read_text() + "# mine\n")
    export_ros2(bundle, folder)
    assert config.read_text().endswith("# mine\n")

    exported.write_text("/* mine */")
    before, original = contents(folder), source.read_text()
    for edit, error, cause in (("oops", CheckFailed, "does not compile"), ("/* tuned */", BadInput, "--replace")):
        source.write_text(original + edit)
        with pytest.raises(error, match=cause):
            export_ros2(bundle, folder)
        assert contents(folder) == before
    export_ros2(bundle, folder, replace=True)
    assert exported.read_text().endswith("/* tuned */")

    export_ros2(GENERATED / "car_on_hill/cells", folder)
    assert not [path for path in contents(folder) if "dc_motor" in str(path.relative_to(folder))]
    assert (folder / "notes.txt").read_text() == "mine"
    with pytest.raises(BadInput, match="neither empty nor an earlier export"):
        export_ros2(bundle, bundle)


def test_users_text_stays_text():
    nasty = "\"]\n# é 😀 \\ ''' */ $(command x) {{ 1 }}"
    states = [Signal(name=name, low=-4, high=4, meaning=nasty) for name in ("no", nasty)]
    force = Actuator(name=nasty, low=-2, high=2)
    plant = Plant.define(states, [force], lambda x, u, p: [x[nasty], u[nasty]])
    fields = {"goal": Goal(spans={"no": (-1, 1)}), "scenarios": {nasty: Scenario(start={"no": -2})}, "handover": [1e-5]}
    bundle = auvdock.save(controller(damped, Task.define("odd", plant, period=0.1, timeout=9, **fields)), "odd")
    folder = export_ros2(bundle, "dock")
    parameters = parameters_of(folder)
    assert (parameters["observation_joints"], parameters["command_joints"]) == (["no", nasty], [nasty])
    assert parameters["handover"] == [1e-5]
    assert list(json.loads((folder / "odd_pid_ros/runs.json").read_text())) == [nasty]
    code = [text for path, text in contents(folder).items() if path.suffix in (".py", ".xml", ".txt", "")]
    assert code and not any(b"$(command" in text for text in code)
