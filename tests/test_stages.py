"""Stages that compose. The C and the reference are each held to an answer worked out here in NumPy."""

import subprocess
from pathlib import Path

import casadi as ca
import numpy as np
import pytest

from auvdock import (
    Actuator,
    BadInput,
    Block,
    Controller,
    Downdate,
    Formula,
    Parameters,
    Product,
    Scan,
    Signal,
    Solve,
    State,
    Switch,
    SymmetricProduct,
    load,
    save,
    verify,
)
from auvdock.codegen.expressions import statements
from auvdock.core.guard import Status
from auvdock.design.kalman import kalman_stages
from auvdock.simulation.batched import Batched
from auvdock.targets.reference import ReferencePilot
from support import STRICT


def formula(compute, **sizes):
    symbols = {name: ca.SX.sym(name, size) for name, size in sizes.items()}
    return Formula.trace(symbols, compute(**symbols))


def controller(stages, n_obs, n_cmd):
    observations = [Signal(name=f"y{at}", low=-3, high=3) for at in range(n_obs)]
    commands = [Actuator(name=f"u{at}") for at in range(n_cmd)]
    return Controller.parse(
        {"name": "made", "kind": "test", "stages": stages, "observations": observations, "commands": commands}
    )


def assert_answers(made, obs, expected, statuses=0, tolerance=1e-5):
    """`obs` is indexed by step and run. The bundle is read back, so that all of it must have been stored."""
    bundle = load(save(made, "bundle").folder)
    subprocess.run(["cc", *STRICT, "-fsyntax-only", "bundle/made.c"], check=True)
    for pilot in (bundle.pilot(), ReferencePilot(bundle.controller)):
        pilot.reset(np.zeros((obs.shape[1], len(made.commands))))
        cmd, status = map(np.array, zip(*map(pilot.step, obs), strict=True))
        np.testing.assert_allclose(cmd, expected, rtol=tolerance, atol=tolerance)
        np.testing.assert_array_equal(status, statuses)


def constants(values):
    return Parameters(entries=[f"c{at}" for at in range(np.size(values))], values=np.ravel(values).tolist())


def summing(gain):
    """Its command is `gain` times the sum of obs[1] over the periods in which it ran."""
    add = formula(lambda obs, total, k: {"grown": total + obs[1], "cmd": k * (total + obs[1])}, obs=2, total=1, k=1)
    state = {"total": State(entries=["sum"], next="grown")}
    return Block(stages={"add": add}, results=["cmd"], state=state, parameters={"k": constants(gain)})


@pytest.mark.parametrize(("seed", "shape"), list(enumerate([(1, 1, 3), (5, 3, 6), (2, 41, 4), (3, 4, 5)])))
def test_products_and_solutions(seed, shape):
    rng, (rows, inner, columns) = np.random.default_rng(seed), shape
    right, plus, root = (
        rng.normal(size=(inner, columns)),
        rng.normal(size=(rows, columns)),
        rng.normal(size=(columns, 9)),
    )
    transposed, matrix = bool(seed % 2), root @ root.T
    sizes = {"rows": rows, "inner": inner, "columns": columns, "left_transposed": seed > 1}
    stages = {
        "multiply": Product(left="obs", right="right", plus="plus", target="sum", transposed=transposed, **sizes),
        "divide": Solve(left="sum", matrix="matrix", target="cmd", rows=rows, size=columns),
    }
    named = {"right": constants(right.T if transposed else right), "plus": constants(plus), "matrix": constants(matrix)}
    made = controller({"all": Block(stages=stages, results=["cmd"], parameters=named)}, rows * inner, rows * columns)
    obs = rng.uniform(-3, 3, (1, 20, rows * inner))
    left = obs.reshape(20, inner, rows).mT if seed > 1 else obs.reshape(20, rows, inner)
    expected = (plus + left @ right) @ np.linalg.inv(matrix)
    assert_answers(made, obs, expected.reshape(1, 20, -1))


def test_each_mode_has_its_own_state_which_stands_still_while_another_runs():
    choose = formula(lambda obs: {"mode": ca.if_else(obs[0] < -1, 0, ca.if_else(obs[0] < 1, 1, 2))}, obs=2)
    cases = {"first": summing(2), "idle": formula(lambda obs: {"cmd": -obs[0]}, obs=2), "default": summing(-3)}
    made = controller({"choose": choose, "modes": Switch(mode="mode", cases=cases)}, 2, 1)
    obs = np.random.default_rng(0).uniform(-3, 3, (12, 30, 2))
    low, high = obs[..., 0] < -1, obs[..., 0] >= 1
    sums = [np.cumsum(obs[..., 1] * chosen, axis=0) for chosen in (low, high)]
    assert_answers(made, obs, np.select([low, high], [2 * sums[0], -3 * sums[1]], -obs[..., 0])[..., None])
    assert verify("bundle").failures == []


def test_a_scan_slices_carries_and_joins():
    """Horner's rule over pairs of coefficients, with each partial result kept."""
    step = formula(
        lambda obs, so_far, x: {"then": so_far * x + obs[0] * obs[1], "before": so_far}, obs=2, so_far=1, x=1
    )
    stages = {
        "start": formula(lambda obs: {"so_far": 1, "x": obs[0] / 3}, obs=8),
        "horner": Scan(turns=4, body={"step": step}, sliced=["obs"], carried={"so_far": "then"}),
        "join": formula(lambda before, then: {"cmd": [before, then]}, before=4, then=1),
    }
    obs = np.random.default_rng(0).uniform(-3, 3, (1, 20, 8))
    expected = [[np.polyval([1, *(row[0:at:2] * row[1:at:2])], row[0] / 3) for at in range(0, 9, 2)] for row in obs[0]]
    assert_answers(controller(stages, 8, 5), obs, [expected])


def test_a_scan_in_reverse_starts_from_the_last_part():
    add = formula(lambda obs, rest: {"total": rest + obs, "cmd": rest + obs}, obs=1, rest=1)
    stages = {
        "start": formula(lambda obs: {"rest": 0}, obs=4),
        "sums": Scan(turns=4, body={"add": add}, sliced=["obs"], carried={"rest": "total"}, reverse=True),
    }
    obs = np.random.default_rng(0).uniform(-3, 3, (1, 20, 4))
    assert_answers(controller(stages, 4, 4), obs, obs[..., ::-1].cumsum(axis=2)[..., ::-1])


def test_a_state_that_would_not_be_finite_stays_as_it_was_and_is_a_fault():
    grow = formula(lambda obs, total: {"grown": total + ca.sqrt(obs), "cmd": total}, obs=1, total=1)
    block = Block(stages={"grow": grow}, results=["cmd"], state={"total": State(entries=["sum"], next="grown")})
    obs, statuses = np.reshape([1, 2.25, -1, 1, 0], (5, 1, 1)), [[0], [0], [Status.FAULT], [0], [0]]
    assert_answers(controller({"roots": block}, 1, 1), obs, np.reshape([0, 1, 0, 2.5, 3.5], (5, 1, 1)), statuses)


def test_the_kalman_stages_are_the_textbook_filter():
    rng = np.random.default_rng(0)
    f, h = np.eye(3) + 0.1 * rng.normal(size=(3, 3)), rng.normal(size=(2, 3))
    q, r = np.diag([0.1, 0.2, 0.3]), np.array([[0.5, 0.1], [0.1, 0.4]])
    stages = {
        "predict": formula(lambda obs, x: {"ahead": ca.DM(f) @ x, "innovation": obs - ca.DM(h @ f) @ x}, obs=2, x=3),
        **kalman_stages(3, 2),
        "correct": formula(lambda ahead, correction: {"cmd": ahead + correction}, ahead=3, correction=3),
    }
    named = {"transition": f, "sensitivity": h, "process_noise": q, "measurement_noise": r}
    state = {
        "x": State(entries=[*"abc"], next="cmd"),
        "covariance": State(rows=[*"abc"], entries=[*"abc"], next="posterior"),
    }
    block = Block(stages=stages, results=["cmd"], state=state, parameters={k: constants(v) for k, v in named.items()})

    obs, x, p, expected = rng.uniform(-3, 3, (30, 1, 2)), np.zeros(3), np.zeros((3, 3)), []
    for [y] in obs:
        x, p = f @ x, f @ p @ f.T + q
        gain = p @ h.T @ np.linalg.inv(h @ p @ h.T + r)
        x, p = x + gain @ (y - h @ x), p - gain @ h @ p
        expected.append([x])
    assert_answers(controller({"filter": block}, 2, 3), obs, expected, tolerance=1e-4)


COPY = formula(lambda obs: {"cmd": obs[0]}, obs=2)


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ({"a": formula(lambda later: {"cmd": later}, later=1)}, "reads 1 values of later"),
        ({"a": formula(lambda obs: {"cmd": obs[0]}, obs=3)}, "reads 3 values of obs, but 2"),
        ({"a": formula(lambda obs: {"int": obs[0]}, obs=2), "b": COPY}, "cannot be called int"),
        ({"a": COPY, "b": COPY}, "cmd is already written"),
        ({"a": Block(stages={"b": COPY}, results=["other"])}, "do not write other"),
        ({"a": Block(stages={"b": COPY}, results=["cmd"], state={"s": State(entries=["x"], next="n")})}, "values of n"),
        ({"a": Scan(turns=3, body={"b": COPY}, sliced=["obs"])}, "3 equal parts"),
        ({"a": Scan(turns=1, body={"b": summing(1)})}, "cannot have state"),
        ({"a": Switch(mode="last", cases={"b": COPY, "c": formula(lambda obs: {"cmd": obs}, obs=2)})}, "same vectors"),
    ],
)
def test_stages_that_do_not_fit_are_refused(stages, cause):
    with pytest.raises(BadInput, match=cause):
        controller(stages, 2, 1)


@pytest.mark.parametrize("size", [1, 5, 8])
def test_a_scan_of_downdates_on_a_packed_symmetric_matrix(size):
    """Each turn takes from the matrix its own product with some rows, as a Kalman filter does."""
    rng, (rows, cols), turns = np.random.default_rng(size), np.triu_indices(size), 3
    obs = rng.uniform(-1, 1, (2, 6, len(rows) + turns * 2 * size)) * (rng.random((2, 6, 1)) + 0.2)
    obs[..., len(rows) :] *= rng.random(turns * 2 * size) < 0.6
    stages = {
        "cross": SymmetricProduct(left="left", matrix="matrix", target="right", rows=2, size=size),
        "shrink": Downdate(matrix="matrix", target="shrunk", size=size, rank=2, margin=1.5),
    }
    body = {"turn": Block(stages=stages, results=["shrunk"])}
    stages = {
        "split": formula(lambda obs: {"matrix": obs[: len(rows)], "left": obs[len(rows) :]}, obs=obs.shape[2]),
        "turns": Scan(turns=turns, body=body, sliced=["left"], carried={"matrix": "shrunk"}),
        "copy": Downdate(matrix="shrunk", target="cmd", size=size),
    }
    matrix = np.empty((2, 6, size, size))
    matrix[..., rows, cols] = matrix[..., cols, rows] = obs[..., : len(rows)]
    for left in np.moveaxis(obs[..., len(rows) :].reshape(2, 6, turns, 2, size), 2, 0):
        upper = np.triu(matrix * (1 + 0.5 * np.eye(size)) - left.mT @ left @ matrix)
        matrix = upper + np.triu(upper, 1).mT
    assert_answers(controller(stages, obs.shape[2], len(rows)), obs, matrix[..., rows, cols], tolerance=1e-4)
    assert "in place" in Path("bundle/made.c").read_text()


def test_the_c_repeats_no_condition_and_no_value_in_one_choice():
    nodes = ["input x 0", "input x 1", "lt 0 1", "and 2 2", "select 3 0 1", "mul 0 1", "select 2 4 5", "select 2 5 5"]
    nodes += ["le 0 5", "and 2 8", "and 9 8"]
    formula = Formula(inputs={"x": 2}, nodes=nodes, outputs={"y": (6, 7, 10)})
    written = statements(formula)
    first, second, third = (value for _, _, value in written.results)
    assert [part.op for part in (first, *first.args, second)] == ["select", "local", "input", "local", "local"]
    assert [part.op for part in (third, *third.args)] == ["and", "local", "le"]
    x = np.array([[2.0, 5.0], [3.0, 4.0]])
    assert Batched(formula)(x)[0].T.tolist() == formula.evaluate({"x": x.T})["y"].tolist() == [[2, 6, 1], [20, 20, 0]]
