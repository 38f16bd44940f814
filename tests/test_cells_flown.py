"""The checked-in tables, and tables for changed vehicles, flown as generated C on the continuous plant."""

import runpy

import numpy as np
import pytest

from auvdock import Goal, Limit, bundle, evaluate, train
from auvdock.codegen.table import table_view
from auvdock.core.stages import Table
from auvdock.design import design
from auvdock.design.cells import Settings, tabulate
from auvdock.problems import built_in
from auvdock.simulation.loop import Simulator
from auvdock.workflows.reproduction.cell_paper.trials import ceiling, paper_grids
from support import GENERATED, ROOT


def fly(saved, scenario, runs):
    return Simulator(saved.task).fly(saved.pilot(), scenario, range(runs))


@pytest.mark.parametrize(("plant", "share", "best"), [("dc_motor", 0.83, 1.105), ("car_on_hill", 0.686, 1.195)])
def test_a_checked_in_table_controls_nearly_all_it_can_in_nearly_the_best_time(plant, share, best):
    flights = fly(bundle.load(GENERATED / plant / "cells"), "wide", 40_000)
    assert flights.soft.mean() >= share
    assert flights.time[flights.soft].mean() <= 1.05 * best


@pytest.mark.parametrize("plant", ["dc_motor", "car_on_hill"])
def test_cacm_rl_star_reaches_the_ceiling_on_the_corners_of_the_papers_grids(plant):
    problem, runs = built_in(plant), 1000
    axes, most = [signal.name for signal in problem.task.observations], ceiling(problem.task, range(runs))
    for cells in np.reshape(paper_grids(plant, steps=2), (4, 2)).tolist():
        controller = tabulate(problem, Settings(cells=dict(zip(axes, cells, strict=True))))
        assert most - 0.01 <= fly(bundle.save(controller, "table"), "wide", runs).soft.mean() <= most + 0.002


@pytest.mark.parametrize("plant", ["dc_motor", "car_on_hill"])
def test_the_plant_is_held_in_the_goal_after_arrival(plant):
    saved = bundle.load(GENERATED / plant / "cells")
    task, pilot, x = saved.task, saved.pilot(), np.array([[-0.5, 0.0]])
    step = task.plant.stepper().function
    pilot.reset(np.zeros((1, 1)))
    for _ in range(1200):
        x = np.array(step(x, pilot.step(x)[0], task.plant.nominal)).T
    assert x[0] == pytest.approx([np.mean(span) for span in task.goal.spans.values()], abs=1e-3)


def test_the_vehicles_tables_are_small_fast_and_robust():
    saved = bundle.load(GENERATED / "auv" / "cells")
    tables = [stage for stage in saved.controller.all_stages.values() if isinstance(stage, Table)]
    assert sum(table_view(table).cell_bytes + 4 * sum(map(len, table.edges)) for table in tables) <= 32_000
    paper = fly(saved, "paper", 1)
    assert paper.soft[0] and paper.time[0] <= 14
    assert fly(saved, "wide", 1000).soft.mean() >= 0.99
    assert fly(saved, "rough", 3000).soft.mean() >= 0.99


def test_the_tables_dock_in_three_dimensions():
    assert fly(bundle.load(GENERATED / "auv3d" / "cells"), "wide", 500).soft.mean() >= 0.99


@pytest.mark.parametrize(
    "changes",
    [
        {"vehicle": {"W_minus_B": -3}, "motor": {"low": 0}, "dock": {"speed_limit": 0.6}},
        {"vehicle": {"T_nn": 3.14e-4}, "motor": {"command": "speed"}, "period": 0.1, "dock": {"distance": 40}},
        {"dock": {"tow_speed": 0.5, "heave": 0.1}},
    ],
    ids=["buoyant and ahead only", "half the thrust, by speed, at 10 Hz, from 40 m", "towed in a swell"],
)
def test_tables_dock_a_changed_vehicle_untuned(changes):
    controller = design(built_in("auv", **changes), "cells")
    assert fly(bundle.save(controller, "tables"), "wide", 400).soft.mean() >= 0.99


def test_a_table_keeps_a_margin_from_a_soft_limit():
    """Aimed right at the limit, 3% of the loaded runs arrive too fast."""
    task = runpy.run_path(ROOT / "examples/hover.py")["task"].but(
        goal=Goal(spans={"depth": (-0.1, 0.1)}), soft=[Limit(name="speed", observations=("speed",), most=0.4)]
    )
    assert evaluate(train("cells", "bundle", task), "loaded", 2000, seed=5000).soft.value > 0.995
