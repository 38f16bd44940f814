"""The FMUs, as FMPy validates and runs them."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

import auvdock
import support
from auvdock import Actuator, BadInput, CheckFailed, Goal, Parameter, Plant, Scenario, Signal, Task, export_fmu
from auvdock.core.signal import names
from auvdock.simulation.loop import Simulator
from cart import controller, damped, pushing
from cosimulation import Slave, couple
from support import GENERATED, STRICT, assert_refused, copy_of


def valid(path):
    assert validate_fmu(str(path)) == []
    return path


def flown(bundle, scenario, seeds):
    return Simulator(bundle.task).fly(bundle.pilot(), scenario, seeds, record=True)


def test_a_controller_has_the_signals_own_names_and_gives_the_bits_of_its_c():
    bundle = auvdock.load(GENERATED / "auv3d/pid")
    result = support.auvdock("export", bundle.folder, "--to", "fmu", "--out", "out/pid.fmu")
    assert result.returncode == 0, result.stderr
    fmu, task = Slave(valid("out/pid.fmu")), bundle.task
    observed, commanded = names(task.observations), names(task.commands)
    assert (fmu.named("input"), fmu.named("output")) == (observed, [*commanded, "status"])
    assert (fmu.get(commanded) == np.float32(task.handover)).all()

    pilot, obs = bundle.pilot(), flown(bundle, "rough", [0]).history.obs[:, 0]
    obs[5, 0], obs[9, 2], obs[20:30] = 1e30, np.inf, np.nan
    pilot.reset(np.array([task.handover]))
    statuses = set()
    for row in obs:
        fmu.set(observed, row)
        fmu.step(task.period)
        cmd, status = pilot.step(row[None])
        assert (fmu.get(commanded).tolist(), fmu["status"]) == (cmd[0].tolist(), status[0])
        statuses.add(fmu["status"])
    assert {0, 1, 5} <= statuses


@pytest.mark.parametrize(
    ("name", "scenario", "seed", "seconds"),
    [
        ("auv3d/apg", "rough", 4, 0.2),
        ("auv/pid", "rough", 1, 0.01),
        ("dc_motor/pid", None, 0, 0.005),
        ("auv_sea/pid", "sea", 2, 0.2),
    ],
)
def test_coupled_they_fly_the_run_that_evaluate_flies(name, scenario, seed, seconds):
    bundle = auvdock.load(GENERATED / name)
    plant = Slave(valid(export_fmu(bundle.folder.parent / "plant", "plant.fmu", scenario=scenario, seed=seed)))
    outcome, time = couple(Slave(export_fmu(bundle, "controller.fmu")), plant, seconds)
    flights = flown(bundle, scenario or next(iter(bundle.task.scenarios)), [seed])
    assert flights.docked[0]
    assert (outcome, time) == (flights.outcome[0], pytest.approx(flights.time[0], abs=1e-9))


def test_a_plant_takes_parameters_and_a_start_and_acts_on_its_input_at_once():
    bundle = auvdock.save(controller(damped), "cart")
    plant = Slave(valid(export_fmu(bundle, "cart.fmu", plant=True)), drift=0.5, start_position=1, start_speed=-1)
    for force, seconds in ((2, 0.05), (-1, 0.03), (-1, 0.07)):
        plant.set(["force"], [force])
        plant.step(seconds)
    moved = -0.5 * 0.15 + 2 * 0.05**2 / 2 + 0.1 * 0.1 - 0.1**2 / 2
    assert plant.get(["state_position", "state_speed"]) == pytest.approx([1 + moved, -1])
    assert plant["speed"] == plant["state_speed"]


def test_fmpy_simulates_it_with_its_defaults_and_a_state_can_be_restored():
    path = export_fmu(GENERATED / "auv/plant", ".")
    result = fmpy.simulate_fmu(str(path))
    assert path.name == "auv_plant.fmu"
    assert result["x"][-1] == pytest.approx(50 * result["u"][0], rel=0.01)  # at trim

    fmu = Slave(export_fmu(GENERATED / "auv/pid", "."), handover_Q_m=-30)
    assert fmu["Q_m"] == -30
    saved, runs = fmu.fmu.getFMUstate(), []
    for _ in range(2):
        fmu.fmu.setFMUstate(saved)
        for step in range(5):
            fmu.set(fmu.named("input"), np.add([10, 0.1, 0, 1, 0, 0, 50], step / 100))
            fmu.step(0.2)
        runs.append(fmu["delta_s"])
    assert runs[0] == runs[1] != 0
    for misuse in (lambda: fmu.set(["handover_Q_m"], [0]), lambda: fmu.step(np.nan), lambda: fmu.fmu.getReal([999])):
        with pytest.raises(FMICallException):
            misuse()
    with pytest.raises(FMICallException):
        Slave("auv_pid.fmu", handover_Q_m=101)


@pytest.mark.parametrize("plant", [False, True])
def test_the_sources_build_cleanly_against_the_standards_headers(plant):
    path = export_fmu(GENERATED / "auv/pid", "model.fmu", plant, "rough" if plant else None)
    listed = fmpy.read_model_description(str(path)).buildConfigurations[0].sourceFileSets[0].sourceFiles
    folder, headers = fmpy.extract(str(path), "model"), Path(fmpy.__file__).parent / "c-code"
    command = ["gcc", *STRICT, f"-I{headers}", "-shared", "-fPIC", *listed, "-lm", "-Wl,--no-undefined"]
    subprocess.run(command, cwd=f"{folder}/sources", check=True)


def test_edits_to_the_c_are_exported():
    bundle, plant = copy_of("dc_motor/pid", "."), shutil.copytree(GENERATED / "dc_motor/plant", "plant")
    source = bundle / "dc_motor_pid.c"
    source.write_text(source.read_text().replace("return (int)status;", "return (int)status | 128;"))
    fmu = Slave(export_fmu(bundle, "edited.fmu"))
    fmu.step(0.005)
    assert fmu["status"] & 128

    first = auvdock.load(bundle).task.plant.parameters[0]
    equations = Path(plant, "dc_motor_plant.c")
    equations.write_text(equations.read_text().replace(f"{first.value!r}, /*", "0.125, /*", 1))
    assert Slave(export_fmu(plant, "plant.fmu"))[first.name] == 0.125

    earlier = Path("edited.fmu").read_bytes()
    source.write_text(source.read_text() + "oops")
    with pytest.raises(CheckFailed, match="does not compile"):
        export_fmu(bundle, "edited.fmu")
    assert Path("edited.fmu").read_bytes() == earlier


def test_a_plant_whose_header_breaks_its_lines_elsewhere_is_exported():
    header = Path(shutil.copytree(GENERATED / "dc_motor/plant", "plant"), "dc_motor_plant.h")
    header.write_text(header.read_text().replace("wanted position", "wanted\n    * position"))
    assert "wanted\n" in header.read_text() and valid(export_fmu("plant", "plant.fmu"))


def test_users_text_stays_text():
    nasty = '</a> & "é" */ \x07 %s {{ 1 }}'
    states = [Signal(name=name, unit="<m>", low=-4, high=4, meaning=nasty) for name in ("status", nasty)]
    plant = Plant.define(
        states,
        [Actuator(name="status", low=-2, high=2)],
        lambda x, u, p: [x[nasty], u["status"] * p[nasty]],
        [Parameter(name=nasty, value=1)],
    )
    scenarios = {nasty: Scenario(start={"status": -2})}
    task = Task.define("odd", plant, period=0.1, timeout=9, goal=Goal(spans={"status": (-1, 1)}), scenarios=scenarios)
    bundle = auvdock.save(controller(damped, task), "odd")
    fmu, shown = Slave(valid(export_fmu(bundle, "odd.fmu"))), nasty.replace("\x07", " ")
    assert [*fmu.named("input"), *fmu.named("output")] == ["status", shown, "cmd_status", "status_status"]
    assert (fmu.variables[shown].description, fmu.variables[shown].unit) == (shown, "<m>")
    valid(export_fmu(bundle, "plant.fmu", plant=True))


def test_wiring_by_name_holds_when_a_command_has_the_name_of_a_reading():
    states = [Signal(name=name, low=-4, high=4) for name in ("position", "speed")]
    plant = Plant.define(states, [Actuator(name="speed", low=-2, high=2)], lambda x, u, p: [x["speed"], u["speed"]])
    fields = {"goal": Goal(spans={"position": (-1, 1)}), "scenarios": {"still": Scenario(start={"position": -2})}}
    bundle = auvdock.save(controller(damped, Task.define("same", plant, period=0.1, timeout=9, **fields)), "same")
    law, cart = Slave(export_fmu(bundle, "law.fmu")), Slave(export_fmu(bundle, "cart.fmu", plant=True))
    assert cart.named("input") == law.named("output")[:1] == ["cmd_speed"]
    assert couple(law, cart, 0.1) == (0, pytest.approx(flown(bundle, "still", [0]).time[0]))


def test_a_released_bundle_docks_and_flies_the_same_run_after_a_reset():
    bundle = auvdock.load(support.ROOT / "tests/format1/auv_pid")
    fmus = Slave(valid(export_fmu(bundle, "pid.fmu"))), Slave(export_fmu(bundle, "plant.fmu", plant=True))
    time = flown(bundle, next(iter(bundle.task.scenarios)), [0]).time[0]
    for seconds in (0.2, 1 / 30):
        assert couple(*fmus, seconds) == (0, pytest.approx(time))
        for slave in fmus:
            slave.fmu.reset()
            slave.fmu.enterInitializationMode()
            slave.fmu.exitInitializationMode()
        assert fmus[1]["outcome"] == -1


def test_a_network_with_no_problem_steps_once_whatever_the_time():
    Path("policy.onnx").write_bytes(auvdock.perceptron_model([(np.array([[3, -1]]), np.array([0.5]))]))
    fmu = Slave(valid(export_fmu(auvdock.import_onnx("policy.onnx", "policy", "policy"), "policy.fmu")))
    fmu.set(fmu.named("input"), [1, 2])
    fmu.step(1e-6)
    assert fmu.get(fmu.named("output")).tolist() == [3 * 1 - 2 + 0.5, 0]
    with pytest.raises(BadInput, match="no problem attached"):
        export_fmu("policy", "plant.fmu", plant=True)


def test_a_tunable_parameter_is_set_before_the_start_or_between_steps_and_within_its_range():
    export_fmu(auvdock.save(pushing(), "cart"), "cart.fmu")
    fmu = Slave(valid("cart.fmu"), push=0.5)
    push = fmu.variables["push"]
    assert (push.variability, push.unit, push.start, push.min, push.max) == ("tunable", "N", "0.125", "-1.0", "1.0")
    fmu.set(["position", "speed"], [-2, 0])
    fmu.step(0.1)
    assert fmu["force"] == 0.5
    fmu.set(["push"], [-0.25])
    for bad in (1.01, np.nan):
        with pytest.raises(FMICallException):
            fmu.set(["push"], [bad])
    fmu.step(0.1)
    assert fmu["force"] == -0.25


def test_exports_repeat_and_spare_other_files():
    bundle = GENERATED / "dc_motor/pid"
    first = export_fmu(bundle, "a.fmu").read_bytes()
    assert export_fmu(bundle, "a.fmu").read_bytes() == first
    with zipfile.ZipFile("a.fmu") as archive:
        assert archive.read("sources/dc_motor_pid.c") == (bundle / "dc_motor_pid.c").read_bytes()
    Path("mine.fmu").write_text("mine")
    with pytest.raises(BadInput, match="--replace"):
        export_fmu(bundle, "mine.fmu")
    assert Path("mine.fmu").read_text() == "mine"
    assert export_fmu(bundle, "mine.fmu", replace=True).read_bytes() == first


def test_bad_requests_name_their_cause():
    bundle = GENERATED / "dc_motor/pid"
    assert_refused(support.auvdock("export", bundle, "--to", "ros", "--out", "x"), "ros2")
    Path("plant").mkdir()
    for suffix in "ch":
        shutil.copy(GENERATED / f"auv/plant/auv_plant.{suffix}", f"plant/unknown_plant.{suffix}")
    for source, options, cause in (
        ("plant", {}, "--plant"),
        (bundle, {"seed": 1}, "--plant"),
        (bundle, {"plant": True, "seed": -1}, "seed"),
        (bundle, {"plant": True, "scenario": "storm"}, "storm"),
        ("nowhere", {}, "no such folder"),
    ):
        with pytest.raises(BadInput, match=cause):
            export_fmu(source, "x.fmu", **options)
    assert not Path("x.fmu").exists()
