"""Importing ONNX files, in the styles of the exporters that people use."""

import re
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from auvdock import BadInput, CheckFailed, evaluate, import_onnx, load, load_project
from auvdock.core.guard import Status
from auvdock.core.signal import ranges
from auvdock.networks import lowering, pruning
from auvdock.networks.operators import OPERATORS
from graphs import Graph, c_answers, normal_rows, onnxruntime_answers, plain_policy
from support import STRICT, assert_refused, auvdock


def assert_imports(path, width, output=None, unused=(), rows=None):
    """With no options, the C gives the file's own `output`."""
    bundle = import_onnx(path, "policy", "bundle")
    rows = normal_rows(width) if rows is None else rows
    assert len(bundle.controller.observations) == width
    np.testing.assert_allclose(c_answers(bundle, rows), onnxruntime_answers(path, rows, output, unused), atol=1e-5)
    subprocess.run(["cc", *STRICT, "-fsyntax-only", "bundle/policy.c"], check=True)
    return bundle


def assert_not_imported(path, cause, **options):
    with pytest.raises(BadInput, match=cause):
        import_onnx(path, "policy", "bundle", **options)
    assert not Path("bundle").exists()


def test_the_command_imports_a_keras_perceptron():
    g = Graph(15)
    path = g.save(g.perceptron(g.input("dense/input:0", ["unk__6", 7]), (7, 12, 12, 3), "Tanh", "MatMul"))
    result = auvdock("import", path, "--name", "Nav", "--target", "cortex-m4f", "--out", "nav")
    assert result.returncode == 0 and "agrees with onnxruntime" in result.stderr
    bundle, rows = load("nav"), normal_rows(7)
    assert bundle.target == "cortex-m4f" and "#define NAV_N_CMD 3" in bundle.sources()["Nav.h"]
    np.testing.assert_allclose(c_answers(bundle, rows), onnxruntime_answers(path, rows), atol=1e-5)


def test_godot_style_with_a_dummy_state_and_a_sample_that_gives_only_its_shape():
    g = Graph()
    state, obs = g.input("state_ins", ["batch"]), g.input("obs", ["batch", 6])
    mean = g.perceptron(g.Flatten(g.Cast(obs, to=TensorProto.FLOAT)), (6, 16, 2))
    action = g.Tanh(g.Expand(mean, g.Shape(g.Add(mean, g.RandomNormalLike(mean)))), to_name="output")
    assert_imports(g.save(g.Identity(state, to_name="state_outs"), action), 6, "output", ["state_ins"])


def test_unity_style_with_a_mask_and_a_sampled_twin():
    g = Graph(9)
    parts, mask = (
        [g.input("obs_0", ["batch", 4]), g.input("obs_1", ["batch", 2])],
        g.input("action_masks", ["batch", 3]),
    )
    hidden = g.layer(
        g.Clip(g.Div(g.Sub(g.Concat(*parts, axis=1), g.random(6)), g.random(6) + 2), min=-1.0, max=1.0), 6, 8
    )
    logits = g.layer(g.Mul(hidden, g.Sigmoid(hidden)), 8, 3)
    chances = g.Softmax(g.Sub(g.Mul(logits, mask), g.Mul(g.Sub(1.0, mask), 1e8)), axis=1)
    outputs = [
        g.Identity([3.0], to_name="version_number"),
        g.Multinomial(g.Log(chances), to_name="discrete_actions"),
        g.Identity([3.0], to_name="discrete_action_output_shape"),
        g.ArgMax(chances, axis=1, to_name="deterministic_discrete_actions"),
    ]
    rows = np.hstack([normal_rows(6), normal_rows(3, seed=2) > -0.5])
    bundle = assert_imports(g.save(*outputs), 9, outputs[-1], rows=rows)
    assert set(c_answers(bundle, rows).ravel()) == {0, 1, 2}
    assert "Multinomial" not in str(onnx.load("bundle/policy.onnx"))


def test_matlab_style_with_layers_as_conv_and_weights_as_inputs():
    g = Graph(8)
    x = g.Sub(g.input("input_1", [1, 1, 5, 1]), g.random(1, 1, 1, 1))
    x = g.Relu(g.Conv(x, g.random(9, 1, 5, 1), g.random(9), kernel_shape=[5, 1]))
    model = g.model(g.Flatten(g.Conv(x, g.random(2, 9, 1, 1), g.random(2))))
    model.ir_version = 3
    model.graph.input.extend(helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in g.weights)
    onnx.save(model, "policy.onnx")
    assert_imports("policy.onnx", 5)
    assert len(lowering.lower(Path("bundle/policy.onnx").read_bytes())[-1].step.layers) == 2


def test_brax_style_with_no_batch_axis_and_half_of_the_last_layer():
    g = Graph(11)
    mean, _ = g.Split(g.perceptron(g.input("obs", [5]), (5, 8, 6), "Elu", "MatMul"), axis=-1, results=2)
    assert_imports(g.save(g.Tanh(mean)), 5)


def test_shapes_found_at_run_time_are_folded_for_a_batch_of_one():
    g = Graph(13)
    x = g.input("obs", ["batch", 2, 3])
    shape = g.Concat(g.Unsqueeze(g.Gather(g.Shape(x), 0), axes=[0]), [-1], axis=0)
    assert_imports(g.save(g.perceptron(g.Reshape(x, shape), (6, 4, 2))), 6)


def test_names_of_tensors_never_become_code():
    g, labels = Graph(), ["in", "2x", "θ", "a*/b", "a-b", "a_b", '*/\n#error "??/']
    joined = g.Concat(*(g.input(label, [1, 1]) for label in labels), axis=1)
    bundle = assert_imports(g.save(g.Tanh(g.layer(joined, 7, 2), to_name="*/ int x; /*")), 7)
    assert len(set(re.findall(r"#define (POLICY_OBS_\w+) +\d", bundle.sources()["policy.h"]))) == 7


def test_infinite_limits_give_valid_c():
    g = Graph()
    x = g.layer(g.input("obs", [1, 3]), 3, 3)
    masked = g.Softmax(g.Where(g.Less(x, g.ReduceMean(x)), -np.inf, x))
    assert_imports(g.save(g.Add(g.Clip(x, min=-np.inf, max=0.5), g.Min(masked, [np.inf, 0.7, np.inf]))), 3)


def test_a_million_weights():
    assert_imports(plain_policy((1400, 700, 30)), 1400)


def test_the_output_is_chosen_by_the_user_where_names_do_not_tell():
    g = Graph()
    hidden = g.Relu(g.layer(g.input("obs", [1, 4]), 4, 5), to_name="hidden")
    path = g.save(g.Tanh(g.layer(hidden, 5, 2), to_name="29"), g.Neg(g.layer(hidden, 5, 1), to_name="30"))
    assert_not_imported(path, "--output with one of: '29'.*'30'")
    assert_not_imported(path, "unknown output '299'; did you mean '29'", output="299")
    for output, size in (("30", 1), ("hidden", 5)):
        assert len(import_onnx(path, "policy", "bundle", output=output).controller.commands) == size


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda g, x: g.CumSum(x, 1), "CumSum node '/net/CumSum_0', but auvdock lacks that operator; export"),
        (lambda g, x: g.Add(x, g.RandomNormal(shape=[4])), "RandomNormal node .* random"),
        (lambda g, x: g.Dropout(x, 0.5, True), "Dropout node .* evaluation mode"),
        (lambda g, x: g.Relu(x, domain="com.example"), "domain 'com.example'"),
        (lambda g, x: g.Reshape(x, g.ArgMax(x, axis=1, keepdims=0)), "Reshape node .* fixed shapes"),
        (lambda g, x: g.Cast(x, to=TensorProto.BFLOAT16), "bfloat16.*float32"),
        (lambda g, x: g.Cast(g.input("brain", [1, 4], TensorProto.BFLOAT16), to=1), "'brain', but it works in bfloat"),
        (lambda g, x: g.MatMul(x, np.full((4, 2), np.nan)), "weights '/net/weight:0' are not finite"),
        (lambda g, x: g.Gemm(x, g.random(4, 2), [0, np.inf]), "weights '/net/weight:1' are not finite"),
        (lambda g, x: g.MatMul(x, g.random(5, 2)), "MatMul node"),
        (lambda g, x: g.Add(x, "nowhere"), "no earlier node writes its input 'nowhere'"),
        (lambda g, x: g.Identity([1.0]), "does not depend on any input"),
        (lambda g, x: g.Mul(x, 0.0), "does not depend on any input"),
        (lambda g, x: g.Add(x, g.input("sequence", ["batch", "length"])), "no fixed width"),
        (lambda g, x: g.Expand(x, [10**9, 4]), "limit"),
        (lambda g, x: g.Add(x, g.ConstantOfShape([10**6, 10**6, 1])), "limit"),
        (lambda g, x: g.MatMul(x, np.zeros((4, pruning.MOST_WEIGHTS // 4 + 1), np.float32)), "weights, and the limit"),
    ],
)
def test_what_cannot_be_imported_is_refused_with_its_cause(build, cause):
    g = Graph()
    assert_not_imported(g.save(build(g, g.input("obs", [1, 4]))), cause)


@pytest.mark.parametrize(("member", "cause"), [("policy.pth", "Stable-Baselines3.*import_sb3"), ("data.pkl", "zip")])
def test_a_saved_model_that_is_not_onnx_is_named(member, cause):
    with zipfile.ZipFile("model.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, "weights")
    assert_not_imported("model.zip", cause)


def test_a_local_function_has_its_default_attributes():
    def function(name, node, default):
        node.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
        node.attribute[0].ref_attr_name = "alpha"
        defaults = [helper.make_attribute("alpha", default)]
        return helper.make_function("own", name, ["x"], ["y"], [node], opsets, attribute_protos=defaults)

    g, opsets = Graph(), [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    g.nodes += [
        helper.make_node("Leak", [g.input("obs", [1, 3])], ["first"], domain="own"),
        helper.make_node("Leak", ["first"], ["second"], domain="own", alpha=2.0),
        helper.make_node("Outer", ["second"], ["action"], domain="own"),
    ]
    model = g.model("action")
    model.opset_import.append(opsets[1])
    model.functions.append(function("Leak", helper.make_node("LeakyRelu", ["x"], ["y"]), 0.5))
    model.functions.append(function("Outer", helper.make_node("Leak", ["x"], ["y"], domain="own"), 0.25))
    onnx.save(model, "policy.onnx")
    assert c_answers(import_onnx("policy.onnx", "policy", "bundle"), [[-8, 0, 8]]).tolist() == [[-2, 0, 8]]


@pytest.mark.parametrize("indices", [[1, 4], [[0, 1], [2, 0]]])
def test_sparse_weights(indices):
    g = Graph()
    model = g.model(g.MatMul(g.input("obs", [1, 3]), "sparse"))
    parts = numpy_helper.from_array(np.float32([2, -3]), "sparse"), numpy_helper.from_array(np.int64(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [3, 2]))
    onnx.save(model, "policy.onnx")
    assert c_answers(import_onnx("policy.onnx", "policy", "bundle"), [[1, 10, 100]]).tolist() == [[-300, 2]]


def test_edited_c_is_overwritten_only_if_the_user_says_so():
    arguments = ("import", plain_policy(), "--name", "policy", "--out", "bundle")
    import_onnx(arguments[1], "policy", "bundle")
    source = Path("bundle/policy.c")
    source.write_text(source.read_text() + "/* mine */\n")
    assert_refused(auvdock(*arguments), "--replace")
    assert "mine" in source.read_text()
    assert auvdock(*arguments, "--replace").returncode == 0 and "/* mine */" not in source.read_text()


def test_a_file_cut_short_anywhere_is_refused():
    whole = plain_policy((2, 2)).read_bytes()
    for length in range(len(whole)):
        Path("cut.onnx").write_bytes(whole[:length])
        assert_not_imported("cut.onnx", "cut.onnx: it is truncated")


def with_side_file(location="m.onnx.data"):
    Path("export").mkdir()
    path = plain_policy(path="export/m.onnx", save_as_external_data=True, location="m.onnx.data", size_threshold=0)
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    return path, Path("export/m.onnx.data")


def test_weights_in_a_side_file_are_embedded():
    path, side = with_side_file()
    assert_imports(path, 7)
    side.unlink()
    weights = [
        list(map(numpy_helper.to_array, onnx.load(at).graph.initializer))
        for at in ("bundle/policy.onnx", plain_policy())
    ]
    np.testing.assert_equal(*weights)


def test_a_side_file_that_is_short_or_missing_is_named():
    path, side = with_side_file()
    side.write_bytes(side.read_bytes()[:-4])
    assert_not_imported(path, "side file 'm.onnx.data' is truncated")
    side.unlink()
    assert_not_imported(path, "side file 'm.onnx.data' is missing")


@pytest.mark.parametrize("location", ["../moved.data", "{folder}/moved.data", "link.data"])
def test_a_side_file_outside_the_models_folder_is_refused(location):
    path, side = with_side_file(location.format(folder=Path.cwd()))
    Path("export/link.data").symlink_to(side.rename("moved.data").resolve())
    assert_not_imported(path, "outside the model's folder")


def test_c_that_differs_from_onnxruntime_leaves_the_earlier_bundle_alone(monkeypatch):
    import_onnx(plain_policy(), "policy", "bundle")
    before = {path: path.read_bytes() for path in Path("bundle").iterdir()}
    monkeypatch.setitem(OPERATORS, "Softsign", OPERATORS["Tanh"])
    g = Graph(seed=99)
    path = g.save(g.Softsign(g.layer(g.input("obs", [1, 3]), 3, 2)))
    for out in ("bundle", "new"):
        with pytest.raises(CheckFailed, match="differs from onnxruntime"):
            import_onnx(path, "policy", out)
    assert before == {path: path.read_bytes() for path in Path("bundle").iterdir()} and not Path("new").exists()


def motor_policy(gains):
    g = Graph()
    return g.save(g.MatMul(g.input("obs", [1, 2]), np.array(gains, float)))


def test_an_attached_policy_is_scaled_limited_guarded_and_flown():
    bundle = import_onnx(motor_policy([[-20], [-1]]), "policy", "bundle", project="dc_motor", actions="scaled")
    (volts,), rows = ranges(bundle.task.commands)[1], np.float32([[0.2, -3.7], [0.5, 0], [np.nan, 0]])
    pilot = bundle.pilot()
    pilot.reset(np.full((3, 1), 2.0))
    cmd, status = pilot.step(rows)
    np.testing.assert_allclose(cmd.ravel(), [-0.3 * volts, -volts, 2.0], rtol=1e-5)
    assert status[2] == Status.NOT_FINITE
    assert evaluate(bundle, runs=50).docked.value > 0.5


def ending_in(last):
    g = Graph()
    return g.save(last(g, g.perceptron(g.input("obs", [1, 7]), (7, 8, 2), "Tanh")))


@pytest.mark.parametrize(
    ("last", "limits"),
    [
        (lambda g, x: g.Tanh(x), "-1 and 1"),
        (lambda g, x: g.Sigmoid(x), "0 and 1"),
        (lambda g, x: g.Softmax(x), "0 and 1"),
        (lambda g, x: g.Div(g.Clip(x, min=-3.0, max=3.0), 3.0), "-1 and 1"),
        (lambda g, x: g.Mul(g.Softsign(x), [100.0, 2.0]), "-2 and 2"),
        (lambda g, x: g.Concat(g.Split(x, axis=1, results=2)[0], g.Tanh(g.ReduceSum(x)), axis=1), "-1 and 1"),
    ],
)
def test_an_output_with_other_limits_than_the_problems_is_refused(last, limits):
    assert_not_imported(ending_in(last), f"between {limits}, but .* --actions scaled, physical", project="auv")


def test_an_output_with_limits_is_attached_once_they_match_or_are_explained():
    most, rows = ranges(load_project("auv").problem.task.commands)[1], normal_rows(7) / 10 + [9, 0, 0, 1, 0, 0, 9]
    shares = onnxruntime_answers(ending_in(lambda g, x: g.Tanh(x)), rows)
    for scale, actions, expected in (
        (most, None, shares * most),
        (1.0, "scaled", shares * most),
        (0.1, "physical", shares / 10),
    ):
        path = ending_in(lambda g, x, scale=scale: g.Mul(g.Tanh(x), scale))
        bundle = import_onnx(path, "policy", "bundle", project="auv", actions=actions)
        np.testing.assert_allclose(c_answers(bundle, rows) / most, expected / most, atol=1e-5)


def test_scores_choose_among_the_users_commands():
    rows = [[-3.0], [0.5], [7.0]]
    bundle = import_onnx(motor_policy([[1, -1, 0], [0, 0, 1]]), "policy", "bundle", project="dc_motor", actions=rows)
    assert c_answers(bundle, np.float32([[1, 0], [-1, 0], [1, 2], [1, 1]])).ravel().tolist() == [-3, 0.5, 7, -3]


def test_the_header_of_an_attached_policy_gives_each_index_its_unit_range_and_frame():
    header = import_onnx(plain_policy(), "policy", "bundle", project="auv").sources()["policy.h"]
    header, task = re.sub(r"\n +\* ", " ", header), load_project("auv").problem.task  # long comments are broken
    for prefix, signals in (("OBS", task.observations), ("CMD", task.commands)):
        lines = re.findall(
            rf"#define POLICY_{prefix}_\w+ +(\d) /\* (\w+) \[(.+?)\], (\S+) to ([-\d.]+).*?: (.+) \*/", header
        )
        assert [(int(at), name, unit, meaning) for at, name, unit, _, _, meaning in lines] == [
            (at, signal.name, signal.unit, signal.meaning) for at, signal in enumerate(signals)
        ]
        np.testing.assert_allclose(np.float64([line[3:5] for line in lines]).T, ranges(signals), rtol=1e-5)
    assert "dock's axes" in header and "#define POLICY_PERIOD_S 0.2f" in header


def test_a_policy_that_does_not_fit_the_problem_is_refused():
    assert_not_imported(plain_policy((6, 2)), "6 in 'obs', but auv has 7: x_r", project="auv")
    assert_not_imported(plain_policy((7, 9)), "size of 9, but auv commands Q_m, delta_s", project="auv")
    assert_not_imported(plain_policy(), "add --project", actions="scaled")
    assert_not_imported(plain_policy(), "did you mean 'scaled'", project="auv", actions="scale")
