"""What an imported policy must pass before its bundle is written."""

import logging
from collections.abc import Callable

import numpy as np
import onnx

from auvdock import bundle
from auvdock.assess.verify import verify
from auvdock.assess.verify.cases import Sampler
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput, CheckFailed
from auvdock.core.record import Array
from auvdock.networks.domains import first_undefined
from auvdock.networks.runtime import batch_runner

_CASES, _MOST_TIES = 200, 2  # on which an export is compared with its source; a near-tie may tip a few
log = logging.getLogger(__name__)


def require_faithful(
    controller: Controller, model: onnx.ModelProto, source: Callable[[Array], Array], what: str
) -> None:
    """The exporter follows only what the code does to tensors, and may itself be wrong."""
    draw = Sampler(controller)
    rows = np.vstack([draw.anywhere(_CASES // 2), draw.central(_CASES // 2)]).astype(np.float32)
    expected, exported = source(rows), batch_runner(model.SerializeToString())(rows)
    allowed = 1e-4 * np.nanmax(np.abs(expected), initial=1.0)
    wrong = (~np.isclose(exported, expected, rtol=0, atol=allowed, equal_nan=True)).any(axis=1).sum()
    if wrong > (_MOST_TIES if (expected == np.rint(expected)).all() else 0):
        raise CheckFailed(
            f"the export differs from {what} on {wrong} of {_CASES} inputs, so nothing was written; "
            "its code may do something that torch's exporter does not follow"
        )


def save_verified(
    controller: Controller, model: onnx.ModelProto, out: bundle.Folder, target: str, replace: bool
) -> bundle.Bundle:
    def check(trial: bundle.Bundle) -> None:
        verification = verify(trial)
        if not verification.passed:
            raise CheckFailed(f"the C differs from onnxruntime, so nothing was written; {verification.failures[0]}")
        log.info(
            "%s: agrees with onnxruntime; largest error %s",
            controller.name,
            max(verification.deviations, key=lambda at: at.error / at.tolerance),
        )

    log.info("%s: writing C for the output %r", controller.name, controller.origin["output"])
    try:
        return bundle.save(controller, out, target, check, replace=replace)
    except (BadInput, CheckFailed):
        _require_defined(controller, model)
        raise


def _require_defined(controller: Controller, model: onnx.ModelProto) -> None:
    """What an operator makes of a NaN is not specified, so no C can be verified on a network that computes one."""
    if node := first_undefined(model, Sampler(controller).anywhere(_CASES)):
        raise BadInput(
            f"the {node.op_type} node {node.name or node.output[0]!r} gives NaN for ordinary observations, "
            "so the C cannot be verified; clip its argument in the model"
        )
