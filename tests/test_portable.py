"""The portable target is ISO C, is what a plain compiler sees in a tuned file, and gives the tuned build's bits."""

import re
import shutil
import subprocess
import typing

import numpy as np
import pytest

from auvdock import generate
from auvdock.core.stages import Stage
from every_stage import SMALL, small_bundle
from support import STRICT, assert_refused, auvdock, copy_of

ISO = ["gcc", "-std=c99", "-pedantic-errors", "-U__GNUC__", "-ffreestanding"]


def source_of(bundle):
    return bundle.folder / f"{bundle.controller.name}.c"


def tokens(bundle):
    return re.findall(r"[\w.]+|\S", subprocess.check_output([*ISO, "-E", "-P", source_of(bundle)], text=True))


def answers(bundle):
    rng, pilot, n_obs = np.random.default_rng(0), bundle.pilot(), len(bundle.controller.observations)
    obs = rng.normal(0, 0.02, (12, 100, n_obs)) + rng.uniform(-1, 1, (100, n_obs))
    obs[rng.random(obs.shape) < 0.02] = np.nan
    pilot.reset(np.zeros((100, len(bundle.controller.commands))))
    return np.array([np.column_stack(pilot.step(rows)) for rows in obs])


@pytest.mark.parametrize("make", SMALL)
def test_it_is_the_plain_path_of_a_tuned_file_and_gives_the_same_bits(make):
    portable, tuned = small_bundle(make, "portable"), small_bundle(make, "host")
    text = "".join(portable.sources().values())
    assert set(re.findall(r"\b_\w*|\basm\b|# *pragma", text)) == {"__cplusplus"}
    assert "#if" not in source_of(portable).read_text()
    subprocess.run([*ISO, *STRICT, "-fsyntax-only", source_of(portable)], check=True)
    assert tokens(portable) == tokens(tuned) == tokens(generate(shutil.copytree(tuned.folder, "arm"), "cortex-m4f"))

    given = answers(portable)
    assert given.tobytes() == answers(tuned).tobytes()
    assert len(np.unique(given)) > 50


def test_those_hold_every_kind_of_stage():
    controllers = [small_bundle(make, "host").controller for make in SMALL]
    kinds = {type(stage) for controller in controllers for stage in controller.all_stages.values()}
    assert kinds == set(typing.get_args(typing.get_args(Stage)[0]))


def test_the_command_keeps_the_target_but_nothing_runs_on_it():
    folder = copy_of("dc_motor/pid", ".")
    assert auvdock("generate", folder, "--target", "portable").returncode == 0
    assert "portable" in auvdock("generate", folder).stdout
    assert_refused(auvdock("verify", folder, "--target", "portable"), "portable", "cortex-m4f")
