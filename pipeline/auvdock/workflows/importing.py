"""From a policy that was trained elsewhere to a verified bundle."""

import logging
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from auvdock.networks.reading import parse, pruned, read_policy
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
    actions: Actions = "physical",
) -> bundle.Bundle:
    """Write the bundle of an ONNX policy, once its C has agreed with onnxruntime on the file's own graph.

    With a `project`, the network takes that problem's observations, and `actions` says what its output is:
    "physical" commands, commands "scaled" to between -1 and 1, or a choice (an index, or one score each) among rows
    of commands, which are those of the Gymnasium environment if it is "discrete".
    """
    task = _prepare(name, out, target, project)
    try:
        model = read_policy(Path(file), output)
        controller = imported_controller(model, name, task, _rows(actions, task), Path(file).name)
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None
    return _save(controller, out, target)


def import_sb3(
    model: Any,
    name: str,
    out: bundle.Folder,
    *,
    vec_normalize: Any = None,
    target: str = "host",
    project: ProjectLike | None = None,
    actions: Actions | None = None,
) -> bundle.Bundle:
    """Write the bundle of a Stable-Baselines3 model: `predict(deterministic=True)`, from raw observations.

    `vec_normalize` is by default that of the model's environment, which a loaded model lacks; False says that
    there is none. `actions` is as for `import_onnx`, and by default follows from the action space.
    """
    from gymnasium import spaces

    from auvdock.networks.tracing import Predictor, traced

    if not hasattr(model, "get_vec_normalize_env"):
        raise BadInput(f"a {type(model).__name__} is not a Stable-Baselines3 model; load one, as by SAC.load(path)")
    task, space = _prepare(name, out, target, project), model.action_space
    predictor = Predictor(model, _normalizer_of(model) if vec_normalize is None else vec_normalize)
    rows = _rows(_actions_of(space, task) if actions is None else actions, task)
    if isinstance(space, spaces.Discrete) and task and (isinstance(rows, str) or len(rows) != space.n):
        raise BadInput(f"the model chooses among {space.n} actions; pass one row of commands for each as `actions`")
    exported = pruned(parse(traced(predictor, (1, sum(predictor.sizes)))))
    controller = imported_controller(exported, name, task, rows, f"Stable-Baselines3 {type(model).__name__}")
    _require_faithful(controller, exported, predictor.predictions, "predict()")
    return _save(controller, out, target)


def import_torch(
    module: "torch.nn.Module",
    name: str,
    out: bundle.Folder,
    *,
    shape: Sequence[int] | None = None,
    output: int | None = None,
    target: str = "host",
    project: ProjectLike | None = None,
    actions: Actions = "physical",
) -> bundle.Bundle:
    """Write the bundle of a torch module, as it behaves in evaluation mode.

    `shape` is that of its one input, batch axis included: by default one row of the project's observations, or of
    its first linear layer's inputs. `output` is the action's position, if it returns several tensors.
    """
    from auvdock.networks.tracing import first_width, torch_answers, traced

    task = _prepare(name, out, target, project)
    given = shape or (1, len(task.observations) if task else first_width(module))
    model = parse(traced(module, given))
    outputs = [value.name for value in model.graph.output]
    if (output is None and len(outputs) > 1) or not 0 <= (position := output or 0) < len(outputs):
        raise BadInput(f"pass the action's position among the module's {len(outputs)} results as `output`, from 0")
    exported = pruned(model, outputs[position])
    controller = imported_controller(exported, name, task, _rows(actions, task), f"torch {type(module).__name__}")
    _require_faithful(controller, exported, lambda rows: torch_answers(module, given, rows, position), "the module")
    return _save(controller, out, target)


def _prepare(name: str, out: bundle.Folder, target: str, project: ProjectLike | None) -> Task | None:
    """Refuse what can be refused before any work."""
    require_identifier(name)
    require_known("target", [target], TARGETS)
    bundle.claim(out)
    return None if project is None else load_project(project).problem.task


def _normalizer_of(model: Any) -> Any:
    """A saved model does not hold its VecNormalize. Only an on-policy one keeps a trace of having had one."""
    if (found := model.get_vec_normalize_env()) is None:
        if hasattr(model, "rollout_buffer") and model._last_original_obs is not None:
            raise BadInput("the model was trained under VecNormalize; load that too, and pass it as vec_normalize")
        if model.get_env() is None:
            log.warning("the model has no environment: if it was trained under VecNormalize, pass vec_normalize")
    return found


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


def _rows(actions: Actions, task: Task | None) -> Actions:
    if task and isinstance(actions, str) and actions == "discrete":
        from auvdock.environments import discrete_commands  # Gymnasium is slow to import

        return discrete_commands(task)
    return actions


def _require_faithful(
    controller: Controller, model: onnx.ModelProto, source: Callable[[Array], Array], what: str
) -> None:
    """An export records one path through the Python code, so a branch on the input's values would be lost."""
    draw = Sampler(controller)
    rows = np.vstack([draw.anywhere(_CASES // 2), draw.central(_CASES // 2)]).astype(np.float32)
    expected, exported = source(rows), batch_runner(model.SerializeToString())(rows)
    allowed = 1e-4 * np.nanmax(np.abs(expected), initial=1.0)
    wrong = (~np.isclose(exported, expected, rtol=0, atol=allowed, equal_nan=True)).any(axis=1).sum()
    if wrong > (_MOST_TIES if (expected == np.rint(expected)).all() else 0):
        raise CheckFailed(
            f"the export differs from {what} on {wrong} of {_CASES} inputs, so nothing was written; "
            "if the code branches on its input, use torch.where"
        )


def _save(controller: Controller, out: bundle.Folder, target: str) -> bundle.Bundle:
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
    return bundle.save(controller, out, target, check)
