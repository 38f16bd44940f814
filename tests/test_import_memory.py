"""Importing ONNX policies with memory."""

import re
import subprocess
from pathlib import Path

import numpy as np
import onnx.reference
import pytest

from auvdock import BadInput, cost, evaluate, import_onnx, load, verify
from auvdock.core.guard import Status
from auvdock.networks.reading import read_policy
from graphs import Graph, c_episode, normal_rows, onnxruntime_answers, onnxruntime_episode
from support import STRICT, assert_refused, auvdock

ROWS = normal_rows(4, 200)


def recurrent_policy(op="LSTM", inputs=4, units=5, commands=2, **settings):
    """Its file, and its pairs, whose names say nothing."""
    g, letters = Graph(), "hc" if op == "LSTM" else "h"
    x = g.Unsqueeze(g.input("obs", ["batch", inputs]), axes=[0])
    states = {f"initial_{at}": g.input(f"input.{number}", [1, "batch", units]) for number, at in enumerate(letters)}
    sequence, *lasts = g.recurrent(op, x, inputs, units, **states, **settings)
    action = g.Identity(g.layer(g.Reshape(sequence, [-1, units]), units, commands), to_name="action")
    return g.save(action, *lasts[::-1]), dict(zip(states.values(), lasts, strict=True))


def assert_follows(path, pairs, rows=ROWS, **options):
    bundle = import_onnx(path, "policy", "bundle", **options)
    assert len(bundle.controller.observations) == rows.shape[1]
    np.testing.assert_allclose(c_episode(bundle, rows), onnxruntime_episode(path, rows, pairs), atol=1e-5)
    return bundle


@pytest.mark.parametrize(
    ("op", "settings"),
    [
        ("RNN", {"activations": ["LeakyRelu"], "activation_alpha": [0.2], "clip": 0.8}),
        ("GRU", {"linear_before_reset": 1, "sequence_lens": np.int32([1])}),
        ("GRU", {"activations": ["HardSigmoid", "Softsign"], "clip": 1.5}),
        ("LSTM", {"P": np.linspace(-1, 1, 15)[None], "clip": 0.7}),
        ("LSTM", {"input_forget": 1, "activations": ["HardSigmoid", "Elu", "ScaledTanh"]}),
    ],
)
def test_a_recurrent_node_follows_onnxruntime_through_an_episode(op, settings):
    if "input_forget" in settings:
        settings |= {"activation_alpha": [0.3, 0.8, 1.2], "activation_beta": [0.4, 0.7]}
    assert_follows(*recurrent_policy(op, **settings))
    subprocess.run(["cc", *STRICT, "-fsyntax-only", "bundle/policy.c"], check=True)


def test_the_action_is_told_from_the_states_where_no_output_has_a_name():
    g = Graph()
    sequence, last = g.recurrent("GRU", g.input("0", [1, 1, 4]), 4, 5, initial_h=g.input("1", [1, 1, 5]))
    model = read_policy(g.save(last, g.Tanh(sequence, to_name="9")))
    assert (model.graph.output[0].name, pairs_of(model)) == ("9", {"1": last})


def test_a_reset_clears_the_memory_and_a_nan_leaves_it_alone():
    bundle = import_onnx(recurrent_policy()[0], "policy", "bundle")
    clean, pilot = c_episode(bundle, ROWS[:9]), bundle.pilot()
    assert not np.allclose(clean[8], c_episode(bundle, ROWS[8:9]), atol=1e-3)
    for _ in range(2):
        pilot.reset(np.zeros((1, 2)))
        for row, expected in zip(ROWS[:9], clean, strict=True):
            assert pilot.step([[np.nan, 0, np.inf, 0]])[1] == Status.NOT_FINITE
            np.testing.assert_array_equal(pilot.step([row])[0][0], expected)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("values[i] = 0.0f;", "values[i] *= 1.0f;"),
        ("status |= keep(", "static int age; if (++age % 20 == 0) { next[7] = 0.0f; } status |= keep("),
    ],
)
def test_verification_and_the_selftest_notice_wrong_memory(right, wrong):
    import_onnx(recurrent_policy()[0], "policy", "bundle")
    source = Path("bundle/policy.c")
    source.write_text(source.read_text().replace(right, wrong))
    verification = verify("bundle")
    assert {check.name for check in verification.checks if not check.passed} == {"self-test", "identical inputs"}
    assert next(at for at in verification.comparisons if at.inputs == "episodes").wrong


def test_ml_agents_style_with_both_states_in_one_input_and_a_random_action():
    g = Graph(9)
    x = g.Reshape(g.layer(g.input("obs_0", ["batch", 4]), 4, 6), [1, -1, 6])
    both = g.Transpose(g.input("recurrent_in", ["batch", 1, 10]), perm=[1, 0, 2])
    h, c = (g.Slice(both, axes=[2], starts=[start], ends=[start + 5]) for start in (0, 5))
    sequence, *lasts = g.recurrent("LSTM", x, 6, 5, initial_h=h, initial_c=c)
    following = g.Transpose(g.Concat(*lasts, axis=-1), perm=[1, 0, 2], to_name="recurrent_out")
    chances = g.Softmax(g.layer(g.Reshape(sequence, [-1, 5]), 5, 3), to_name="73")
    drawn = g.Multinomial(g.Log(chances), to_name="discrete_actions")
    command = ("import", g.save(drawn, following), "--name", "policy", "--out", "bundle")
    assert_refused(auvdock(*command), "random", "probabilities: --output '73'")
    assert "N_OBS 4, N_CMD 3; the state holds its memory, 'recurrent_in'" in auvdock(*command, "--output", "73").stdout
    expected = onnxruntime_episode(g.save(chances, following), ROWS, {"recurrent_in": following}, chances)
    np.testing.assert_allclose(c_episode(load("bundle"), ROWS), expected, atol=1e-5)


def cells(inputs, outputs, action="action"):
    """Recurrent cells of three units, written out in plain operators. Each reads them all."""
    g = Graph()
    joined = g.Concat(*(g.input(name, ["batch", 3]) for name in inputs), g.input("x", ["batch", 4]), axis=1)
    states = [g.Tanh(g.layer(joined, 3 * len(inputs) + 4, 3), to_name=name) for name in outputs]
    return g.save(g.Identity(g.layer(states[0], 3, 2), to_name=action), *(states[::-1] if outputs[0] else []))


def pairs_of(model):
    copies = {node.output[0]: node.input[0] for node in model.graph.node}
    return {value.name.removeprefix("next "): copies[value.name] for value in model.graph.output[1:]}


@pytest.mark.parametrize(
    "pairs",
    [
        {"onnx::Gemm_1": "29"},
        {"actor_z": "actor_hidden"},
        {"h_in": "h_out", "c_in": "c_out"},
        {"h0": "hn", "c0": "cn"},
        {"h1": "new_h1", "h2": "new_h2"},
        {"actorStateIn0": "actorStateOut0", "actorStateIn1": "actorStateOut1"},
    ],
)
def test_memory_is_paired_where_that_is_clear(pairs):
    assert pairs_of(read_policy(cells(pairs, list(pairs.values())), "action")) == pairs


@pytest.mark.parametrize("pairs", [{"h": "h_next"}, {"h_in": "h_out", "c_in": "c_out"}, {"h0": "hn", "c0": "cn"}])
def test_the_action_of_a_cell_in_plain_operators_is_the_output_that_is_no_state(pairs):
    model = read_policy(cells(pairs, list(pairs.values()), action="mu"))
    assert (model.graph.output[0].name, pairs_of(model)) == ("mu", pairs)


@pytest.mark.parametrize(("second", "other"), [("goal", None), ("goal", "logits"), ("goal_obs", "features")])
def test_a_second_observation_is_not_taken_for_memory(second, other):
    assert not pairs_of(read_policy(cells([second], [other]), "action"))


def test_pairs_that_are_not_clear_must_be_given():
    path = cells(["a", "b"], ["30", "31"])
    command = ("import", path, "--name", "policy", "--out", "bundle")
    assert_refused(auvdock(*command), "'a' may be memory", "['31', '30']", "--memory 'a=TENSOR'")
    assert_refused(auvdock(*command, "--memory", "a"), "INPUT=TENSOR")
    assert auvdock(*command, "--memory", "a=31").returncode == 0
    expected = onnxruntime_episode(path, ROWS, {"a": "31", "b": "30"})
    np.testing.assert_allclose(c_episode(load("bundle"), ROWS), expected, atol=1e-5)
    assert_follows(path, {}, normal_rows(10), memory="none")


@pytest.mark.parametrize(
    ("memory", "cause"),
    [
        (None, "'hx' may be memory, but no output advances it"),
        ({"hy": "action"}, "unknown input 'hy'"),
        ({"hx": "nothing"}, "unknown output 'nothing'"),
        ({"hx": "action"}, "'hx' has a size of 3, but its next value has 2"),
        ({"hx": "x", "x": "hx"}, "memory alone"),
        ("carry", "no GRU, LSTM or RNN"),
        ("keep", "unknown kind of memory"),
    ],
)
def test_memory_that_cannot_advance_is_refused(memory, cause):
    with pytest.raises(BadInput, match=cause):
        import_onnx(cells(["hx" if memory != "carry" else "goal"], [None]), "policy", "bundle", memory=memory)


def test_the_action_may_be_its_own_memory():
    g = Graph()
    joined = g.Concat(g.input("obs", [1, 4]), g.input("previous", [1, 2]), axis=1)
    path = g.save(g.Tanh(g.layer(joined, 6, 2), to_name="action"))
    assert_follows(path, {"previous": "action"}, memory={"previous": "action"})


@pytest.mark.parametrize("padding", ["zero", "reset"])
def test_the_frames_of_an_exported_policy_are_stacked(padding):
    path, pairs = recurrent_policy("RNN", inputs=12)
    padded = np.vstack([ROWS[[0, 0]] * (padding == "reset"), ROWS])
    expected = onnxruntime_episode(path, np.hstack([padded[:-2], padded[1:-1], ROWS]), pairs)
    bundle = import_onnx(path, "policy", "bundle", frames=3, padding=padding)
    np.testing.assert_allclose(c_episode(bundle, ROWS), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"frames": 3}, "--padding zero"), ({"frames": 5}, "equal frames"), ({"project": "dc_motor"}, "--frames 6")],
)
def test_frames_must_be_stated_in_full(options, cause):
    with pytest.raises(BadInput, match=cause):
        import_onnx(recurrent_policy(inputs=12)[0], "policy", "bundle", **options)


def sequence_policy(shape, **settings):
    """No input gives its state."""
    g = Graph()
    sequence, *_ = g.recurrent("LSTM", g.input("obs", shape), 4, 5, **settings)
    return g.save(g.Identity(g.layer(sequence, 5, 2, "MatMul"), to_name="action"))


def test_a_file_for_whole_sequences_is_stepped_from_its_own_first_state():
    start = {"initial_c": np.linspace(-1, 1, 5).reshape(1, 1, 5)}
    session = onnx.reference.ReferenceEvaluator(str(sequence_policy(["time", 1, 4], **start)))
    expected = session.run(None, {"obs": ROWS[:, None]})[0].reshape(-1, 2)
    np.testing.assert_allclose(c_episode(import_onnx("policy.onnx", "policy", "a"), ROWS), expected, atol=1e-5)
    subprocess.run(["cc", *STRICT, "-fsyntax-only", "a/policy.c"], check=True)
    batch_first = sequence_policy([1, 1, 4], layout=1, **start)
    bundle = import_onnx(batch_first, "policy", "b", memory="carry")
    np.testing.assert_allclose(c_episode(bundle, ROWS), expected, atol=1e-5)


def test_one_step_from_a_fixed_state_may_or_may_not_be_meant_to_forget():
    path = sequence_policy([1, "batch", 4])
    with pytest.raises(BadInput, match=r"LSTM node .* --memory carry .* --memory none"):
        import_onnx(path, "policy", "bundle")
    assert_follows(path, {}, memory="none")


def test_a_window_of_steps_needs_no_memory_and_holds_its_weights_once():
    g = Graph()
    sequence, _ = g.recurrent("GRU", g.input("obs", [6, 1, 4]), 4, 5, 2, direction="bidirectional")
    bundle, rows = import_onnx(path := g.save(sequence), "policy", "bundle"), normal_rows(24)
    np.testing.assert_allclose(c_episode(bundle, rows), onnxruntime_answers(path, rows), atol=1e-5)
    assert not bundle.controller.state
    assert len(re.findall(r"static const float \w+_weight\[", bundle.sources()["policy.c"])) == 6


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"direction": "reverse"}, "direction is reverse"),
        ({"sequence_lens": np.int32([0])}, "sequence_lens"),
        ({"activations": ["Sigmoid", "Cube"]}, "no activation 'Cube'"),
        ({"activations": ["Sigmoid", "Affine"], "activation_alpha": [1.0]}, "Affine lacks activation_beta"),
    ],
)
def test_what_makes_no_sense_a_step_at_a_time_is_refused_by_name(settings, cause):
    with pytest.raises(BadInput, match=f"GRU node .*{cause}"):
        import_onnx(recurrent_policy("GRU", **settings)[0], "policy", "bundle")


def test_a_policy_becomes_the_law_of_a_mission():
    path, _ = recurrent_policy("GRU", inputs=13, commands=3)
    bundle = import_onnx(path, "policy", "bundle", project="auv_sea", actions="scaled")
    assert len(bundle.controller.observations) == 18 and "estimate" in bundle.controller.ports
    assert [state.size for place, state in bundle.controller.state.items() if "law" in place] == [5]


def test_an_attached_policy_is_flown_costed_and_verified_on_the_target():
    path, pairs = recurrent_policy("GRU", inputs=2, commands=1)
    bundle = import_onnx(path, "policy", "bundle", project="dc_motor", actions="scaled")
    rows = np.float32([1, 0]) + 1e-4 * normal_rows(2, 20)
    expected = onnxruntime_episode(path, rows, pairs) * bundle.task.commands[0].high
    assert np.ptp(expected) > 0.1
    np.testing.assert_allclose(c_episode(bundle, rows), expected, atol=1e-2)
    assert evaluate(bundle, runs=10).runs == 10
    assert verify(bundle, "cortex-m4f").passed
    assert any("dense2_layer1" in part.name for part in cost(bundle, "cortex-m4f").parts)
