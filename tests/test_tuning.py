"""The built-in parameters: each acts, in one place, and its range makes sense."""

import numpy as np
import pytest

import auvdock
from auvdock import Block, Scenario
from auvdock.assess.verify import missions
from auvdock.assess.verify.faults import fault_cases
from auvdock.assess.verify.steps import Steps
from auvdock.core.guard import Status
from auvdock.core.stages import mapped
from auvdock.design import mpc, pid
from auvdock.problems import built_in
from auvdock.simulation.loop import Simulator
from auvdock.supervision import supervised
from auvdock.targets.reference import ReferencePilot
from cart import cart, controller, damped
from shuttle import shuttle
from support import GENERATED


def eventful_steps(bundle, c):
    controller, task = bundle.controller, bundle.task
    flown = missions.troubled_missions(c, controller, task, Simulator(task))
    if controller.intermittent:
        more = [some for some in missions.variations(c, controller, task, flown) if some.sound]
    else:
        short = (cases for cases in fault_cases(controller, task, None) if len(cases.obs) < 100)
        more = [missions.recorded(c, controller, cases) for cases in short]
    return Steps.joined("", [flown, *more])


@pytest.mark.parametrize("name", ["auv/pid", "auv/mpc", "auv_sea/pid", "rov/pid", "dc_motor/pid"])
def test_each_parameter_changes_some_step_of_the_c(name):
    bundle = auvdock.load(GENERATED / name)
    c, tunables = bundle.pilot(), bundle.controller.tunables
    steps = eventful_steps(bundle, c)

    def answers(some, which, value):
        c.resume(some.memory)
        assert not c.set_parameter(which, value).any()
        return np.column_stack([*c.step(some.obs), c.memory()[:, : -len(tunables)]]).tobytes()

    def acts(which, at):
        parts = (steps.part(slice(first, None, 20)) for first in range(20))
        return any(len({answers(some, which, value) for value in (at.low, at.high)}) > 1 for some in parts)

    assert len(tunables) >= 5
    assert [name for which, (name, at) in enumerate(tunables.items()) if not acts(which, at)] == []


@pytest.mark.parametrize(
    ("method", "problem", "group"), [(pid, "auv3d", "gains"), (pid, "rov", "gains"), (mpc, "dc_motor", "weights")]
)
def test_no_gain_or_weight_is_folded_into_anything_else(method, problem, group):
    def designed(values):
        settings = {group: values} | ({"rounds": 0} if method is pid else {})
        law = method.design(built_in(problem), method.Settings.parse(settings), 0)
        return law.tunables, [stage.model_dump() for stage in mapped(law.stages, without_tunables).values()]

    def without_tunables(stage):
        if not isinstance(stage, Block):
            return stage
        return stage.but(parameters={name: at for name, at in stage.parameters.items() if not at.tunables})

    tunables, rest = designed({})
    others = {name: 0.77 * at.value for name, at in tunables.items()}
    moved, other_rest = designed({name.removeprefix("weights."): value for name, value in others.items()})
    assert other_rest == rest and {name: at.value for name, at in moved.items()} == others


def test_a_gain_keeps_its_sign_and_can_be_turned_off_or_on():
    settings = pid.Settings(rounds=0, gains={"kp_pitch": 4, "kd_pitch": -2, "ki_pitch": 0, "z_d": 3})
    found = pid.design(built_in("auv"), settings, 0).tunables
    assert [found[name].span for name in ("kp_pitch", "kd_pitch", "z_d")] == ["0 to 40", "-20 to 0", "0.3 to 30"]
    assert found["ki_pitch"].low == 0 < found["ki_pitch"].high and found["u_dock"].high <= found["u_0"].low


def test_what_a_controller_does_not_use_is_not_offered():
    assert "weights.limits" not in auvdock.tunables(GENERATED / "auv/mpc")
    assert list(supervised(controller(damped)).tunables) == ["supervisor.arrival_periods", "supervisor.inside_periods"]


def test_ordered_thresholds_cannot_cross():
    found = auvdock.tunables(GENERATED / "auv_sea/apg")
    for lower, upper in (("doubt_without", "doubt_with_fixes"), ("patience", "timeout")):
        assert found[f"supervisor.{lower}"].high <= found[f"supervisor.{upper}"].low
    assert found["supervisor.at_rest"].high < found["governor.final_speed"].low


def statuses(pilot, obs):
    pilot.reset(np.zeros((1, 1)))
    return np.ravel([pilot.step(row[None])[1] for row in obs])


def test_arrival_waits_for_as_many_periods_as_it_is_told():
    law, at_the_goal = supervised(controller(damped, cart())), np.tile([0.01, 0.001], (40, 1))
    tunings = [{"supervisor.arrival_periods": periods, "supervisor.inside_periods": 50} for periods in (2, 9)]
    soon, late = (np.argmax(statuses(ReferencePilot(law, at), at_the_goal) & Status.ARRIVED) for at in tunings)
    assert 0 < soon == late - 7


def test_a_tuned_ride_through_loses_the_signal_when_a_designed_one_does():
    obs = np.vstack([np.random.default_rng(0).normal([-2, 0], 0.01, (20, 2)), np.full((100, 2), np.nan)])

    def lost_at(designed, **tuned):
        task = shuttle(ride_through=designed, scenarios={"far": Scenario(start={"position": (-3, -2)})})
        law = supervised(controller(damped, task))
        pilot = ReferencePilot(law, {f"navigation.{name}": value for name, value in tuned.items()})
        return np.argmax(statuses(pilot, obs) & Status.SIGNAL_LOST)

    assert lost_at(1, ride_through=3) == lost_at(3) == lost_at(3, ride_through=0) + 30


def test_a_change_of_tries_neither_ends_an_entry_nor_undoes_giving_up():
    bundle = auvdock.load(GENERATED / "auv_sea/pid")
    c, which = bundle.pilot(), list(bundle.controller.tunables).index("supervisor.tries")
    modes = list(bundle.controller.ports["mode"].choices)
    two_tries = bundle.tuned({"supervisor.tries": 2}).pilot()
    steps = missions.troubled_missions(two_tries, bundle.controller, bundle.task, Simulator(bundle.task))

    def after(tries):
        c.resume(steps.memory)
        c.set_parameter(which, tries)
        aborted = c.step(steps.obs)[1] & Status.ABORTED != 0
        return c.read("mode"), aborted

    c.resume(steps.memory)
    gave_up = c.read("mode") == modes.index("gave_up")
    (few_modes, few), (many_modes, many) = after(1), after(100)
    assert few.sum() > many.sum() > 0 and many[gave_up].all()
    assert (few_modes[many_modes == modes.index("enter")] == modes.index("enter")).all()
