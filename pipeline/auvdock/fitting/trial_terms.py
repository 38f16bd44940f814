"""The terms that a fit tries on a vehicle which lacks them. Each is kept only if the log shows it."""

from collections.abc import Mapping

from auvdock.problems.marine.terms import is_in_plane

_FROM_ZERO = """
    Y_v Z_w K_p M_q N_r  X_uu Y_vv Z_ww K_pp M_qq N_rr  X_vv X_ww X_vr X_wq X_qq X_rr  Y_rr Z_qq M_ww N_vv
    x_b y_b  M_uu N_uu  K_up K_uv K_ur  X_astern T_un Q_nn Q_un
"""
# name: (first guess, the value at which it does nothing). Each starts where its `PARTS` do something.
ON_TRIAL = dict.fromkeys(_FROM_ZERO.split(), (0.0, 0.0)) | {
    "X_u": (-0.01, 0.0),
    "X_u_fade": (0.5, 0.0),
    "X_uudsds": (0.0, 0.0),
    "X_uudrdr": (0.0, 0.0),
    "T_astern": (1.0, 1.0),
    "ds_stall": (0.2, 0.2),
    "ds_stalled": (0.8, 1.0),
    "dr_stall": (0.2, 0.2),
    "dr_stalled": (0.8, 1.0),
}
PARTS = {"X_u_fade": "X_u", "ds_stall": "ds_stalled", "dr_stall": "dr_stalled"}
_NEEDS = dict.fromkeys(("T_un", "T_astern", "Q_nn", "Q_un", "X_u_fade"), "T_nn")
_NEEDS |= dict.fromkeys(("ds_stall", "ds_stalled", "X_uudsds"), "Z_uuds")
_NEEDS |= dict.fromkeys(("dr_stall", "dr_stalled", "X_uudrdr"), "Y_uudr")


def trial_terms(c: Mapping[str, float], planar: bool) -> dict[str, float]:
    """With their first guesses."""

    def suits(name: str) -> bool:
        twins = {name, name[:2] + name[:1:-1]}
        stated = name.endswith("_stalled") and name.removesuffix("ed") in c  # a stall that is given keeps its meaning
        return not (twins & c.keys() or stated) and _NEEDS.get(name, "m") in c and (is_in_plane(name) or not planar)

    return {name: first for name, (first, _) in ON_TRIAL.items() if suits(name)}
