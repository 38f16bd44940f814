"""From a policy that was trained elsewhere to a verified bundle."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from auvdock import bundle
from auvdock.codegen.controller import TUNINGS
from auvdock.core.controller import require_identifier
from auvdock.core.errors import BadInput, blaming, require_known
from auvdock.core.problem import Problem
from auvdock.core.signal import ranges
from auvdock.core.task import Task
from auvdock.networks.attaching import Actions, imported_controller
from auvdock.networks.half import has_half
from auvdock.networks.memory.frames import stack_frames
from auvdock.networks.reading import Memory, read_policy
from auvdock.networks.runtime import episode_runner
from auvdock.project import ProjectLike, load_project
from auvdock.supervision.mission import law_problem
from auvdock.workflows.import_checks import require_faithful, save_verified

if TYPE_CHECKING:
    import torch


def import_onnx(
    file: str | PathLike[str],
    name: str,
    out: bundle.Folder,
    *,
    output: str | None = None,
    memory: Memory | None = None,
    frames: int | None = None,
    padding: Literal["zero", "reset"] | None = None,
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
    `memory` gives inputs the tensors that are their next values, where the file leaves that unclear. It may instead be
    "carry", to keep the state of recurrent nodes that have no input for it, or "none". If the input is a stack of
    `frames`, the C takes the newest. The `padding` before the first is "zero", or "reset" for that frame again.
    `replace` overwrites C that was edited by hand.
    """
    problem, task = _prepare(name, out, target, project, replace)
    with blaming(file):
        exported = read_policy(Path(file), output, memory)
        if frames is not None or padding:
            stack_frames(exported, frames or 0, padding)
        controller = imported_controller(exported, name, task, _rows(actions, task), Path(file).name)
        if has_half(exported):
            require_faithful(controller, exported, episode_runner(exported.SerializeToString()), "its half precision")
    return save_verified(controller, problem, out, target, replace)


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
    `obs_rms`. By default they are those of its environment, and False says that there were none. Stacked frames and
    RecurrentPPO's LSTM become the C's memory. Any other wrapper that changes observations or actions is refused, unless
    `ignore_wrappers` names its class. `images` is the order in which the C takes an image. `actions` is as for
    `import_onnx`, and by default follows from the action space.
    """
    if not hasattr(model, "get_vec_normalize_env"):
        raise BadInput(f"a {type(model).__name__} is not a Stable-Baselines3 model; load one, as by SAC.load(path)")
    from gymnasium import spaces

    from auvdock.networks.modules.tracing import Traced
    from auvdock.networks.sb3.frames import stacks_of
    from auvdock.networks.sb3.observations import channels_last, normalizers
    from auvdock.networks.sb3.predictor import Predictor, observation_parts
    from auvdock.networks.sb3.wrappers import require_no_changes, require_raw_observations

    (problem, task), space = _prepare(name, out, target, project, replace), model.action_space
    ignored = [ignore_wrappers] if isinstance(ignore_wrappers, str) else ignore_wrappers
    stacks = stacks_of(model, observation_parts(model), ignored)
    transposed = channels_last(model, images, bool(stacks))
    require_no_changes(model, ignored, actions_are_stated=actions is not None)
    if task:
        require_raw_observations(model, task)
    predictor = Predictor(model, normalizers(model, vec_normalize, ignored), transposed, stacks)
    rows = _rows(_actions_of(space, task) if actions is None else actions, task)
    if isinstance(space, spaces.Discrete) and task and (rows is None or isinstance(rows, str) or len(rows) != space.n):
        raise BadInput(f"the model chooses among {space.n} actions; pass one row of commands for each as `actions`")
    exported = Traced(predictor, (1, sum(predictor.sizes)), 0, predictor.memory()).model()
    source = f"Stable-Baselines3 {type(model).__name__}"
    controller = imported_controller(exported, name, task, rows, source, predictor.ports)
    require_faithful(controller, exported, predictor.predictions, "predict()")
    return save_verified(controller, problem, out, target, replace)


def import_torch(
    module: "torch.nn.Module",
    name: str,
    out: bundle.Folder,
    *,
    shape: Sequence[int] | None = None,
    output: int | None = None,
    memory: Sequence[Any] | None = None,
    target: str = "host",
    project: ProjectLike | None = None,
    actions: Actions | None = None,
    replace: bool = False,
) -> bundle.Bundle:
    """Write the bundle of a torch module, as it behaves in evaluation mode.

    `shape` is that of its one input, batch axis included: by default one row of the project's observations, or of
    its first linear layer's inputs. `output` is the action's position, if it returns several tensors.
    `memory` lists its further arguments as they are after a reset, where they cannot be found or are not zeros.
    """
    import torch

    from auvdock.networks.modules.tracing import Traced, first_width

    if not isinstance(module, torch.nn.Module):
        raise BadInput(f"a {type(module).__name__} is not a torch module; build one, and load any state_dict into it")
    problem, task = _prepare(name, out, target, project, replace)
    shape = shape or (1, len(task.observations) if task else first_width(module))
    passed = [memory] if isinstance(memory, torch.Tensor) else None if memory is None else list(memory)
    traced = Traced(module, shape, output, passed)
    exported = traced.model()
    controller = imported_controller(exported, name, task, _rows(actions, task), f"torch {type(module).__name__}")
    require_faithful(controller, exported, traced.answers, "the module")
    return save_verified(controller, problem, out, target, replace)


def _prepare(
    name: str, out: bundle.Folder, target: str, project: ProjectLike | None, replace: bool
) -> tuple[Problem, Task] | tuple[None, None]:
    """Refuse what can be refused before any work. Gives the problem, and the task that a law for it flies."""
    require_identifier(name)
    require_known("target", [target], TUNINGS)
    bundle.claim(out, replace)
    if project is None:
        return None, None
    problem = load_project(project).problem
    return problem, law_problem(problem).task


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
