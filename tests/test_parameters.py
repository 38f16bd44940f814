"""Tunable parameters as firmware and the commands set them."""

import json
import math
import re
import shutil
import subprocess
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

import auvdock
import support
from auvdock import BadInput, Block, Controller, Formula, Parameters, Scan, Tunable
from auvdock.bundle.tuning import read_values
from auvdock.targets.host import HostPilot
from auvdock.targets.reference import ReferencePilot
from cart import cart, pushing
from support import ROOT, STRICT, assert_refused


@pytest.fixture(scope="module")
def pusher(tmp_path_factory):
    return auvdock.save(pushing(), tmp_path_factory.mktemp("cart"))


@pytest.mark.parametrize(
    ("compiler", "flags"), [("cc", "-O0"), ("gcc", "-O2 -ffast-math"), ("clang", "-O2 -ffast-math")]
)
def test_firmware_sets_and_reads_them_and_bad_values_change_nothing(pusher, compiler, flags):
    subprocess.run([compiler, *STRICT, *flags.split(), "-c", pusher.folder / "cart_pid.c"], check=True)
    subprocess.run([compiler, f"-I{pusher.folder}", ROOT / "tests/c/tuning.c", "cart_pid.o", "-o", "it"], check=True)
    assert subprocess.run(["./it"]).returncode == 0


def test_the_header_and_the_command_list_them(pusher):
    assert "/* push [N], -1 to 1, designed 0.125: ahead * / ? ?/ */" in pusher.sources()["cart_pid.h"]
    listed = json.loads(support.auvdock("parameters", pusher.folder, "--json").stdout)
    assert listed["push"] == {"value": 0.125, "low": -1, "high": 1, "unit": "N", "meaning": "ahead */ ??/"}
    assert "share" not in listed and "supervisor.inside_periods" in listed


def test_the_reference_takes_them(pusher):
    for pilot in (ReferencePilot(pusher.controller, {"push": -0.5}), pusher.tuned({"push": -0.5}).pilot()):
        pilot.reset(np.zeros((1, 1)))
        assert pilot.step(np.array([[-2, 0]]))[0] == -0.5


def test_evaluate_flies_them_and_its_log_replays_only_with_them(pusher):
    Path("tuning.toml").write_text("\ufeffpush = 0.9\r\n[supervisor]\r\ninside_periods = 5\r\n")
    options = ["--set", "tuning.toml", "--set", "push = 0.5"]
    result = support.auvdock("evaluate", pusher.folder, "--scenario=drifting", "--runs=9", "--logs=.", *options)
    assert "tuned: push = 0.5, supervisor.inside_periods = 5\n" in result.stdout
    tuned = auvdock.evaluate(pusher, "drifting", 9, parameters={"push": 0.5})
    assert tuned.time.median == pytest.approx((math.sqrt(0.285**2 + 2 * 0.5 * 1.9) - 0.285) / 0.5, abs=0.1)
    assert tuned.parameters == {"push": 0.5} and auvdock.evaluate(pusher, "drifting", 9).time.median > 3

    replayed = support.auvdock("replay", pusher.folder, "cart_pid-drifting-0.csv", "--json", *options)
    assert replayed.returncode == 0 and json.loads(replayed.stdout)["parameters"]["push"] == 0.5
    assert not auvdock.replay(pusher, "cart_pid-drifting-0.csv").passed
    assert_refused(support.auvdock("evaluate", pusher.folder, "--set", "push=2"), "push", "from -1 to 1 N, not 2")


def test_an_outside_simulator_is_flown_with_them(pusher):
    class Rail:
        def reset(self):
            self.position, self.speed, self.forces = -2.0, 0.0, set()
            return {"position": self.position, "speed": self.speed}

        def step(self, cmd):
            self.forces.add(force := cmd["force"])
            self.position, self.speed = self.position + 0.1 * self.speed + 0.005 * force, self.speed + 0.1 * force
            return {"position": self.position, "speed": self.speed}

    found = auvdock.evaluate(pusher, "pushed", 1, simulator=(rail := Rail()), parameters={"push": 0.75})
    assert 0.75 in rail.forces and 0.125 not in rail.forces and found.parameters == {"push": 0.75}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("psuh=0", "did you mean 'push'"),
        ("gains.push=0", "did you mean 'push'"),
        ("inside_periods=4", "did you mean 'supervisor.inside_periods'"),
        ("share=1", "choose from: push, supervisor."),
        ("push=1.001", "from -1 to 1 N, not 1.001"),
        ("push=nan", "from -1 to 1 N, not nan"),
        ("push=-1e300", "from -1 to 1 N"),
        ("push=0,5", "must be a number, not '0,5'"),
        ("push", "NAME=VALUE"),
        ("true.toml", "must be a number, not True"),
    ],
)
def test_a_bad_value_names_its_cause(pusher, text, cause):
    Path("true.toml").write_text("push = true")
    with pytest.raises(BadInput, match=re.escape(cause)):
        pusher.tuned(read_values([text]))


def test_an_earlier_bundle_has_none():
    earlier = ROOT / "tests/format1/auv_pid"
    assert auvdock.tunables(earlier) == {}
    with pytest.raises(BadInput, match="no tunable parameters"):
        auvdock.evaluate(earlier, parameters={"kp_pitch": 1})


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [
        (r"\{0\.125f, -1\.0f, 1\.0f\}", "{0.125f, -1.0f, 1.01f}", "parameters: the setter takes push"),
        (r"state->parameters\[which\] = ", "state->parameters[0] = ", "parameters"),
        (r"tuned_parameters\[\w+PUSH\]", "0.125f", "identical inputs"),
    ],
)
def test_verify_fails_on_a_broken_setter_and_on_a_value_that_is_folded_in(pusher, old, new, check):
    source = Path(shutil.copytree(pusher.folder, "edited"), "cart_pid.c")
    edited, count = re.subn(old, new, source.read_text())
    source.write_text(edited)
    assert count and any(failure.startswith(check) for failure in auvdock.verify("edited").failures)


def test_the_self_test_fails_on_a_setter_that_takes_anything(pusher):
    sources = pusher.sources()
    sources["cart_pid.c"], count = re.subn(r"wanted <= tunables\[which\]\.high", "1", sources["cart_pid.c"])
    assert count and not HostPilot(pusher.controller, sources).selftest()


def test_tunables_that_do_not_fit_are_refused():
    with pytest.raises(BadInput, match="holds its value, 2, not 0 to 1"):
        Tunable(value=2, low=0, high=1)
    k, push = ca.SX.sym("k"), Tunable(value=0, low=0, high=1)
    own = {"k": Parameters(entries=("k",), values=(0,), tunables={"push": push})}
    block = Block(stages={"it": Formula.trace({"k": k}, {"cmd": k})}, results=("cmd",), parameters=own)
    with pytest.raises(BadInput, match="scan cannot have state or tunable"):
        Controller.for_task(cart(), "pid", {"scan": Scan(turns=1, body={"block": block})})
    with pytest.raises(BadInput, match="two tunable parameters are called push"):
        Controller.for_task(cart(), "pid", {"block": block}, parameters={"push": push})
