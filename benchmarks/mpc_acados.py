"""acados's real-time iteration. It needs an installed acados, and `acados_template` on the path."""

import contextlib
import io
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np
from acados_template import AcadosOcp, AcadosOcpSolver

from auvdock.core.record import Array
from mpc_peer import Stages, Step


class Acados:
    def __init__(self, solver: AcadosOcpSolver) -> None:
        self._solver, self.seconds = solver, 0.0

    def reset(self) -> None:
        self._solver.reset()

    def solve(self, step: Step) -> tuple[Array, Array]:
        solver = self._solver
        for field, values in (("x", step.nodes), ("u", step.commands), ("p", step.data)):
            solver.set_flat(field, values.ravel())
        for side in ("lbx", "ubx"):
            solver.constraints_set(0, side, step.nodes[0, :-1])
        solver.solve()
        self.seconds = solver.get_stats("time_tot")
        return solver.get_flat("x").reshape(step.nodes.shape), solver.get_flat("u").reshape(step.commands.shape)


def acados(stages: Stages, folder: Path, options: Mapping[str, Any]) -> Callable[[], Acados]:
    """Its one-stage Gauss-Legendre integrator is the implicit midpoint rule, here in a time of one an interval."""
    ocp, n, count = AcadosOcp(), stages.node.numel(), len(stages.ocp.grid)
    model, limits = ocp.model, ocp.constraints
    model.name, model.xdot = f"{stages.ocp.task.name}_{folder.name}", ca.SX.sym("xdot", n)
    model.x, model.u, model.p, model.f_impl_expr = stages.node, stages.u, stages.data, model.xdot - stages.change
    model.cost_expr_ext_cost, model.cost_expr_ext_cost_custom_hess = stages.running, stages.running_hessian
    model.cost_expr_ext_cost_e, model.cost_expr_ext_cost_custom_hess_e = stages.terminal, stages.terminal_hessian
    ocp.cost.cost_type = ocp.cost.cost_type_e = "EXTERNAL"
    ocp.parameter_values = np.zeros(stages.data.numel())
    limits.idxbu, limits.lbu, limits.ubu = np.arange(stages.u.numel()), stages.low, stages.high
    limits.idxbx_0, limits.idxbxe_0, limits.lbx_0, limits.ubx_0 = *[np.arange(n - 1)] * 2, *np.zeros((2, n - 1))
    limits.idxbx_e, limits.lbx_e, limits.ubx_e = (
        np.array([at]) for at in (n - 1, stages.ocp.shortest, stages.ocp.horizon)
    )
    fixed = {"N_horizon": count, "tf": count, "nlp_solver_type": "SQP_RTI", "integrator_type": "IRK"}
    fixed |= {"sim_method_num_stages": 1, "hessian_approx": "EXACT", "exact_hess_dyn": 0, "exact_hess_constr": 0}
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        for option, value in (fixed | dict(options)).items():
            setattr(ocp.solver_options, option, value)
        ocp.code_gen_options.ext_fun_compile_flags = "-O2 -march=native"
        ocp.code_gen_options.code_export_directory, ocp.code_gen_options.json_file = (
            str(folder),
            str(folder / "ocp.json"),
        )
        AcadosOcpSolver(ocp, verbose=False)

    def new_solver() -> Acados:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            return Acados(AcadosOcpSolver(ocp, generate=False, build=False, check_reuse_possible=False, verbose=False))

    return new_solver
