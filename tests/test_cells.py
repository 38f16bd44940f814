"""Cell mapping on plants whose answers are known: its grids, its transitions, its solve and its refusals."""

import logging
import math

import casadi as ca
import numpy as np
import pytest

from auvdock import Actuator, BadInput, CheckFailed, Goal, Plant, Problem, Scenario, Signal, Task, bundle
from auvdock.codegen.table import table_view
from auvdock.design import design
from auvdock.design.cells import Settings, tabulate
from auvdock.design.cells.grid import Axis, Grid, Move
from auvdock.design.cells.layout import cell_counts, edges_of, table_bytes
from auvdock.design.cells.observed import observed_grid
from auvdock.design.cells.solve import solve
from auvdock.design.cells.transitions import Transitions, map_cells
from auvdock.problems import built_in
from auvdock.simulation.loop import Simulator
from auvdock.workflows.reproduction.cell_paper.claims import worked_example
from support import assert_refused, auvdock

MOTOR = built_in("dc_motor")


def flown(controller, runs=300):
    return Simulator(controller.task).fly(bundle.save(controller, "table").pilot(), "wide", range(runs))


def cart(force=1.0, **fields):
    """A mass on a rail, to be stopped at zero."""
    states = [Signal(name="x", low=-2, high=2), Signal(name="v", low=-2, high=2)]
    plant = Plant.define(states, [Actuator(name="f", low=-1, high=1)], lambda x, u, p: [x["v"], force * u["f"]])
    usual = {"goal": Goal(spans={"x": (-0.05, 0.05), "v": (-0.05, 0.05)}), "period": 0.02, "timeout": 10}
    return Problem(Task.define("cart", plant, scenarios={"wide": Scenario(start={"x": (0.5, 1.5)})}, **usual | fields))


def test_table_1_of_the_paper_with_its_first_sum_put_right():
    assert worked_example("cacm-rl") == pytest.approx([93.8, 93.9, 93.7], abs=1e-4)
    assert worked_example("cacm-rl*") == pytest.approx([96.5, 93.89, 89.9], abs=1e-4)


@pytest.mark.parametrize("shape", [(37,), (9, 11), (3, 4, 5, 2)])
def test_the_solve_equals_dense_value_iteration_on_random_processes(shape):
    rng, cells, actions, failure = np.random.default_rng(len(shape)), math.prod(shape), 4, 6.0
    dense = rng.random((cells * actions, cells)) * (rng.random((cells * actions, cells)) < 3 / cells)
    dense *= rng.uniform(0.8, 1, (len(dense), 1)) / np.maximum(dense.sum(axis=1, keepdims=True), 1e-9)
    cost, value = rng.uniform(0.1, 8, len(dense)), np.zeros(cells)
    for _ in range(500):
        by_action = (cost + dense @ value).reshape(cells, actions)
        value = by_action.min(axis=1).clip(max=failure)
    pair, to = dense.nonzero()
    first = np.searchsorted(pair, np.arange(len(dense) + 1))
    parts = np.float32(cost), np.uint32(first), np.uint32(to), np.float32(dense[pair, to])
    solution = solve(Transitions(shape, *parts), failure)
    assert solution.value.ravel() == pytest.approx(value, abs=1e-3)
    assert np.array_equal(solution.choice.ravel(), by_action.argmin(axis=1))


def test_a_solve_that_does_not_converge_is_an_error():
    nearly_endless = Transitions((1,), np.float32([0]), np.uint32([0, 1]), np.uint32([0]), np.float32([0.99999]))
    with pytest.raises(CheckFailed, match="did not converge"):
        solve(nearly_endless, 1.0)


@pytest.mark.parametrize(
    ("settings", "cost", "landings"),
    [
        ({"samples": 4}, 1.0, {3: 0.75, 4: 0.25}),  # a step of 1.25 cells takes the top quarter one cell further
        ({"method": "cacm-rl"}, 1.0, {3: 1.0}),
        ({"method": "cacm-rl", "adjoining": 2}, 2.0, {5: 1.0}),
    ],
)
def test_transitions_of_a_steady_drift(settings, cost, landings):
    def move(x, u):
        return Move(x + u, x + u, 1, 0)

    grid = Grid("drift", "obs", "cmd", (Axis("x", 0, 8, 8),), ((1.25,),), lambda x: x, move, step=1, failure=100)
    found = map_cells(grid, [np.arange(9.0)], 1.0, Settings(**settings))
    start, stop = found.first[2:4]
    assert (found.cost[2], dict(zip(found.to[start:stop], found.weight[start:stop], strict=True))) == (cost, landings)


def test_transitions_are_the_same_for_any_number_of_cores():
    grid, settings = observed_grid(MOTOR.task), Settings()
    edges = edges_of(grid, [150, 160], settings)
    one, five = (map_cells(grid, edges, MOTOR.task.period, settings, workers) for workers in (1, 5))
    assert all(np.array_equal(getattr(one, part), getattr(five, part)) for part in ("cost", "first", "to", "weight"))


def test_a_plant_with_no_hint_gets_a_table_close_to_the_least_time():
    flights = flown(design(cart(), "cells"))
    assert flights.soft.all()
    least = 2 * np.sqrt(np.linspace(0.5, 1.5) - 0.05 + 0.05**2 / 2).mean() - 0.05  # bang-bang to the goal's corner
    assert flights.time.mean() == pytest.approx(least, rel=0.05)


def test_the_observations_need_not_be_the_state():
    seen = [Signal(name="gap", low=-0.95, high=0.95), Signal(name="speed", low=-4, high=4)]
    goal = Goal(spans={"gap": (-0.05, 0.05), "speed": (-0.2, 0.2)})
    problem = cart(observations=seen, observe=lambda x, p, t: [ca.tanh(-x["x"] / 2), 2 * x["v"]], goal=goal)
    assert flown(design(problem, "cells", changes={"cells": 60})).soft.all()


def test_three_dimensions_and_two_commands():
    states = [Signal(name=name, low=-2, high=2) for name in ("x", "v", "y")]
    inputs = [Actuator(name=name, low=-1, high=1) for name in ("f", "g")]
    plant = Plant.define(states, inputs, lambda x, u, p: [x["v"], u["f"], u["g"]], step=0.05)
    goal, wide = Goal(spans=dict.fromkeys("xvy", (-0.1, 0.1))), Scenario(start=dict.fromkeys("xvy", (-0.9, 0.9)))
    task = Task.define("gantry", plant, scenarios={"wide": wide}, goal=goal, period=0.05, timeout=10)
    assert flown(design(Problem(task), "cells", changes={"memory": 8000})).soft.all()


def test_any_accuracy_and_budget_is_kept_or_refused_and_the_goal_is_made_of_whole_cells():
    rng, kept = np.random.default_rng(0), 0
    for _ in range(300):
        problem = built_in(rng.choice(["dc_motor", "car_on_hill"]))
        grid = observed_grid(problem.task)
        accuracy = {axis.name: 10 ** rng.uniform(-3, 0) for axis in grid.axes if rng.random() < 0.7}
        settings = Settings(accuracy=accuracy, memory=int(10 ** rng.uniform(2, 5)))
        try:
            (shape,) = cell_counts([grid], settings)
        except BadInput as error:
            assert "need at least" in str(error)
            continue
        kept, edges = kept + 1, edges_of(grid, shape, settings)
        assert table_bytes([len(axis) - 1 for axis in edges], 3) <= settings.memory
        for axis, places in zip(grid.axes, edges, strict=True):
            low, high = np.searchsorted(places, np.float32(axis.core))
            assert places[[0, low, high, -1]] == pytest.approx([axis.low, *axis.core, axis.high], rel=1e-6)
            assert np.diff(places[low : high + 1]).max() <= 1.001 * accuracy.get(axis.name, math.inf)
    assert kept > 200


def test_a_table_made_to_an_accuracy_and_a_budget_fits_and_controls():
    controller = design(MOTOR, "cells", changes={"accuracy": {"angle": 0.02}, "memory": 1000})
    table = controller.all_stages["table"]
    assert 800 < table.choices.size / 4 + 4 * sum(map(len, table.edges)) <= 1000
    assert table_view(table).cell_bytes <= table.choices.size / 4 + 4
    assert np.diff(table.edges[0]).max() > 5 * np.diff(table.edges[0]).min()
    assert flown(controller, 2000).soft.mean() > 0.81


def test_given_edges_are_used_as_they_are():
    edges = [-3.2, -1.5, -0.5, -0.15, 0.15, 0.5, 1.5, 3.2]
    table = tabulate(MOTOR, Settings(cells=21, edges={"angle": edges})).all_stages["table"]
    assert (table.edges[0], table.choices.shape) == (tuple(edges[1:-1]), (7, 21))


class HiddenMotor:
    """The motor in closed form, sharing nothing with its CasADi model."""

    def __init__(self):
        self.rng, self.steps = np.random.default_rng(5), 0

    def reset(self):
        self.angle, self.speed = (self.rng.uniform(-1, 1, 2) * np.radians([180, 500])).tolist()
        return self.angle, self.speed

    def step(self, cmd):
        steady, kept = 0.35 * cmd[0], math.exp(-0.005 / 0.6)
        self.angle += steady * 0.005 + (self.speed - steady) * 0.6 * (1 - kept)
        self.speed, self.steps = steady + (self.speed - steady) * kept, self.steps + 1
        return self.angle, self.speed


def test_a_table_is_learned_from_reset_and_step_alone():
    plant = MOTOR.task.plant
    backwards = Plant.define(plant.states, plant.inputs, lambda x, u, p: [0, -u["voltage"]], plant.parameters, 0.005)
    rig = HiddenMotor()
    controller = tabulate(Problem(MOTOR.task.but(plant=backwards)), Settings(cells=21, explore=1200), rig=rig)
    assert rig.steps == 1200 / 0.005
    assert flown(controller.but(task=MOTOR.task), 10_000).soft.mean() > 0.835 - 0.02


def test_exploring_repeats_for_a_seed():
    first, again, other = (design(cart(), "cells", seed, "paper", {"explore": 1000}) for seed in (1, 1, 2))
    assert first.all_stages["table"].data == again.all_stages["table"].data != other.all_stages["table"].data


def test_an_unreachable_goal_is_an_error():
    with pytest.raises(CheckFailed, match="out of the plant's reach"):
        design(cart(force=0.001), "cells", changes={"cells": 15})


def test_a_table_that_misses_its_task_says_so(caplog):
    with caplog.at_level(logging.WARNING):
        design(built_in("car_on_hill"), "cells", changes={"cells": 21, "method": "cacm-rl"})
    assert "it requires 65%" in caplog.text


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"cells": 60_000}, "60000 x 60000 cells needs about .* GB"),
        ({"accuracy": {"angle": 1e-300}}, "needs about .* GB"),
        ({"accuracy": {"angle": 1e-4}, "memory": 500}, "need at least"),
        ({"accuracy": {"angle": 1e-3}, "cells": 21}, "cannot give an accuracy"),
        ({"accuracy": {"angel": 0.1}}, "did you mean 'angle'"),
        ({"edges": {"angle": [0, 2, 1]}}, "must rise"),
        ({"explore": 0.001}, "less than one period"),
    ],
)
def test_impossible_settings_are_refused(changes, words):
    with pytest.raises(BadInput, match=words):
        design(MOTOR, "cells", changes=changes)


def test_the_command_refuses_a_grid_too_large(tmp_path):
    (tmp_path / "big.toml").write_text('problem = "auv"\n[controllers.cells]\ncells = 2000\n')
    assert_refused(auvdock("train", "cells", "--project", "big.toml", "--out", "big"), "2000 x 2000 x 2000", "GB")
    assert not (tmp_path / "big").exists()
