"""A user's own plant, under the names and in the order that the docking tasks need."""

from collections.abc import Mapping, Sequence

import numpy as np

from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named, Plant
from auvdock.core.signal import Actuator, Signal, by_name, names
from auvdock.problems.docking.dockable import FINS, USUAL_CRUISE, Dockable, with_dock
from auvdock.problems.docking.propulsion import Propulsion
from auvdock.problems.marine.motion import (
    CURRENTS,
    IN_SPACE,
    IN_THE_PLANE,
    POSE,
    PROPELLER,
    STATES,
    kinematics,
    or_zero,
)

_MOTOR = "motor"
_PARAMETERS = (*names(CURRENTS.values()), "W_minus_B")
_TRIAL_SIZE, _TRIALS, _TOLERANCE = 0.1, 8, 0.02  # in SI units; small enough that a small-angle model passes


def adopted(
    plant: Plant, planar: bool, theirs: Mapping[str, str], uncertain: Sequence[str], cruise: float | None
) -> Dockable:
    """`theirs` gives, for any of our names, the plant's own. In the plane, what lies outside it is held at zero."""
    require_known("key of names:", theirs, [*IN_SPACE, "n", _MOTOR, *FINS, *_PARAMETERS])
    require_known("name in the plant:", theirs.values(), names([*plant.states, *plant.inputs, *plant.parameters]))
    require_known("uncertain parameter", uncertain, names(plant.parameters))
    ours = {their: our for our, their in theirs.items() if our != _MOTOR}
    renamed = plant.but(
        **{
            part: [item.but(name=ours.get(item.name, item.name)) for item in getattr(plant, part)]
            for part in ("states", "inputs", "parameters")
        }
    )
    inputs = _inputs(renamed, planar, theirs.get(_MOTOR))
    plant = with_dock(_restricted(renamed, _states(renamed, planar), inputs))
    _require_kinematics(plant)
    rest = [0.0] * len(inputs)
    propulsion = Propulsion.of(plant, rest, USUAL_CRUISE * inputs[0].high if cruise is None else cruise)
    return Dockable(plant, propulsion, rest, [ours.get(name, name) for name in uncertain])


def _states(plant: Plant, planar: bool) -> list[Signal]:
    given, wanted = {state.name: state for state in plant.states}, IN_THE_PLANE if planar else IN_SPACE
    if missing := [name for name in wanted if name not in given]:
        raise BadInput(
            f"the plant needs the states {', '.join(missing)}; if it calls them otherwise, give names={{{missing[0]!r}:"
            f" ...}} from: {', '.join(given)}"
        )
    known = [state for state in (*STATES, PROPELLER) if state.name in given and state.name in (*wanted, "n")]
    for state in known:
        if given[state.name].unit not in ("", state.unit):
            raise BadInput(f"the state {state.name} must be in {state.unit}, not in {given[state.name].unit}")
    return [*known, *(state for state in plant.states if state.name not in (*IN_SPACE, "n"))]


def _inputs(plant: Plant, planar: bool, motor: str | None) -> list[Actuator]:
    """The motor, the fins, and the others. The motor is by default the first that is no fin."""
    given, fins = {command.name: command for command in plant.inputs}, list(FINS)[: 1 if planar else 2]
    if missing := [fin for fin in fins if fin not in given]:
        raise BadInput(
            f"the plant needs a {FINS[missing[0]][0]} called {missing[0]}; if it calls that otherwise, give"
            f" names={{{missing[0]!r}: ...}} from: {', '.join(given)}"
        )
    others = [name for name in given if name not in FINS]
    if not others:
        raise BadInput("the plant needs a motor, as an input besides its fins")
    require_known("motor", [motor := motor or others[0]], others)
    inputs = [given[name] for name in dict.fromkeys((motor, *fins, *others))]
    for command in inputs:
        if not -np.inf < command.low <= 0 < command.high < np.inf:
            raise BadInput(
                f"{command.name} needs finite limits around zero, where it must do nothing, not {command.low:g} to"
                f" {command.high:g}; take a pulse width's neutral off it"
            )
    return inputs


def _restricted(plant: Plant, states: list[Signal], inputs: list[Actuator]) -> Plant:
    """With a current along each axis where it has none. That is exact for a uniform one, whatever its equations."""
    had = names(plant.parameters)
    added = {axis: current for axis, current in CURRENTS.items() if axis in names(states) and current.name not in had}

    def rates(x: Named, u: Named, p: Named) -> list[Symbol]:
        given = ((x, plant.states), (u, plant.inputs), (p, plant.parameters))
        vectors = [column([values.get(name, 0) for name in names(items)]) for values, items in given]
        dx = by_name(plant.states, plant.rates.function(*vectors))
        return [dx[name] + (p[added[name].name] if name in added else 0) for name in x]

    return Plant.define(states, inputs, rates, [*plant.parameters, *added.values()], plant.step)


def _require_kinematics(plant: Plant) -> None:
    """Catches a wrong name, and velocities that are not in body axes."""
    states = names(plant.states)
    for trial in np.random.default_rng(0).uniform(-_TRIAL_SIZE, _TRIAL_SIZE, (_TRIALS, len(states))):
        state = dict(zip(states, trial, strict=True)) | {"u": 1.0}
        still = state | {name: 0 for name in IN_SPACE if name in state and name not in POSE}
        moving, drifting = (plant.rates.function(list(at.values()), 0, plant.nominal) for at in (state, still))
        for name, rate in kinematics(or_zero(state), or_zero({})).items():
            if name in state and not abs(float((moving - drifting)[states.index(name)]) - rate) <= _TOLERANCE:
                raise BadInput(
                    f"the rate of {name} does not follow from the plant's velocities; they must be u, v, w, p, q and r"
                    " in body axes, with x forward, y starboard and z down, and the angles z-y-x Euler angles"
                )
