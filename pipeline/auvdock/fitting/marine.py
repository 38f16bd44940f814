"""What is known of any marine vehicle: its sensors, its current, and the sizes and signs that its terms can have."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import casadi as ca

from auvdock.core.formula import Formula
from auvdock.core.signal import Parameter, Signal, names
from auvdock.core.task import Task
from auvdock.fitting.model import LEAST_SHARE, Model, Unknown, any_plant, lag
from auvdock.fitting.trial_terms import ON_TRIAL, PARTS
from auvdock.problems.marine.motion import IN_THE_PLANE, STATES
from auvdock.problems.marine.terms import LINEAR_DRAGS, QUADRATIC_DRAGS, Term, described, term
from auvdock.problems.sea.outfit import sensors

HORIZON = 5.0
_CURRENT_PRIORS = {"current_x": 0.5, "current_y": 0.5, "current_z": 0.05}
# Motion shows only force over inertia, so the rigid body is taken as given. So is whatever another term can stand for.
_GIVEN = ("m", "W", "length", "x_fins", "tau_p", "z_b", "x_g", "y_g", "I_xx", "I_yy", "I_zz", "I_xy", "I_xz", "I_yz")
_POSITIVE, _NOT_NEGATIVE = ("T_nn", "K_n", "J_m"), ("T_astern", "_fade", "_lift", "_drag")  # or names that end so
_DRAGS = (*LINEAR_DRAGS, *QUADRATIC_DRAGS, "Y_strip", "Z_strip", "X_uudsds", "X_uudrdr", "X_astern")
_ADDED_MASS_PRIOR, _RIGID_PRIOR = 0.3, 0.1  # shares of the added mass, and of the body's inertia
_FIN_SPAN = 2.5  # over the radius of gyration in roll
_AXIAL = 0.15  # a term in surge alone, over one across the hull
_QUICKEST_MOTOR, _STALLS = 0.03, (0.08, 0.7)  # s; rad


def is_marine(task: Task) -> bool:
    return {*IN_THE_PLANE} <= {*names(task.plant.states)} and "current_x" in names(task.plant.parameters)


def marine_vehicle(task: Task, lags: Mapping[str, list[str]] | None = None, on_trial: Collection[str] = ()) -> Model:
    """`lags` are the settings that actuators share. The terms `on_trial` are kept only if the log shows them."""
    model = _with_sensors(any_plant(task, HORIZON))
    parameters = {parameter.name: parameter for parameter in task.plant.parameters}
    c = {name: parameter.value for name, parameter in parameters.items()}
    unknowns = [lag(task, name, actuators, HORIZON) for name, actuators in (lags or {}).items()]
    for unknown in reversed(model.unknowns):
        name = unknown.name
        if name in _CURRENT_PRIORS:
            unknown = replace(unknown, prior=_CURRENT_PRIORS[name], kind="condition")
        elif name in _GIVEN or (lags and unknown.kind == "lag"):
            continue
        elif name in c and {"m", "I_yy"} <= c.keys() and (lags or described(name)):
            unknown = _coefficient(parameters[name], c)
        if name in on_trial:
            unknown = replace(unknown, absent=ON_TRIAL[name][1], part_of=PARTS.get(name))
        unknowns.insert(0, unknown)
    finned = "delta_s" in names(task.commands)
    return replace(model, unknowns=tuple(unknowns), minor=("phi", "p", "phi_r"), finned=finned)


def _with_sensors(model: Model) -> Model:
    """The standard ones on board, placed as the task places them. Their readings come before the task's own."""
    task, known = model.task, names(model.task.plant.states)
    (x, _, param), t = task.plant.symbols(), ca.SX.sym("t")
    # The sensors are written for a vehicle in space, and a planar one is that with its other states at zero.
    lacking = [state for state in STATES if state.name not in known]
    rates, roots = task.plant.rates, task.plant.rates.outputs["dx"]
    still = rates.but(
        inputs=rates.inputs | {"x": len(known) + len(lacking)},
        nodes=(*rates.nodes, "const 0"),
        outputs={"dx": roots + (len(rates.nodes),) * len(lacking)},
    )
    plant = task.plant.but(states=(*task.plant.states, *lacking), rates=still)
    readings: dict[str, tuple[Signal, ca.SX]] = {}
    for name, sensor in sensors(plant, {"usbl": False, "camera": False}).items():
        sensor = task.sensors.get(name, sensor)
        values, _ = sensor.measure.function(ca.vertcat(x, ca.SX.zeros(len(lacking))), param, 0)
        readings |= {s.name: (s, values[at]) for at, s in enumerate(sensor.readings) if ca.depends_on(values[at], x)}
    for signal, value in zip(task.observations, ca.vertsplit(model.measure.function(x, param, t)), strict=False):
        readings.setdefault(signal.name, (signal, value))
    signals, values = zip(*readings.values(), strict=True)
    measure = Formula.trace({"x": x, "param": param, "t": t}, {"reading": list(values)})
    return replace(model, readings=signals, measure=measure)


def _coefficient(parameter: Parameter, c: Mapping[str, float]) -> Unknown:
    name, size, found = parameter.name, abs(parameter.value), term(parameter.name)
    radius = math.sqrt(c["I_yy"] / c["m"])
    if found and found.is_added_mass:
        prior = max(_ADDED_MASS_PRIOR * size, _RIGID_PRIOR * c["m"] * _arms(found, c))
        diagonal = "XYZKMN".index(found.force) == "uvwpqr".index(found.factors[0])
        return Unknown.of(parameter, prior, kind="inertia", high=0.0 if diagonal else math.inf)
    if name.endswith("_stall"):
        return Unknown.of(parameter, size / 2, low=min(size, _STALLS[0]), high=max(size, _STALLS[1]))
    if name.endswith("_stalled"):
        return Unknown.of(parameter, 0.7, low=min(parameter.value, -2), high=1.0)
    if name == "tau_n":
        return Unknown.of(parameter, max(size, 1), low=min(size, _QUICKEST_MOTOR))
    if name in _POSITIVE:
        return Unknown.of(parameter, size, low=LEAST_SHARE * size)
    thrust = c.get("T_nn", 0)
    usual = {"W_minus_B": 0.1 * c["m"], "x_b": 0.01 * radius, "y_b": 0.01 * radius, "z_g": 0.05 * radius}
    usual |= {"T_un": 50 * thrust, "Q_nn": 0.03 * radius * thrust, "Q_un": radius * thrust, "X_u_fade": 2}
    usual["X_astern"] = c["m"] / radius
    if found:  # such as would change a speed of 1 m/s within a length of the body
        usual[name] = c["m"] * _arms(found, c) / (2 * radius) * (_AXIAL if set(found.factors) == {"u"} else 1)
        usual[name] *= _FIN_SPAN ** ((found.force == "K") + found.factors.count("p"))
    low = c.get("z_b", 0.0) if name == "z_g" else 0.0 if name.endswith(_NOT_NEGATIVE) else -math.inf
    prior = max(size, usual.get(name, 0)) or 1.0
    return Unknown.of(parameter, prior, low=low, high=max(parameter.value, 0) if name in _DRAGS else math.inf)


def _arms(found: Term, c: Mapping[str, float]) -> float:
    """The product of the radii of gyration that a term's moment and its rates of turn have."""
    axes = {"K": "xx", "p": "xx", "M": "yy", "q": "yy", "N": "zz", "r": "zz"}
    inertias = [c.get(f"I_{axes[letter]}", c["I_yy"]) for letter in (found.force, *found.factors) if letter in axes]
    return math.prod(math.sqrt(inertia / c["m"]) for inertia in inertias)
