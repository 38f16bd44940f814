"""Bundles: the checked-in ones are current and dock, and no command loses or overwrites anything."""

import json
from pathlib import Path

import numpy as np
import pytest

import auvdock as api
from auvdock import bundle
from auvdock.assess.statistics import Share
from auvdock.codegen.plant import plant_files
from auvdock.core.guard import Status
from auvdock.problems import built_in
from auvdock.simulation.loop import Simulator
from support import DOCKING, EVERY_BUNDLE, GENERATED, assert_refused, auvdock, copy_of


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("name", EVERY_BUNDLE)
def test_the_checked_in_c_is_what_the_generator_writes(name, tmp_path):
    copy = copy_of(name, tmp_path)
    for path in [*copy.glob("*.[ch]"), copy / "CMakeLists.txt"]:
        path.unlink()
    assert api.generate(copy).controller.name == name.replace("/", "_")
    assert contents(copy) == contents(GENERATED / name)


@pytest.mark.parametrize("problem", sorted(path.parent.name for path in GENERATED.glob("*/plant")))
def test_the_checked_in_plant_is_what_the_generator_writes(problem):
    files = plant_files(built_in(problem).task)
    assert contents(GENERATED / problem / "plant") == {name: text.encode() for name, text in files.items()}


@pytest.mark.parametrize(
    ("name", "scenario", "share", "seconds"),
    [
        ("auv/apg", "rough", 0.999, 13.6),
        ("auv/ddpg", "rough", 0.995, 15),
        ("auv/dqn", "rough", 0.99, 16),
        ("auv3d/apg", "rough", 0.999, 14.5),
        ("auv3d/ddpg", "rough", 0.98, 16),
    ],
)
def test_the_checked_in_learners_dock(name, scenario, share, seconds):
    saved = api.load(GENERATED / name)
    simulator = Simulator(built_in(name.split("/")[0]).task)

    def at_most(conditions, runs):
        """The share that these runs show to be the most, since a test can afford too few to show the least."""
        return Share.of(int(simulator.fly(saved.pilot(), conditions, range(runs)).soft.sum()), runs).interval[1]

    assert at_most(scenario, 4000) >= share
    prompt = simulator.task.scenario(scenario).but(delay=0)
    assert at_most(prompt, 2000) >= min(share, 0.99)
    paper = simulator.fly(saved.pilot(), "paper", range(1))
    assert paper.soft[0]
    assert paper.time[0] <= seconds


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: flip_a_byte(folder / "network.onnx"), "fingerprint"),
        (lambda folder: (folder / "network.onnx").unlink(), "network.onnx is missing"),
        (lambda folder: (folder / "bundle.json").write_text('{"auvdock_bundle": 1, "contr'), "damaged"),
        (lambda folder: (folder / "bundle.json").write_text(json.dumps({"auvdock_bundle": 1})), "damaged"),
        (lambda folder: (folder / "bundle.json").write_text(json.dumps({"auvdock_bundle": 3})), "format 3"),
        (lambda folder: (folder / "bundle.json").unlink(), "not a bundle"),
    ],
)
def test_a_damaged_bundle_is_refused_and_left_alone(damage, cause, tmp_path):
    copy = copy_of("auv/ddpg", tmp_path)
    damage(copy)
    before = contents(copy)
    assert_refused(auvdock("generate", copy), cause)
    assert contents(copy) == before


def test_unknown_names_and_a_missing_compiler_are_refused(tmp_path):
    assert_refused(auvdock("generate", copy_of("auv/pid", tmp_path), "--target", "cortex-m4"), "cortex-m4f")
    assert_refused(auvdock("train", "dpg", "--out", "new"), "ddpg")
    assert_refused(auvdock("verify", GENERATED / "auv/pid", CC="no-such-compiler"), "no C compiler")
    assert_refused(auvdock("verify", GENERATED / "auv/pid", CC="false"), "no working C compiler")
    assert_refused(auvdock("train", "ddpg", "--set", "hidden=[1000000]", "--out", "new"), "hidden", "1024")
    assert not Path("new").exists()


def test_a_folder_that_is_not_a_bundle_is_never_written_to():
    Path("thesis").mkdir()
    Path("thesis/auv_pid.c").write_text("mine")
    assert_refused(auvdock("train", "pid", "--out", "thesis"), "thesis")
    assert contents("thesis") == {"auv_pid.c": b"mine"}


def test_edited_c_is_never_lost(tmp_path):
    copy, other = copy_of("auv/pid", tmp_path), api.load(GENERATED / "dc_motor/pid").controller
    source = copy / "auv_pid.c"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))
    assert not api.load(copy).edited
    source.write_text("/* mine */\n" + source.read_text())
    before = contents(copy)
    with pytest.raises(api.BadInput, match=r"auv_pid\.c was edited"):
        bundle.save(other, copy)
    assert contents(copy) == before
    api.generate(copy)
    assert contents(copy) == contents(GENERATED / "auv/pid") | {"auv_pid.c.bak": before["auv_pid.c"]}
    source.write_text("/* mine again */")
    bundle.save(other, copy, replace=True)
    assert set(contents(copy)) == {"auv_pid.c.bak", *contents(GENERATED / "dc_motor/pid")}


def test_a_new_bundle_replaces_the_old_one_but_not_the_users_files(tmp_path):
    copy = copy_of("auv/ddpg", tmp_path)
    (copy / "notes.txt").write_text("mine")
    bundle.save(api.load(GENERATED / "auv/pid").controller, copy)
    assert set(contents(copy)) == {"notes.txt", *contents(GENERATED / "auv/pid")}


@pytest.mark.parametrize(("method", "survivor"), [("write_bytes", "auv_ddpg"), ("replace", "auv_pid")])
def test_an_interrupted_save_leaves_a_whole_bundle(method, survivor, tmp_path, monkeypatch):
    copy, other = copy_of("auv/ddpg", tmp_path), api.load(GENERATED / "auv/pid").controller
    real, calls = getattr(Path, method), []

    def interrupted_the_second_time(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(Path, method, interrupted_the_second_time)
    with pytest.raises(KeyboardInterrupt):
        bundle.save(other, copy)
    assert api.load(copy).controller.name == survivor
    assert set(contents(copy)) == set(contents(GENERATED / survivor.replace("_", "/")))
    assert api.load(copy).pilot().selftest()


@pytest.mark.parametrize("name", [name for name in DOCKING if "parametric" not in name])
def test_a_controller_left_running_reports_arrival_and_never_drives_on(name):
    """Nothing stops the vehicle here: the goal is moved out of reach, and the dock is not solid."""
    saved = api.load(GENERATED / name)
    task = saved.task
    contact = Simulator(task).fly(saved.pilot(), "wide", range(200)).time
    endless = task.but(goal=task.goal.but(spans={"x_r": (90, 91)}), timeout=40)
    history = Simulator(endless).fly(saved.pilot(), "wide", range(200), record=True).history
    arrived = np.nan_to_num(history.status).astype(int) & Status.ARRIVED != 0
    assert arrived[-1].all()
    delay = arrived.argmax(axis=0) * task.period - contact
    assert delay.min() >= 0
    assert delay.max() <= 4 * task.period + 1e-9
    assert history.cmd[arrived][:, 0].max() <= 0
    assert history.obs[:, :, 0].min() > -0.3
