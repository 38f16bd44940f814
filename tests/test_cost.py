"""Cost: its figures against independent ones, its worst case against inputs built to be the worst, its budgets."""

import json
import re
import subprocess
from functools import cache
from itertools import pairwise

import casadi as ca
import numpy as np
import pytest

from auvdock.assess.cost import cost, flow
from auvdock.assess.cost.bounds import IDLE_TURNS
from auvdock.assess.cost.flow import EXIT, Flow
from auvdock.assess.cost.inputs import rare_runs
from auvdock.assess.cost.paths import Paths
from auvdock.assess.verify.recorder import Recorder
from auvdock.bundle import load, save
from auvdock.core.budget import Budget
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.formula import ARITY, Formula
from auvdock.core.guard import Status
from auvdock.core.signal import Actuator, Signal, ranges
from auvdock.core.stages import Block, Network, Parameters, Product, Scan, State, Switch, Table
from auvdock.networks.export import perceptron_model
from auvdock.simulation.loop import Simulator
from auvdock.targets.emulated import count_instructions
from auvdock.targets.emulated.firmware import build_firmware
from auvdock.targets.emulated.image import Instruction
from auvdock.targets.emulated.processors import PROCESSORS
from auvdock.targets.emulated.tracer import Tracer
from auvdock.targets.toolchain import EXACT, build
from support import CHECKED_IN, GENERATED, MISSIONS, assert_refused, auvdock, copy_of

LIMITS = {"auv": (48 * 1024, 2048, 25_000), "auv3d": (64 * 1024, 3072, 50_000)}  # flash, stack, worst-case instructions
PID = GENERATED / "auv/pid"
every_target = pytest.mark.parametrize("target", PROCESSORS)


@cache
def on_m4f(name):
    return cost(GENERATED / name, "cortex-m4f")


def saved(stage, n_obs, n_cmd, folder, target="host", reach=np.inf):
    observations = [Signal(name=f"in{at}", low=-reach, high=reach) for at in range(n_obs)]
    commands = [Actuator(name=f"out{at}") for at in range(n_cmd)]
    controller = Controller(
        name="net", kind="test", observations=observations, commands=commands, stages={"law": stage}
    )
    return save(controller, folder, target)


def network(layers, folder, target="host"):
    stage = Network(source="obs", target="cmd", size=len(layers[-1][1]), data=perceptron_model(layers))
    return saved(stage, layers[0][0].shape[1], stage.size, folder, target)


def random_layers(sizes):
    rng = np.random.default_rng(sizes)
    return [(rng.uniform(-1, 1, (m, n)) / n**0.5, rng.uniform(-0.1, 0.1, m)) for n, m in pairwise(sizes)]


def first_steps(bundle, target, obs):
    """The instructions of each row as a first reading, which the monitor passes on to the law."""
    tracer, counts = Tracer(build_firmware(bundle.controller.name, bundle.sources(), target)), []
    for row in obs:
        tracer.reset(np.zeros(len(bundle.controller.commands)))
        counts.append(tracer.count(tracer.step(row)))
    return np.array(counts)


def edited_pid(statement):
    folder = copy_of("auv/pid", ".")
    source, opening = folder / "auv_pid.c", "int auv_pid_step(auv_pid_state *state, const float *obs, float *cmd)\n{\n"
    source.write_text(source.read_text().replace(opening, opening + statement))
    return folder


@pytest.mark.parametrize("name", [name for name in CHECKED_IN if name.split("/")[0] in LIMITS])
def test_docking_controllers_fit_a_small_cortex_m4f(name):
    flash, stack, instructions = LIMITS[name.split("/")[0]]
    result = on_m4f(name)
    assert result.memory.flash <= flash
    assert result.memory.stack <= stack
    assert result.instructions.worst_case <= instructions


@pytest.mark.parametrize("name", MISSIONS)
def test_a_mission_fits_a_cortex_m4f_and_its_busiest_step_is_within_the_worst_case(name):
    bundle, result = load(GENERATED / name), on_m4f(name)
    assert result.memory.flash <= 96 * 1024 and result.memory.ram <= 8 * 1024
    assert result.instructions.worst_case <= 150_000 and result.notes == ()

    recorder = Recorder(bundle.pilot(), bundle.controller, share=1)
    Simulator(bundle.task).fly(recorder, "sea", range(8))
    steps = recorder.steps("flown")
    busiest = steps.part(np.isfinite(steps.obs).all(axis=1))  # every sensor at once
    tracer, counts = Tracer(build_firmware(bundle.controller.name, bundle.sources(), "cortex-m4f")), []
    for memory, obs in zip(busiest.memory[:8], busiest.obs, strict=False):
        tracer.resume(memory)
        counts.append(tracer.count(tracer.step(obs)))
    assert result.instructions.mean < max(counts) <= result.instructions.worst_case


@pytest.mark.parametrize("name", [name for name in CHECKED_IN if name not in MISSIONS])
def test_a_search_for_slow_inputs_stays_below_the_worst_case(name):
    bundle, result, rng = load(GENERATED / name), on_m4f(name), np.random.default_rng(7)
    low, high = ranges(bundle.controller.observations)
    slowest, obs = 0, rng.uniform(low, high, (60, len(low)))
    for _ in range(3):
        counts = first_steps(bundle, "cortex-m4f", obs)
        slowest, parents = max(slowest, counts.max()), obs[np.argsort(counts)[-6:]].repeat(10, axis=0)
        obs = parents + rng.normal(size=parents.shape) * (high - low) / 4 * (rng.random(parents.shape) < 0.4)
    assert result.instructions.mean <= result.instructions.worst_seen <= result.instructions.worst_case
    assert slowest <= result.instructions.worst_case
    assert result.notes == ()


@every_target
@pytest.mark.parametrize("sizes", [(5, 64, 48, 3), (4, 7, 3, 30, 2)])
def test_worst_case_covers_an_input_that_wakes_every_unit(target, sizes):
    """Nine units in ten sleep, unless the first two inputs are huge, opposite, and unlike any that `cost` tries."""
    layers = random_layers(sizes)
    for number, (weight, bias) in enumerate(layers[:-1]):
        weight[:] = np.abs(weight) + 0.01
        bias[1:] -= 100 * (np.arange(1, len(bias)) % 10 != 0)
        if number == 0:
            weight[:, 1] *= -1
    bundle = network(layers, "net", target)
    result = cost(bundle, target).instructions
    [awake] = count_instructions("net", bundle.sources(), target, np.array([[1e9, -1e9, *[1] * (sizes[0] - 2)]]))
    assert awake <= result.worst_case <= 1.02 * awake + 20


@every_target
def test_worst_case_covers_branches_of_functions_that_no_input_reaches(target):
    """Only a first observation of exactly 0.125 gives the functions arguments that send them the long way."""
    obs = ca.SX.sym("obs", 2)
    x = ca.if_else(obs[0] == 0.125, obs[1] * 1e6, 0)
    unary = [op for op, arity in ARITY.items() if arity == 1 and hasattr(ca, op)]
    values = [getattr(ca, op)(x * 1e-7 if op in ("asin", "acos") else x) for op in unary]
    values += [ca.fmod(x, 0.3), ca.atan2(x, -3), ca.hypot(x, x + 1), ca.power(x, 0.3)]
    stage = Formula.trace({"obs": obs}, {"cmd": [ca.if_else(ca.fabs(value) < 1, value, 0) for value in values]})
    bundle = saved(stage, 2, len(values), "functions", reach=10)

    result = cost(bundle, target)
    second = np.random.default_rng(0).choice([-1, 1], 300) * np.geomspace(1e-9, 10, 300)
    counts = count_instructions("net", bundle.sources(), target, np.c_[np.full(300, 0.125), second])
    assert result.instructions.worst_seen < counts.max() <= result.instructions.worst_case
    assert result.notes == ()

    for function, text in re.findall(r"^static \w+ (math_\w+)(.*?)^}", bundle.sources()["net.c"], re.M | re.S):
        loops = re.findall(r"for \(\w+ \w+ = (\d+)u?; \w+ [<>] (\d+)u?; \w+(?:\+\+|--)\)", text)
        assert len(loops) == len(re.findall(r"\b(for|while) \(", text))
        assert all(abs(int(first) - int(last)) <= IDLE_TURNS[function] for first, last in loops)


def hidden_mode():
    """Only a first observation of 0.125 runs `rare`, and only with a second of 0.25 does that run its network."""
    obs, part, seen = ca.SX.sym("obs", 8), ca.SX.sym("obs", 4), ca.SX.sym("seen", 200)
    layers = [(np.abs(weight), np.abs(bias)) for weight, bias in random_layers((4, 40, 30, 2))]
    network = Network(source="obs", target="pair", size=2, data=perceptron_model(layers))
    turn = Block(
        stages={
            "inner_choice": Formula.trace({"obs": part}, {"inner": ca.if_else(part[1] == 0.25, 0, 1)}),
            "either": Switch(
                mode="inner", cases={"policy": network, "plain": Formula.trace({"obs": part}, {"pair": part[:2]})}
            ),
        },
        results=("pair",),
    )
    edges = [np.linspace(-1, 1, 40).tolist()] * 2 + [[]] * 2
    rare = Block(
        stages={
            "halves": Scan(turns=2, body={"half": turn}, sliced=("obs",)),
            "lookup": Table(source="pair", target="row", edges=edges, rows=[[1.0] * 20], data=bytes(41 * 41)),
            "spread": Product(left="gain", right="row", target="next", rows=10, inner=1, columns=20),
            "mean": Formula.trace({"seen": seen}, {"cmd": seen[0]}),
        },
        results=("cmd",),
        state={"seen": State(entries=[f"s{at}" for at in range(200)], next="next")},
        parameters={"gain": Parameters(entries=list("abcdefghij"), values=range(10))},
    )
    stages = {
        "choice": Formula.trace({"obs": obs}, {"mode": obs[0] == 0.125}),
        "by_mode": Switch(mode="mode", cases={"usual": Formula.trace({"obs": obs}, {"cmd": obs[1]}), "rare": rare}),
    }
    return Block(stages=stages, results=("cmd",))


@every_target
def test_worst_case_covers_loops_in_modes_that_no_input_reaches(target):
    bundle = saved(hidden_mode(), 8, 1, "modes")
    result = cost(bundle, target)
    [slowest] = first_steps(bundle, target, np.array([[0.125, 0.25, 1, 1, 1, 0.25, 1, 1]]))
    assert 5 * result.instructions.worst_seen < slowest <= result.instructions.worst_case <= 1.5 * slowest
    assert result.notes == ()
    parts = {part.name: part for part in result.parts}
    assert all(parts[name].mean < 5 and parts[name].worst_case > 50 for name in ("policy_layer2", "spread", "rare"))


@pytest.mark.parametrize("name", ["auv/pid", "auv3d/pid"])
def test_the_inputs_reach_the_law_and_every_other_mode(name):
    bundle, last_statuses = load(GENERATED / name), []
    pilot = bundle.pilot()
    for run in rare_runs(bundle.controller):
        pilot.reset(np.array([bundle.task.handover]))
        last_statuses.append([pilot.step(obs[None])[1][0] for obs in run][-1])
    assert last_statuses.count(0) >= 10
    for status in (Status.SUSPECT, Status.SIGNAL_LOST, Status.ARRIVED, Status.ABORTED):
        assert any(np.array(last_statuses) & status), status

    parts = {part.name: part for part in on_m4f(name).parts}
    assert parts["monitor"].mean > parts["supervisor"].mean > 0 < parts["monitor"].constants
    assert parts["guards"].mean < parts["monitor"].mean


@pytest.mark.parametrize("seed", range(20))
def test_no_walk_through_a_tangled_flow_beats_the_longest_path(seed):
    rng = np.random.default_rng(seed)
    successors = [{to: to for to in (at + 1, int(rng.integers(1, 12)))} for at in range(11)] + [{EXIT: EXIT}]
    paths = Paths(Flow([flow.Block((), (Instruction(at, 1, "nop", ""),)) for at in range(12)], successors))
    costs, walked = rng.integers(1, 100, (12, 1)), []
    for _ in range(30):
        walk = [0]
        while walk[-1] != 11:
            walk.append(int(rng.choice(list(successors[walk[-1]]))))
        walked.append(paths.follow(walk) @ costs)
    assert max(walked) <= paths.longest(costs)


def test_longest_path_of_nested_loops_is_exact():
    leads = [[1], [2], [3, 4], [4], [2, 5], [1, 6], [EXIT]]  # 3 is optional, 2 to 4 loop within 1 to 5
    blocks = [flow.Block((), (Instruction(at, 1, "nop", ""),)) for at in range(7)]
    paths = Paths(Flow(blocks, [{to: to for to in onward} for onward in leads]))
    paths.follow([0, 1, 2, 4, 2, 4, 2, 4, 5, 1, 2, 4, 5, 6])
    assert paths.longest(np.eye(7, dtype=int)).tolist() == [1, 2, 6, 6, 6, 2, 1]


def test_the_c_in_the_bundle_is_what_is_measured():
    unreached = "if (obs[0] == 1234.0f) {" + '__asm__ volatile("nop");' * 500 + "}"
    before, after = on_m4f("auv/pid"), cost(edited_pid(unreached), "cortex-m4f")
    assert after.instructions.worst_case - before.instructions.worst_case == pytest.approx(500, abs=20)
    assert after.instructions.mean == pytest.approx(before.instructions.mean, abs=20)
    assert after.memory.code - before.memory.code == pytest.approx(1000, abs=60)


def test_a_loop_without_a_known_bound_is_named():
    folder = edited_pid("if (obs[0] == 1234.0f) { for (volatile int i = 0; i < (int)obs[1]; i++) {} }")
    assert "a loop in auv_pid_step never ran" in cost(folder, "cortex-m4f").notes[0]


def test_a_call_through_a_pointer_is_refused():
    folder = edited_pid("int (*volatile test)(void) = auv_pid_selftest; if (obs[0] == 1234.0f) { test(); }")
    with pytest.raises(BadInput, match="has no bound"):
        cost(folder, "cortex-m4f")


def test_figures_agree_with_the_binary_tools_and_with_each_other():
    result = on_m4f("auv/pid")
    image = build_firmware("auv_pid", load(PID).sources(), "cortex-m4f").image
    text, data, bss = map(int, subprocess.check_output(["arm-none-eabi-size", image]).splitlines()[1].split()[:3])
    assert (result.memory.flash, result.memory.ram) == (text + data, data + bss + result.memory.stack)
    assert sum(part.worst_case for part in result.parts) == result.instructions.worst_case
    assert sum(part.mean for part in result.parts) == pytest.approx(result.instructions.mean)
    assert result.instructions.worst_case < result.estimate.worst_cycles < 3 * result.instructions.worst_case
    assert result.share_of_period == pytest.approx(result.estimate.worst_cycles / 168e6 / 0.2)


def test_a_large_network_has_its_stack_reported_and_checked():
    sizes = (480, 512, 256, 128, 29)
    bundle = network(random_layers(sizes), "large", "cortex-m4f")
    result = cost(bundle, "cortex-m4f", Budget(stack=2048))
    assert result.broken == [f"net on cortex-m4f needs {result.memory.stack:,} bytes of stack, and the budget is 2,048"]
    assert result.memory.stack > 4 * 512

    layers = [part for part in result.parts if "layer" in part.name]
    for part, (inputs, outputs) in zip(layers, pairwise(sizes), strict=True):
        assert 2 * inputs * outputs <= part.worst_case <= 5 * inputs * outputs
        assert 4 * inputs * outputs <= part.constants <= 5 * inputs * outputs


@pytest.mark.parametrize("target", ["host", *PROCESSORS])
def test_stack_agrees_with_the_frames_that_the_compiler_reports(target):
    folder = edited_pid("volatile char scratch[5000]; scratch[0] = 1;")
    compiler = [f"{PROCESSORS[target].prefix}gcc", *PROCESSORS[target].flags] if target != "host" else ["gcc"]
    [report] = build(load(folder).sources(), [*EXACT, "-fstack-usage", "-c"], compiler).parent.glob("*.su")
    frames = {name: int(size) for name, size in re.findall(r":([\w.]+)\t(\d+)", report.read_text())}
    deepest_known = frames["auv_pid_selftest"] + frames["auv_pid_step"]
    assert deepest_known - 64 <= cost(folder, target).memory.stack <= sum(frames.values()) + 256


def test_host_reports_times_and_sizes():
    result = auvdock("cost", PID, "--json")
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    times, memory = figures["times"], figures["memory"]
    assert 0 < times["median"] <= times["p99"] <= times["worst"] == figures["longest_step"]
    assert times["reference"] > 0
    assert "flown" in figures["inputs"]
    assert memory["code"] > memory["constants"] > 6 * 2 * 9 * 4  # the self-test's cases, at least


def test_budgets_gate_the_command():
    result = cost(PID, "cortex-m4f", Budget(clock=84e6))
    memory, clock = result.memory, "--clock=84 mhz"
    seconds = result.estimate.worst_cycles / 84e6
    exact = [f"--flash={memory.flash}", f"--ram={memory.ram}B", "--stack=2KB", f"--deadline={seconds * 1.01e6}us"]
    passed = auvdock("cost", PID, "--target=cortex-m4f", clock, *exact)
    assert passed.returncode == 0, passed.stderr
    assert "time at 84 MHz (estimate)" in passed.stdout

    tight = [f"--flash={memory.flash - 1}", f"--ram={memory.ram - 1}", "--stack=0.1k", f"--deadline={seconds * 0.99}"]
    failed = auvdock("cost", PID, "--target=cortex-m4f", clock, *tight, "--json")
    assert failed.returncode == 1
    for line, word in zip(json.loads(failed.stdout)["broken"], ["flash", "RAM", "stack", "deadline"], strict=True):
        assert word in line
        assert line in failed.stderr


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (["--target=cortex-m4"], "cortex-m4f"),
        (["--flash=lots"], "--flash"),
        (["--deadline=5MHz"], "--deadline"),
        (["--stack=0"], "stack"),
        (["--clock=168MHz"], "--target"),
        (["--target=cortex-m7", "--clock=168"], "clock"),
    ],
)
def test_bad_options_are_refused(options, word):
    assert_refused(auvdock("cost", PID, *options), word)


def test_a_missing_toolchain_is_one_line():
    assert_refused(auvdock("cost", PID, "--target=cortex-m4f", PATH=""), "apt install gcc-arm-none-eabi")
