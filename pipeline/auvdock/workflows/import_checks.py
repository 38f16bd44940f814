"""What an imported policy must pass before its bundle is written."""

import logging
from collections.abc import Callable

import numpy as np
import onnx

from auvdock import bundle
from auvdock.assess.verify import verify_on
from auvdock.assess.verify.cases import Sampler
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.problem import Problem
from auvdock.core.record import Array
from auvdock.core.stages import Network
from auvdock.networks.attaching import POLICY
from auvdock.networks.domains import first_undefined
from auvdock.networks.half import has_half
from auvdock.networks.runtime import episode_runner
from auvdock.supervision.mission import deployed

_CASES = 200  # on which an export is compared with its source
# The share of the largest action by which they may differ, and how many choices a near-tie may tip.
_IN_SINGLE_PRECISION, _IN_HALF_PRECISION = (1e-4, 2), (1e-2, 10)
log = logging.getLogger(__name__)


def require_faithful(
    controller: Controller, model: onnx.ModelProto, source: Callable[[Array], Array], what: str
) -> None:
    """The exporter follows only what the code does to tensors, and may itself be wrong.

    `model` is the export, and `source` gives the actions of one episode.
    """
    rows = Sampler(controller).mixed(_CASES)
    expected, exported = source(rows), episode_runner(_network(controller))(rows)
    share, ties = _IN_HALF_PRECISION if has_half(model) else _IN_SINGLE_PRECISION
    allowed = share * np.nanmax(np.abs(expected), initial=1.0)
    wrong = (~np.isclose(exported, expected, rtol=0, atol=allowed, equal_nan=True)).any(axis=1).sum()
    if wrong > (ties if (expected == np.rint(expected)).all() else 0):
        cause = "its code may do something that torch's exporter does not follow"
        raise CheckFailed(
            f"the export differs from {what} on {wrong} of {_CASES} inputs, so nothing was written; "
            + ("half precision may be too coarse for it, so export it in float32" if has_half(model) else cause)
        )


def save_verified(
    controller: Controller, problem: Problem | None, out: bundle.Folder, target: str, replace: bool
) -> bundle.Bundle:
    """With a problem, `controller` is a law for it."""

    def check(trial: bundle.Bundle) -> None:
        verification = verify_on(trial, ["host"], count_branches=False)
        if not verification.passed:
            raise CheckFailed(f"the C differs from onnxruntime, so nothing was written; {verification.failures[0]}")
        log.info(
            "%s: agrees with onnxruntime; largest error %s",
            controller.name,
            max(verification.deviations, key=lambda at: at.error / at.tolerance),
        )

    log.info("%s: writing C for the output %r", controller.name, controller.origin["output"])
    try:
        return bundle.save(
            deployed(problem, controller) if problem else controller, out, target, check, replace=replace
        )
    except (BadInput, CheckFailed):
        _require_defined(controller)
        raise


def _network(controller: Controller) -> bytes:
    stage = controller.all_stages[POLICY]
    assert isinstance(stage, Network)
    return stage.data


def _require_defined(controller: Controller) -> None:
    """What an operator makes of a NaN is not specified, so no C can be verified on a network that computes one."""
    model = onnx.load_model_from_string(_network(controller))
    if node := first_undefined(model, Sampler(controller).anywhere(_CASES)):
        raise BadInput(
            f"the {node.op_type} node {node.name or node.output[0]!r} gives NaN for ordinary observations, "
            "so the C cannot be verified; clip its argument in the model"
        )
