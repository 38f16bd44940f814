"""One interval of the Riccati recursion, as small matrix products.

It is in Joseph's form, which single precision keeps positive, and in which errors die out with the closed loop.
"""

from auvdock.core.elimination import inverted
from auvdock.core.formula import Formula
from auvdock.core.stages import Stage
from auvdock.core.stages.leaves import product
from auvdock.core.symbols import symbols
from auvdock.design.mpc.vectors import by_rows, matrix_of


def riccati_stages(n: int, m: int, crossed: bool) -> dict[str, Stage]:
    """From the cost to go at the interval's end, `hessian` and `gradient`, to that at its start, and the best policy.

    The step is dx' = `a` dx + `bt`' du + `defect`. The interval's own cost has the Hessians `lxx`, `luu` and, if
    `crossed`, `lux`, and the gradients `lx` and `lu`. The policy is du = `feedback` dx + `feedforward`.
    """
    lux = "lux" if crossed else None
    return {
        **product("slope", "defect", "hessian", (1, n, n), plus="gradient"),
        **product("bp", "bt", "hessian", (m, n, n)),
        **product("qux", "bp", "a", (m, n, n), plus=lux),
        **product("quu", "bp", "bt'", (m, n, m), plus="luu"),
        **product("qu", "bt", "slope", (m, n, 1), plus="lu"),
        "compliance": _compliance(m),
        **product("feedback", "compliance", "qux", (m, m, n)),
        **product("closed", "bt'", "feedback", (n, m, n), plus="a"),
        **product("lu_feedback", "lu", "feedback", (1, m, n), plus="lx"),
        **product("earlier_gradient", "slope", "closed", (1, n, n), plus="lu_feedback"),
        **product("luu_feedback", "luu", "feedback", (m, m, n), plus=lux),
        **(product("crossed", "lux'", "feedback", (n, m, n), plus="lxx") if crossed else {}),
        **product("own", "feedback'", "luu_feedback", (n, m, n), plus="crossed" if crossed else "lxx"),
        **product("hessian_closed", "hessian", "closed", (n, n, n)),
        **product("earlier_hessian", "closed'", "hessian_closed", (n, n, n), plus="own"),
    }


def _compliance(m: int) -> Formula:
    v = symbols(quu=m * m, qu=m)
    compliance = -inverted(matrix_of(v["quu"], m))
    return Formula.trace(v, {"compliance": by_rows(compliance), "feedforward": compliance @ v["qu"]})
