"""A budget shapes a design: by the real cost, before training, and never against a size that was stated."""

from types import SimpleNamespace

import pytest

from auvdock import BadInput, Budget, CheckFailed, Problem, Project, Record, bundle, cost, load_project, train
from auvdock.design import METHODS, Method, ddpg, design, distillation
from auvdock.design.cells import layout
from auvdock.simulation.loop import Simulator
from auvdock.sizing import design_for, onboard, sizing_of
from cart import cart, controller, damped
from support import ROOT

CART = Problem(cart())
needs_arm = pytest.mark.needs("cortex-m4f")


def project(targets=("cortex-m4f",), **limits):
    return Project("cart", CART, {}, targets=targets, budget=Budget(**limits))


def soft(saved):
    return Simulator(CART.task).fly(saved.pilot(), "pushed", range(300)).soft.mean()


def polynomial(terms):
    """A law whose code grows with `terms`."""
    return controller(lambda position, speed: sum((position + k) * (speed - k) * 1e-6 for k in range(terms)), CART.task)


@needs_arm
def test_a_network_is_the_largest_that_fits_and_still_docks(monkeypatch):
    monkeypatch.setattr(distillation, "_WIDTHS", (6, 12, 24))
    limits = project(instructions=2600)
    saved = train("apg", "out", limits, settings={"refinements": 100, "imitations": 500})
    measured, sizing = cost("out", "cortex-m4f", limits.budget), sizing_of(bundle.load("out").controller)
    assert saved.controller.origin["settings"]["student"] == [12, 12] and not measured.broken
    assert (sizing.chosen.flash, sizing.chosen.instructions) == (
        measured.memory.flash,
        measured.instructions.worst_case,
    )
    assert sizing.chosen.instructions == sizing.tried[0].instructions  # what was foreseen before training
    assert "has 12 + 12 hidden units" in sizing.reason and "with 24 + 24 hidden units, on cortex-m4f" in sizing.reason
    assert saved.controller.origin["method"] == "apg, started from ddpg, distilled"
    assert soft(saved) >= 0.95


@needs_arm
def test_a_table_is_coarsened_only_along_the_axes_that_were_not_stated(monkeypatch):
    monkeypatch.setattr(layout, "_SMALLER", 0.3)
    limits = project(flash=7500)
    saved = train("cells", "out", limits, settings={"cells": {"speed": 201}, "samples": 4})
    position, speed = saved.controller.all_stages["table"].edges
    assert cost(saved, "cortex-m4f").memory.flash <= 7500
    assert len(speed) in (199, 200) and 3 < len(position) < 100  # an axis gives up a cell to stay symmetric


@pytest.mark.parametrize(
    ("kind", "changes"), [("ddpg", {"steps": 60_000}), ("dqn", {"steps": 100_000, "polyak": 0.05})]
)
def test_a_student_flies_as_its_teacher_does_with_no_gradient_of_the_model(kind, changes, monkeypatch):
    monkeypatch.setattr(distillation, "Apg", None)
    student = design(CART, kind, changes=changes | {"student": (8, 8), "imitations": 1500})
    compared = student.origin["distillation"]
    assert student.origin["method"] == f"{kind}, distilled" and len(student.all_stages["network"].data) < 2000
    assert compared["teacher_soft"] >= 0.9
    assert soft(bundle.save(student, "out")) == pytest.approx(compared["soft"], abs=0.05)
    assert compared["soft"] >= compared["teacher_soft"] - 0.05


def test_an_interrupted_distillation_does_not_train_its_teacher_again(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    changes = {"steps": 3000, "student": (4,), "imitations": 10}
    whole = design(CART, "ddpg", changes=changes)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(distillation.Distillation, "train", interrupt)
        design(CART, "ddpg", changes=changes)
    monkeypatch.setattr(ddpg.Ddpg, "train", None)
    assert design(CART, "ddpg", changes=changes) == whole


@needs_arm
def test_a_budget_that_nothing_can_meet_is_said_before_training(monkeypatch):
    monkeypatch.setattr(Method, "design", None)
    monkeypatch.setattr(distillation, "_WIDTHS", (4,))
    floor = cost(bundle.save(polynomial(0), "idle"), "cortex-m4f").memory.flash
    with pytest.raises(
        CheckFailed, match=r"no controller .* monitor.* bytes of flash, and the budget is 2,000"
    ) as error:
        train("apg", "out", project(flash=2000))
    assert int(str(error.value).split("needs ")[1].split()[0].replace(",", "")) == pytest.approx(floor, rel=0.02)
    with pytest.raises(CheckFailed, match=r"no apg .* even with 4 \+ 4 hidden units.* With no control law it takes"):
        train("apg", "out", project(flash=floor + 200))


@pytest.mark.parametrize(
    ("kind", "preset", "changes"),
    [
        ("apg", "default", {"hidden": [64, 64]}),
        ("dqn", "quick", {"student": [40]}),
        ("ddpg", "paper", {}),
        ("cells", "default", {"memory": 9000}),
        ("cells", "default", {"cells": 51}),
    ],
)
def test_a_size_that_was_stated_is_not_searched(kind, preset, changes):
    assert len(METHODS[kind].sizes(CART, "default", {})) > 10
    assert not METHODS[kind].sizes(CART, preset, changes)


@needs_arm
def test_a_design_that_outgrows_its_sketch_is_made_again_and_one_that_cannot_shrink_is_kept():
    class Settings(Record):
        terms: int = 200

    parts = SimpleNamespace(Settings=Settings, PRESETS={}, design=lambda _, settings, seed: polynomial(settings.terms))
    method, limits = Method("pid", own_parts=parts), project(flash=7500)
    kept = sizing_of(design_for(limits, method, 0, "default", {}))
    assert kept.chosen.flash > 7500 and "breaks the budget" in kept.reason

    parts.sizes, parts.sketch = lambda *_: {f"{n} terms": {"terms": n} for n in (0, 200)}, lambda *_: polynomial(0)
    again = sizing_of(design_for(limits, method, 0, "default", {}))
    assert again.chosen.size == "0 terms" and "with 200 terms" in again.reason


def test_without_the_arm_tools_the_host_stands_in_but_cannot_count_instructions(monkeypatch):
    monkeypatch.setattr(onboard, "missing_tools", lambda _: "install them")
    monkeypatch.setattr(Method, "design", lambda *_: controller(damped))
    sizing = sizing_of(train("pid", "out", project(targets=(), flash=100_000)).controller)
    assert (sizing.target, sizing.chosen.longest_step) == ("host", None) and "install them" in sizing.reason
    with pytest.raises(BadInput, match=r"budget\.instructions .* install them"):
        train("pid", "out", project(targets=(), instructions=5000))
    with pytest.raises(BadInput, match="emulated processor"):
        cost("out", "host", Budget(instructions=5000))


def test_the_example_states_its_budget():
    assert load_project(ROOT / "examples/small_board.toml").budget == Budget(flash=15 * 1024, instructions=8500)
