"""The model of a Kalman filter on the speed along the hull, which learns thrust, drag and current in the run-up."""

import casadi as ca

from auvdock.core.formula import Formula, Symbol, clip, column
from auvdock.core.plant import Named
from auvdock.core.signal import by_name
from auvdock.core.stages import Block, Layout, State
from auvdock.design.kalman import kalman_stages
from auvdock.problems.docking.stopping import surge_of
from auvdock.problems.docking.tables.model import rates
from auvdock.problems.docking.tables.surge import Surge

_ESTIMATES = ("speed", "thrust", "drag", "current")  # the last three are errors of the model: two shares, and m/s
# Standard deviations: m/s, m/s in a second, and of each error.
_SPEED_NOISE, _SPEED_WALK, _MODEL_ERROR = 0.02, 0.01, 0.2
_MOST_STRETCH = 1.6


def braking_filter(surge: Surge) -> Block:
    """Writes `brakes`: the closing speed, and how much further than its model the vehicle needs to brake."""
    task, tow, size = surge.task, surge.dock.tow_speed, len(_ESTIMATES)
    sizes = {"obs": len(task.observations), "known": size, "before": 2, "predicted": size, "correction": size}
    v = {name: ca.SX.sym(name, size) for name, size in sizes.items()}
    obs, (started, previous_n) = by_name(task.observations, v["obs"]), ca.vertsplit(v["before"])
    measured = surge_of(obs | {"x_dot": obs["x_dot"] + tow})

    change = task.period * _acceleration(surge, v["known"], (previous_n + obs["n"]) / 2)
    predicted = v["known"] + column([change, 0, 0, 0])
    walk = ca.if_else(started, column([_SPEED_WALK**2 * task.period, 0, 0, 0]), column([1, *[_MODEL_ERROR**2] * 3]))
    model = {
        "predicted": ca.if_else(started, predicted, column([measured, 0, 0, 0])),
        "transition": ca.jacobian(predicted, v["known"]).T,
        "process_noise": ca.diag(walk),  # at first, all that is not known
        "sensitivity": [1, 0, 0, 0],
        "measurement_noise": _SPEED_NOISE**2,
        "innovation": started * (measured - predicted[0]),
    }

    known = v["predicted"] + v["correction"]
    known[1:] = clip(known[1:], -3 * _MODEL_ERROR, 3 * _MODEL_ERROR)
    closing = obs["x_dot"] + known[0] - measured
    midway = tow + 0.6 * ca.fmax(closing, surge.dock.speed_limit)
    planned, likely = (
        _acceleration(surge, column([midway, at]), 0.8 * surge.astern) for at in (ca.SX(3, 1), known[1:])
    )
    stretch = clip(planned / ca.fmin(likely, -1e-6), 1, _MOST_STRETCH)  # it never counts on better brakes
    results = {"corrected": known, "now": [1, obs["n"]], "brakes": [closing, stretch]}

    def traced(outputs: dict[str, Symbol], *inputs: str) -> Formula:
        return Formula.trace({name: v[name] for name in inputs}, outputs, {"measured_speed": measured})

    return Block(
        stages={
            "speed_model": traced(model, "obs", "known", "before"),
            **kalman_stages(size, 1),
            "brakes": traced(results, "obs", "predicted", "correction"),
        },
        results=("brakes",),
        state={
            "known": State(entries=_ESTIMATES, next="corrected"),
            "covariance": State(rows=_ESTIMATES, entries=_ESTIMATES, next="posterior"),
            "before": State(entries=("started", "propeller speed"), next="now"),
        },
        layouts={"brakes": Layout(entries=("closing", "stretch")), "predicted": Layout(entries=_ESTIMATES)},
    )


def _acceleration(surge: Surge, known: Symbol, n: Symbol) -> Symbol:
    (speed, thrust, drag, current), c = ca.vertsplit(known), surge.coefficients
    values: Named = {"u": speed - current, "n": n, "T_nn": c["T_nn"] * (1 + thrust), "X_uu": c["X_uu"] * (1 + drag)}
    return rates(surge.task.plant, values, ["u"])
