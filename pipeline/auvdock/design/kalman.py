"""The covariance half of a Kalman filter, as stages of small matrix operations."""

import casadi as ca

from auvdock.core.formula import Formula
from auvdock.core.stages import Solve, Stage
from auvdock.core.stages.leaves import product


def kalman_stages(states: int, measurements: int) -> dict[str, Stage]:
    """One prediction and one update, which write the `correction` to the state and its `posterior` covariance.

    They read `covariance`, the Jacobians `transition` and `sensitivity`, the covariances `process_noise` and
    `measurement_noise`, and the `innovation`. The update is in Joseph's form, which single precision keeps positive.
    """
    n, m = states, measurements
    explained = ca.SX.sym("explained", n * n)
    return {
        **product("carried", "transition", "covariance", (n, n, n)),
        **product("prior", "carried", "transition'", (n, n, n), plus="process_noise"),
        **product("cross", "prior", "sensitivity'", (n, n, m)),
        **product("innovation_covariance", "sensitivity", "cross", (m, n, m), plus="measurement_noise"),
        "gain": Solve(left="cross", matrix="innovation_covariance", target="gain", rows=n, size=m),
        **product("correction", "gain", "innovation", (n, m, 1)),
        **product("explained", "gain", "sensitivity", (n, m, n)),
        "unexplained": Formula.trace({"explained": explained}, {"unexplained": ca.vec(ca.SX.eye(n)) - explained}),
        **product("weighted_noise", "gain", "measurement_noise", (n, m, m)),
        **product("added", "weighted_noise", "gain'", (n, m, n)),
        **product("shrunk", "unexplained", "prior", (n, n, n)),
        **product("posterior", "shrunk", "unexplained'", (n, n, n), plus="added"),
    }
