"""From a policy that was trained elsewhere to a verified bundle."""

import logging
from collections.abc import Callable, Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import onnx

from auvdock import bundle
from auvdock.assess.verify import verify
from auvdock.assess.verify.cases import Sampler
from auvdock.codegen.controller import TARGETS
from auvdock.core.controller import Controller, require_identifier
from auvdock.core.errors import BadInput, CheckFailed, require_known
from auvdock.core.record import Array
from auvdock.core.signal import ranges
from auvdock.core.task import Task
from auvdock.networks.attaching import Actions, imported_controller
from auvdock.networks.domains import first_undefined
from auvdock.networks.reading import read_policy
from auvdock.networks.runtime import batch_runner
from auvdock.project import ProjectLike, load_project

if TYPE_CHECKING:
    import torch

_CASES, _MOST_TIES = 200, 2  # on which an export is compared with its source; a near-tie may tip a few
log = logging.getLogger(__name__)


def import_onnx(
    file: str | PathLike[str],
    name: str,
    out: bundle.Folder,
    *,
    output: str | None = None,
    target: str = "host",
    project: ProjectLike | None = None,
    actions: Actions | None = None,
    replace: bool = False,
) -> bundle.Bundle:
    """Write the bundle of an ONNX policy, once its C has agreed with onnxruntime on the file's own graph.

    With a `project`, the network takes that problem's observations, and `actions` says what its output is:
    "physical" commands, commands "scaled" to between -1 and 1, or a choice (an index, or one score each) among rows
    of commands, which are those of the Gymnasium environment if it is "discrete". By default they are physical,
    but an output with limits of its own, as after a tanh, is refused unless they are the problem's.
    `replace` overwrites C that was edited by hand.
    """
    task = _prepare(name, out, target, project, replace)
    try:
        exported = read_policy(Path(file), output)
        controller = imported_controller(exported, name, task, _rows(actions, task), Path(file).name)
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None
    return _save(controller, exported, out, target, replace)


def import_sb3(
    model: Any,
    name: str,
    out: bundle.Folder,
    *,
    vec_normalize: Any = None,
    ignore_wrappers: Collection[str] = (),
    images: Literal["channels_first", "channels_last"] | None = None,
    target: str = "host",
    project: ProjectLike | None = None,
    actions: Actions | None = None,
    replace: bool = False,
) -> bundle.Bundle:
    """Write the bundle of a Stable-Baselines3 model: `predict(deterministic=True)`, from raw observations.

    `vec_normalize` holds the statistics that it was trained under: a VecNormalize, or a NormalizeObservation or its
    `obs_rms`. By default they are those of its environment, and False says that there were none. Any other wrapper
    that changes observations or actions is refused, unless `ignore_wrappers` names its class. `images` is the order in
    which the C takes an image. `actions` is as for `import_onnx`, and by default follows from the action space.
    """
    if not hasattr(model, "get_vec_normalize_env"):
        raise BadInput(f"a {type(model).__name__} is not a Stable-Baselines3 model; load one, as by SAC.load(path)")
    from gymnasium import spaces

    from auvdock.networks.sb3.observations import channels_last, normalizers
    from auvdock.networks.sb3.predictor import Predictor
    from auvdock.networks.sb3.wrappers import require_no_changes
    from auvdock.networks.tracing import Traced

    task, space = _prepare(name, out, target, project, replace), model.action_space
    ignored = [ignore_wrappers] if isinstance(ignore_wrappers, str) else ignore_wrappers
    transposed = channels_last(model, images)
    require_no_changes(model, ignored, actions_are_stated=actions is not None)
    predictor = Predictor(model, normalizers(model, vec_normalize, ignored), transposed)
    rows = _rows(_actions_of(space, task) if actions is None else actions, task)
    if isinstance(space, spaces.Discrete) and task and (rows is None or isinstance(rows, str) or len(rows) != space.n):
        raise BadInput(f"the model chooses among {space.n} actions; pass one row of commands for each as `actions`")
    exported = Traced(predictor, (1, sum(predictor.sizes))).model()
    controller = imported_controller(exported, name, task, rows, f"Stable-Baselines3 {type(model).__name__}")
    _require_faithful(controller, exported, predictor.predictions, "predict()")
    return _save(controller, exported, out, target, replace)


def import_torch(
    module: "torch.nn.Module",
    name: str,
    out: bundle.Folder,
    *,
    shape: Sequence[int] | None = None,
    output: int | None = None,
    target: str = "host",
    project: ProjectLike | None = None,
    actions: Actions | None = None,
    replace: bool = False,
) -> bundle.Bundle:
    """Write the bundle of a torch module, as it behaves in evaluation mode.

    `shape` is that of its one input, batch axis included: by default one row of the project's observations, or of
    its first linear layer's inputs. `output` is the action's position, if it returns several tensors.
    """
    from auvdock.networks.tracing import Traced, first_width

    task = _prepare(name, out, target, project, replace)
    traced = Traced(module, shape or (1, len(task.observations) if task else first_width(module)), output)
    exported = traced.model()
    controller = imported_controller(exported, name, task, _rows(actions, task), f"torch {type(module).__name__}")
    _require_faithful(controller, exported, traced.answers, "the module")
    return _save(controller, exported, out, target, replace)


def _prepare(name: str, out: bundle.Folder, target: str, project: ProjectLike | None, replace: bool) -> Task | None:
    """Refuse what can be refused before any work."""
    require_identifier(name)
    require_known("target", [target], TARGETS)
    bundle.claim(out, replace)
    return None if project is None else load_project(project).problem.task


def _actions_of(space: Any, task: Task | None) -> Actions:
    """Other limits than the problem's mean that a wrapper scaled the actions, and only the user knows how."""
    from gymnasium import spaces

    if task is None:
        return "physical"
    if isinstance(space, spaces.Discrete):
        return "discrete"
    if (
        isinstance(space, spaces.Box)
        and space.shape == (len(task.commands),)
        and np.allclose([space.low, space.high], ranges(task.commands))
    ):
        return "physical"
    raise BadInput(f'the action space {space} is not that of {task.name}; pass actions="scaled" or "physical"')


def _rows(actions: Actions | None, task: Task | None) -> Actions | None:
    if task and isinstance(actions, str) and actions == "discrete":
        from auvdock.environments import discrete_commands  # Gymnasium is slow to import

        return discrete_commands(task)
    return actions


def _require_faithful(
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


def _save(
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
