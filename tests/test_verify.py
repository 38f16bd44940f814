import json
import re
from itertools import pairwise

import casadi as ca
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from auvdock import Actuator, BadInput, CheckFailed, Signal, cost, evaluate, replay, verify
from auvdock.assess.verify import closed_loop
from auvdock.bundle import load, save
from auvdock.core.controller import Controller
from auvdock.core.formula import Formula
from auvdock.core.stages import Network, Table
from auvdock.networks.export import perceptron_model
from auvdock.simulation import batched
from cart import cart, controller, damped
from optional_tools import missing
from support import CHECKED_IN, GENERATED, MISSIONS, assert_refused, auvdock, copy_of, wrapped


def failed(result):
    assert result.passed == (not result.failures)
    return {check.name for check in result.checks if not check.passed}


def wrong_inputs(result):
    return {comparison.inputs.split(",")[0] for comparison in result.comparisons if comparison.wrong}


def edit(bundle, pattern, replacement, suffix=".c"):
    path = bundle.folder / f"{bundle.controller.name}{suffix}"
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count
    path.write_text(text)
    return bundle.folder


def with_the_c_of(saved, other):
    """A bundle whose C is right for a slightly different controller, embedded answers included."""
    bundle = save(saved, "bundle")
    for name, text in save(other, "other").sources().items():
        (bundle.folder / name).write_text(text)
    return bundle


def layers(seed, sizes):
    rng = np.random.default_rng(seed)
    return [(rng.normal(0, n**-0.5, (m, n)), rng.normal(0, 0.3, m)) for n, m in pairwise(sizes)]


def neural(weights):
    stage = Network(source="obs", target="cmd", size=1, data=perceptron_model(weights))
    return Controller.for_task(cart(), "ddpg", {"actor": stage})


def chooser(weights, activation="Relu", squash="Identity"):
    """A policy with no task, whose output is the index of its largest value."""
    model = onnx.load_model_from_string(perceptron_model(weights, activation))
    model.graph.node.append(helper.make_node(squash, ["output"], ["values"]))
    model.graph.node.append(helper.make_node("ArgMax", ["values"], ["action"], axis=1))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("action", TensorProto.INT64, [1, 1]))
    return Controller(
        name="policy",
        kind="imported",
        observations=[Signal(name=f"x{at}") for at in range(weights[0][0].shape[1])],
        commands=[Actuator(name="action")],
        stages={"policy": Network(source="obs", target="cmd", size=1, data=model.SerializeToString())},
    )


def tabled(edges, choices, scale=None):
    table = {"target": "cmd", "edges": edges, "rows": [[-2], [0], [2]], "data": choices.astype(np.uint8).tobytes()}
    obs = ca.SX.sym("obs", 2)
    scaling = {"scaling": Formula.trace({"obs": obs}, {"point": obs * scale})} if scale else {}
    return Controller.for_task(cart(), "cells", scaling | {"table": Table(source="point" if scale else "obs", **table)})


EDGES = [np.linspace(-3.9, 3.9, 60).tolist(), np.linspace(-2.9, 2.9, 40).tolist()]
CHOICES = np.random.default_rng(0).integers(3, size=(61, 41))


@pytest.mark.parametrize("name", [*CHECKED_IN, "auv/mpc"])
def test_the_checked_in_c_is_verified(name):
    result = verify(GENERATED / name)
    assert result.failures == []
    if {"gcc", "gcov"} & missing().keys():
        return
    guard = result.branches[0]
    assert guard.part == "guard and monitor" and guard.total > (40 if name in MISSIONS else 200)
    if name in MISSIONS:
        reached = {at.part: at.reached / at.total for at in result.branches}
        assert reached["navigation"] > 0.9 and reached["supervisor"] > 0.95
    assert guard.reached == guard.total or not name.startswith("auv")


@pytest.mark.needs("gcc", "gcov")
def test_a_branch_that_no_input_reaches_is_reported_with_its_line():
    bundle = save(controller(damped), "bundle")
    before = verify(bundle).branches[0]
    after = verify(wrapped(bundle, "if (obs[0] == 1.2345f) cmd[0] = 0.0f")).branches[0]
    assert (after.reached - before.reached, after.total - before.total) == (1, 2)
    assert len(bundle.sources()["cart_pid.c"].splitlines()) in after.missed_lines


def test_a_count_that_wraps_in_a_long_outage_is_caught():
    counted = "static int16_t gone; gone = obs[0] == obs[0] ? 0 : (int16_t)(gone + 1); status &= gone < 0 ? ~4 : ~0"
    assert wrong_inputs(verify(wrapped(save(controller(damped), "bundle"), counted))) == {"long outages"}


def test_a_reset_without_its_null_check_is_caught():
    result = verify(edit(save(controller(damped), "bundle"), r"\(cmd != NULL\) && ", ""))
    assert "crashed" in result.failures[0]


def test_a_wrong_simulator_is_caught(monkeypatch):
    bundle, right = save(controller(damped), "bundle"), batched.render
    monkeypatch.setattr(batched, "render", lambda *given, **named: right(*given, **named).replace("(0.025)", "(0.026)"))
    assert failed(verify(bundle)) == {"simulator"}


def test_a_harmless_edit_passes():
    bundle = save(neural(layers(0, [2, 16, 1])), "bundle")
    edit(bundle, "#include <stdint.h>", "#include <stdint.h>\n/* reviewed */")
    result = verify(wrapped(bundle, "cmd[0] = 0.5f * cmd[0] + 0.5f * cmd[0]"))
    assert result.passed and not any(comparison.flips for comparison in result.comparisons)
    assert [(at.command, at.unit, at.tolerance) for at in result.deviations] == [("force", "N", pytest.approx(2e-4))]
    assert 0 < result.deviations[0].error < 2e-6
    assert [(loop.scenario, loop.runs, loop.diverged) for loop in result.closed_loops] == [
        ("still", 1, 0),
        ("pushed", 20, 0),
    ]


def test_one_weight_changed_by_a_hundredth_is_caught():
    weights = layers(0, [2, 16, 16, 1])
    changed = [(weight.copy(), bias) for weight, bias in weights]
    changed[1][0][0, 0] += 0.01
    assert "identical inputs" in failed(verify(with_the_c_of(neural(weights), neural(changed))))


def test_a_swapped_index_is_caught_and_the_closed_loop_says_where_it_parts():
    bundle = load(copy_of("auv/pid", "."))
    result = verify(edit(bundle, r"(OBS_Z_R +)1u(\n#define OBS_THETA_R +)2u", r"\g<1>2u\g<2>1u"))
    assert failed(result) == {"self-test", "identical inputs", "closed loop"}
    paper = result.closed_loops[0]
    assert paper.reference_outcomes == {"soft": 1} != paper.c_outcomes
    assert paper.first_divergence.time < 1 and paper.first_divergence.reference_outcome.startswith("soft")


def test_one_per_cent_in_one_corner_of_seven_dimensions_is_caught():
    corner = (
        "obs[0] > 20 && obs[1] < -3.4f && obs[2] > 0.7f && obs[3] < -2 && obs[4] > 1 && obs[5] < -1.7f && obs[6] > 0"
    )
    result = verify(wrapped(load(copy_of("auv/pid", ".")), f"if ({corner}) cmd[1] *= 0.99f"))
    assert failed(result) == {"identical inputs"} and "corners" in wrong_inputs(result)
    assert result.deviations[1].error == pytest.approx(0.01 * np.radians(15), rel=0.01)


@pytest.mark.parametrize(
    ("pattern", "replacement", "where"),
    [
        (r"cmd\[i\] = clamp", "cmd[i] = -clamp", "flown runs"),
        (r"cmd\[i\] = clamp.*", "cmd[i] = wish;", "corners"),
        (r"(io->obs\[0\] =)[^;]*", r"\1 io->unlimited[0]", "beyond the range"),
        (r"channel\[CHANNEL_HIGH\] < io->wrapped", "channel[CHANNEL_HIGH] <= io->wrapped", "edges and zeros"),
        (r"MOST_SILENCE\] = 10", "MOST_SILENCE] = 11", "long outages"),
        (r"all_finite\(&obs\[i\], 1\)", "all_finite(obs, 1)", "not finite"),
        (r"\(io->phase\[PHASE_ARRIVED\] > 0.0f\)", "0", "arrival and after"),
        (r"\(io->phase\[PHASE_ABORTED\] > 0.0f\)", "0", "giving up and after"),
        (r"clamp\(actuators\[i\], cmd_low\[i\], cmd_high\[i\]\)", "safe_cmd[i]", "odd hand-overs"),
        (r"(?s)(agrees: a formula.*?TRACK_SILENCE\] = )0.0f", r"\1io->track[TRACK_SILENCE]", "scattered losses"),
        (r" \| \(uint32_t\)CART_PID_FAULT\)", ")", "corrupted state"),
        (r"CHANNEL_MOST_AGE\] = 24", "CHANNEL_MOST_AGE] = 2400", "sensor faults"),
    ],
    ids="sign limit range edge ride-through guard arrival abort hand-over uncleared fault age".split(),  # noqa: SIM905
)
def test_a_fault_is_caught_by_the_inputs_made_for_it(pattern, replacement, where):
    assert where in wrong_inputs(verify(edit(save(controller(damped), "bundle"), pattern, replacement)))


def test_a_command_past_its_limit_by_less_than_the_tolerance_is_caught():
    result = verify(wrapped(save(controller(damped), "bundle"), "cmd[0] *= 1.000001f"))
    assert "beyond its limits" in result.failures[0]


def test_a_header_that_would_mislead_the_firmware_is_caught():
    bundle = save(controller(damped), "bundle")
    result = verify(edit(bundle, r"(OBS_SPEED +)1", r"\g<1>0", ".h"))
    assert result.failures == ["header: CART_PID_OBS_SPEED is 0, not 1"]


def test_a_wrong_c_plant_is_caught(monkeypatch):
    right = closed_loop.plant_files
    wrong = lambda task: {name: text.replace("h / 6.0", "h / 6.00001") for name, text in right(task).items()}  # noqa: E731
    monkeypatch.setattr(closed_loop, "plant_files", wrong)
    assert failed(verify(save(controller(damped), "bundle"))) == {"closed loop"}


@pytest.mark.parametrize(
    ("after", "finding"),
    [
        ("if (obs[0] > 3) *(volatile int *)0 = 1", "crashed"),
        ("for (volatile int stuck = obs[0] > 3; stuck;) {}", "never returns"),
        ("this is not C", "does not compile"),
    ],
)
def test_c_that_cannot_run_is_a_failed_check(after, finding, monkeypatch):
    monkeypatch.setattr("auvdock.assess.isolated._SECONDS_A_CALL", 0.1)
    assert finding in verify(wrapped(save(controller(damped), "bundle"), after)).failures[-1]


@pytest.mark.parametrize(
    ("after", "finding"), [("*(volatile int *)0 = 1", "crashed"), ("for (volatile int stuck = 1; stuck;) {}", "never")]
)
def test_c_that_cannot_run_fails_the_other_commands_too(after, finding, monkeypatch):
    monkeypatch.setattr("auvdock.assess.isolated._SECONDS_A_CALL", 0.1)
    bundle = save(controller(damped), "bundle")
    log = evaluate(bundle, runs=1, logs="logs").logs[0]
    assert not bundle.edited
    folder = wrapped(bundle, after)
    for command in (lambda: evaluate(folder, runs=10), lambda: cost(folder), lambda: replay(folder, log)):
        with pytest.raises(CheckFailed, match=finding):
            command()


def test_a_harmless_edit_flies_the_same_campaign():
    bundle = save(controller(damped), "bundle")
    assert evaluate(bundle, runs=2100) == evaluate(wrapped(bundle, "(void)0"), runs=2100)


def close_call(seed):
    """The first two values differ by little more than rounding, whatever the input."""
    weights = layers(seed, [4, 24, 3])
    weights[1][0][1] = weights[1][0][0] * (1 + np.random.default_rng(seed).normal(0, 1e-4, 24))
    weights[1][1][:] = [5, 5, 4.6]  # the third wins now and then, which gives the self-test something to replay
    return weights


@pytest.mark.parametrize(
    ("seed", "activation", "squash"), [(0, "Relu", "Identity"), (1, "Tanh", "Tanh"), (2, "Relu", "Softmax")]
)
def test_decisions_that_flip_at_true_near_ties_are_counted_and_pass(seed, activation, squash):
    result = verify(save(chooser(close_call(seed), activation, squash), "bundle"))
    assert result.failures == [] and result.closed_loops == ()
    assert sum(comparison.flips for comparison in result.comparisons) > 0


def test_near_ties_are_explained_at_the_latest_opsets_too():
    policy = chooser(close_call(0))
    model = onnx.load_model_from_string(policy.stages["policy"].data)
    model.opset_import[0].version, model.ir_version = 23, 11
    latest = policy.but(stages={"policy": policy.stages["policy"].but(data=model.SerializeToString())})
    result = verify(save(latest, "bundle"))
    assert result.failures == [] and sum(comparison.flips for comparison in result.comparisons) > 0


def test_decisions_that_flip_at_a_small_but_real_margin_fail():
    weights = layers(3, [4, 24, 3])
    nudged = [weights[0], (weights[1][0], weights[1][1] + [0.003, 0, 0])]
    result = verify(with_the_c_of(chooser(weights), chooser(nudged)))
    assert 0 < sum(comparison.wrong for comparison in result.comparisons) < 200


def test_rounding_before_a_table_may_tip_an_edge_but_a_look_up_itself_is_exact():
    scaled = verify(save(tabled(EDGES, CHOICES, scale=1.1), "scaled"))
    assert scaled.passed and scaled.comparisons[-1].flips > 0

    one_place_higher = [np.nextafter(np.float32(EDGES[0]), np.float32(9)).tolist(), EDGES[1]]
    assert "table edges" in wrong_inputs(
        verify(with_the_c_of(tabled(EDGES, CHOICES), tabled(one_place_higher, CHOICES)))
    )


@pytest.mark.parametrize("scale", [None, 1.1])
def test_one_changed_cell_is_caught(scale):
    changed = CHOICES.copy()
    changed[47, 9] = (changed[47, 9] + 1) % 3
    result = verify(with_the_c_of(tabled(EDGES, CHOICES, scale), tabled(EDGES, changed, scale)))
    assert "table cells" in wrong_inputs(result)


def test_c_that_is_one_bit_off_on_the_target_alone_is_caught():
    bundle = save(controller(lambda position, speed: damped(position, speed) / 30), "bundle")
    assert failed(verify(bundle, "cortex-m4f")) == set()
    result = verify(wrapped(bundle, "\n#ifdef __arm__\ncmd[0] *= 0.9999999f;\n#endif\n"), "cortex-m4f")
    assert failed(result) == {"same bits on cortex-m4f"}


def test_a_missing_tool_or_unknown_target_is_bad_input(monkeypatch):
    with pytest.raises(BadInput, match="cortex-m4f"):
        verify(GENERATED / "auv/pid", "cortex-m4")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(BadInput, match="install"):
        verify(GENERATED / "auv/pid", "cortex-m7")


def test_the_command_exits_by_its_verdict():
    bundle = save(controller(damped), "bundle")
    right = auvdock("verify", "bundle")
    assert right.returncode == 0 and "is verified on host" in right.stdout
    assert_refused(auvdock("verify", "bundle", CC="no-such-compiler"), "no C compiler")

    wrong = auvdock("verify", wrapped(bundle, "cmd[0] = obs[0] / 0.0f"), "--json")
    assert wrong.returncode == 1 and "fails verification" in wrong.stderr and "Traceback" not in wrong.stderr
    assert json.loads(wrong.stdout, parse_constant=pytest.fail)["passed"] is False
