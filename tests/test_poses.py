"""The C from poses to observations, against SciPy's rotations, finite differences and the task's own `observe`."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import auvdock
import support
from auvdock import BadInput, export_poses
from auvdock.core.signal import names
from auvdock.targets.toolchain import load
from support import GENERATED, copy_of
from test_firmware_builds import M4F, exports_if_it_stands_alone

FIELDS = {"position": 3, "orientation": 4, "velocity": 3, "angular_velocity": 3, "lever_arm": 3}


def sources_of(bundle):
    name = bundle.controller.name
    written = {path.name: path.read_text() for path in export_poses(bundle, name).iterdir()}
    return written | {f"{name}.h": bundle.sources()[f"{name}.h"]}


class Helper:
    def __init__(self, bundle):
        self.bundle = auvdock.load(GENERATED / bundle)
        self.observed, name = names(self.bundle.controller.observations), self.bundle.controller.name
        declared = f"void {name}_observe(void *, void *, void *); void {name}_orient(void *, float, float, float);"
        self.ffi, library = load(sources_of(self.bundle), declared)
        self._observe, self.orient = getattr(library, f"{name}_observe"), getattr(library, f"{name}_orient")

    def __call__(self, vehicle, dock):
        bodies = [
            np.float32(np.concatenate([at.get(f, np.zeros(n)) for f, n in FIELDS.items()])) for at in (vehicle, dock)
        ]
        obs = np.full(len(self.observed), 77, np.float32)
        self._observe(*map(self.ffi.from_buffer, (*bodies, obs)))
        return dict(zip(self.observed, obs.tolist(), strict=True))


def measured(origin, rotation, velocity, rates, arm):
    """A body whose origin has this world position and world velocity, as a sensor at `arm` measures it."""
    return {
        "position": origin + rotation.apply(arm),
        "orientation": np.roll(rotation.as_quat(), 1),
        "velocity": rotation.inv().apply(velocity) + np.cross(rates, arm),
        "angular_velocity": rates,
        "lever_arm": arm,
    }


@pytest.mark.parametrize("bundle", ["auv3d/pid", "auv/pid"])
def test_it_gives_what_the_task_observes_wherever_the_dock_is(bundle):
    helper, rng = Helper(bundle), np.random.default_rng(0)
    task = helper.bundle.task
    for _ in range(50):
        state = rng.uniform(-1, 1, len(task.plant.states))
        x = dict.fromkeys(("y", "phi", "psi", "v", "p", "r"), 0.0) | dict(
            zip(names(task.plant.states), state, strict=True)
        )
        wanted = task.observe.function(state, task.plant.nominal, 0).full().ravel()
        dock, where = Rotation.random(random_state=rng), rng.uniform(-50, 50, 3)
        rotation = dock * Rotation.from_euler("ZYX", [x["psi"], x["theta"], x["phi"]])
        origin = where + dock.apply([x["x"] - 20, x["y"], x["z"]])
        velocity, rates = rotation.apply([x[at] for at in "uvw"]), [x[at] for at in "pqr"]
        arms = rng.uniform(-1, 1, (2, 3))
        got = helper(
            measured(origin, rotation, velocity, rates, arms[0]), measured(where, dock, *np.zeros((2, 3)), arms[1])
        )
        assert list(got.values()) == pytest.approx([*wanted[:-1], 77], abs=3e-5)  # n is the caller's


def test_the_velocities_are_the_rates_of_the_offsets_when_the_dock_moves_and_turns():
    helper, rng = Helper("auv3d/pid"), np.random.default_rng(1)
    motions = [(*rng.uniform(-1, 1, (4, 3)), Rotation.random(random_state=rng)) for _ in range(2)]

    def at(t):
        bodies = [measured(p + v * t, r * Rotation.from_rotvec(w * t), v, w, arm) for p, v, w, arm, r in motions]
        return helper(*bodies)

    for axis in "xyz":
        slope = (at(0.01)[f"{axis}_r"] - at(-0.01)[f"{axis}_r"]) / 0.02
        assert at(0)[f"{axis}_dot"] == pytest.approx(-slope, abs=1e-3)


def test_angles_wrap_and_unknowns_spoil_only_what_depends_on_them():
    helper = Helper("auv3d/pid")

    def oriented(*angles):
        body = np.zeros(16, np.float32)
        helper.orient(helper.ffi.from_buffer(body), *angles)
        return {"orientation": -3 * body[3:7]}

    got = helper(oriented(0.1, -0.2, np.radians(355)), oriented(0, 0, np.radians(5 + 720)))
    assert [got["phi_r"], got["theta_r"], got["psi_r"]] == pytest.approx([-0.1, 0.2, np.radians(10)], abs=1e-5)

    def unknown(vehicle):
        return [name for name, value in helper(vehicle, oriented(0, 0, 1)).items() if np.isnan(value)]

    assert unknown({}) == ["phi_r", "theta_r", "psi_r", "x_dot", "y_dot", "z_dot"]  # a quaternion of zeros
    assert unknown(oriented(0, 0, 0) | {"angular_velocity": [np.nan] * 3}) == ["p", "q", "r"]
    assert unknown(oriented(0, 0, 0) | {"position": [np.nan] * 3}) == ["x_r", "y_r", "z_r"]


@pytest.mark.parametrize("bundle", ["auv3d/pid", "auv/pid", "auv_sea/pid"])
def test_it_meets_the_rules_of_the_controllers_c(bundle):
    bundle = auvdock.load(GENERATED / bundle)
    sources, name = sources_of(bundle), bundle.controller.name
    for compiler in (["gcc"], ["clang"], M4F):
        assert exports_if_it_stands_alone(sources, compiler) == {f"{name}_observe", f"{name}_orient"}
    includes = [f"-I{bundle.folder}", f"{name}/{name}_poses.h"]
    subprocess.run(["g++", "-Wall", "-Wpedantic", "-Werror", "-fsyntax-only", "-x", "c++", *includes], check=True)


def test_it_spares_edits_and_bundles_and_refuses_a_task_with_no_dock():
    bundle = copy_of("auv/pid", ".")
    result = support.auvdock("export", bundle, "--to", "poses", "--out", "firmware")
    assert result.returncode == 0, result.stderr
    export_poses(bundle, "firmware")
    source = Path("firmware/auv_pid_poses.c")
    source.write_text("/* mine */\n" + source.read_text())
    for given, out, cause in (
        (bundle, "firmware", "by hand"),
        (bundle, bundle, "is a bundle"),
        (GENERATED / "dc_motor/pid", "x", "dock"),
    ):
        with pytest.raises(BadInput, match=cause):
            export_poses(given, out)
    assert "mine" in source.read_text()
    export_poses(bundle, "firmware", replace=True)
    assert "mine" not in source.read_text()
