"""The allowance for flash wait states, against caches simulated apart on steps that `cost` has not seen."""

import json
from functools import lru_cache

import numpy as np
import pytest

from auvdock import Budget, cost, import_onnx, load, load_project
from auvdock.assess.cost.cycles import TIMINGS
from auvdock.assess.cost.flash import usual_wait_states
from auvdock.core.signal import ranges
from auvdock.targets.emulated.firmware import build_firmware
from auvdock.targets.emulated.tracer import Tracer
from graphs import Graph
from support import GENERATED, assert_refused, auvdock

PID = GENERATED / "auv/pid"
CACHES = {"cortex-m4f": (16, 64, 8), "cortex-m7": (32, 128, 128)}  # bytes a line, then lines of code and of data


def tanh_network(target):
    g = Graph()
    hidden = g.Tanh(g.layer(g.Tanh(g.layer(g.input("obs", [1, 7]), 7, 64)), 64, 64))
    return import_onnx(g.save(g.layer(hidden, 64, 2)), "net", "net", target=target)


def simulated(bundle, target, obs):
    """Each step's cycles without waiting, and the lines that it reads from flash."""
    firmware = build_firmware(bundle.controller.name, bundle.sources(), target)
    tracer, unwatched = Tracer(firmware), Tracer(firmware)
    line, *sizes = CACHES[target]
    for row in obs:
        for one in (tracer, unwatched):  # as a first reading, the monitor passes it on to the law
            one.reset(np.zeros(2))
        stretches, loads = tracer.step_with_loads(row)
        assert stretches == unwatched.step(row)
        assert all("ld" in tracer.image.instructions[at].mnemonic for at, _ in loads)
        executed = [tracer.image.instructions[at] for stretch in stretches for at in tracer.addresses(stretch)]
        code, data = (lru_cache(size)(int) for size in sizes)
        for instruction in executed:
            code(instruction.address // line), code((instruction.address + instruction.size - 1) // line)
        for _, address in loads:
            data(address // line)
        cycles = sum(map(lru_cache(None)(TIMINGS[target].cycles), executed))
        yield cycles, code.cache_info().misses + data.cache_info().misses


@pytest.mark.parametrize("target", CACHES)
@pytest.mark.parametrize("name", ["tanh", "auv/pid", "auv/cells", "auv/dqn"])
def test_the_default_worst_case_covers_the_waiting_of_unseen_steps(name, target):
    bundle = tanh_network(target) if name == "tanh" else load(GENERATED / name)
    estimate = cost(bundle, target).estimate
    low, high = np.clip(ranges(bundle.controller.observations), -9, 9)
    cycles, lines = np.array(list(simulated(bundle, target, np.random.default_rng(5).uniform(low, high, (8, 7))))).T
    slowest = (cycles + estimate.wait_states * lines).max()
    assert slowest <= estimate.worst_cycles
    if name == "tanh":
        assert lines.min() > 4 * 64 * 64 / CACHES[target][0]  # each weight is read
        assert cost(bundle, target, Budget(wait_states=0)).estimate.worst_cycles < slowest
        assert estimate.worst_cycles < 1.5 * slowest


def test_the_default_wait_states_are_those_of_the_reference_manuals():
    megahertz = [16, 30, 31, 84, 150, 168, 180, 216]
    assert [usual_wait_states(rate * 1e6) for rate in megahertz] == [0, 0, 1, 2, 4, 5, 5, 7]


def test_wait_states_follow_the_clock_and_can_be_set(tmp_path):
    usual, slow = (cost(PID, "cortex-m4f", Budget(clock=clock)).estimate for clock in (None, 24e6))
    assert (usual.wait_states, slow.wait_states) == (5, 0)

    deadline = f"--deadline={1.01 * slow.worst_cycles / 168e6}"
    missed = auvdock("cost", PID, "--target=cortex-m4f", deadline)
    assert missed.returncode == 1 and "5 wait states" in missed.stderr
    kept = auvdock("cost", PID, "--target=cortex-m4f", deadline, "--wait-states=0", "--json")
    assert kept.returncode == 0 and json.loads(kept.stdout)["estimate"]["worst_cycles"] == slow.worst_cycles

    (tmp_path / "slow.toml").write_text("[budget]\nwait_states = 9\n")
    assert cost(PID, "cortex-m4f", load_project("slow.toml").budget).estimate.worst_cycles > usual.worst_cycles


@pytest.mark.parametrize(
    ("options", "word"),
    [(["--wait-states=5"], "--target"), (["--target=cortex-m7", "--wait-states=-1"], "wait_states")],
)
def test_wait_states_that_make_no_sense_are_refused(options, word):
    assert_refused(auvdock("cost", PID, *options), word)
