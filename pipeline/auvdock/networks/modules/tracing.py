"""Live torch modules, as ONNX."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from torch.utils._pytree import tree_leaves, tree_map, tree_structure

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.memory import start_from, with_memory
from auvdock.networks.modules.borrowing import borrowed
from auvdock.networks.modules.exporting import cause_of, exported
from auvdock.networks.modules.memory import Memory, Step, kept_memory, likely_arguments, memory_arguments, results_of

_TRIAL_STEPS = 32  # in which a module shows what it remembers
_TAKING_ROWS = {"Linear", "GRU", "GRUCell", "LSTM", "LSTMCell", "RNN", "RNNCell"}  # TorchScript keeps only their names


class Traced:
    """One result of a module in evaluation mode, for one input of `shape`. The module is left as it was.

    `passed` are its further arguments after a reset, if they are known. It returns their next values last.
    """

    def __init__(
        self, module: torch.nn.Module, shape: Sequence[int], output: int | None = None, passed: list[Any] | None = None
    ) -> None:
        self._module, self._shape, self._position = module, tuple(shape), output or 0
        self._passed, results = self._first_call(passed)
        returned = len(tree_leaves(self._passed))
        count = sum(result is not None for result in (tree_leaves(results)[:-returned] if returned else results))
        if (output is None and count > 1) or not 0 <= self._position < len(results):
            raise BadInput(f"pass the action's position among the module's {count} results as `output`, from 0")
        if not isinstance(action := results[self._position], torch.Tensor):
            raise BadInput(
                f"it returns a {type(action).__name__}; wrap it in a module that returns the action's tensor"
            )

    def answers(self, rows: Array) -> Array:
        """What the module itself gives for each row in turn, flattened."""
        actions, passed = [], tree_map(torch.clone, self._passed)
        with borrowed(self._module) as module, torch.no_grad(), torch.random.fork_rng():
            for row in rows:
                results = results_of(module(self._tensor(row), *passed))
                actions.append(results[self._position].flatten().tolist())
                passed = _returned(passed, results)
        return np.array(actions, float)

    def model(self) -> onnx.ModelProto:
        memory = self._memory()
        with borrowed(self._module) as module:
            whole = exported(module, memory, self._position, self._tensor(np.ones(self._shape)))
        names = [value.name for value in whole.graph.input[1:]]
        action, *following = (value.name for value in whole.graph.output)
        model = with_memory(whole, action, dict(zip(names, following, strict=True)))
        for name, tensor in zip(names, memory.tensors, strict=True):
            if any(value.name == name for value in model.graph.input):
                start_from(model, name, tensor.numpy(force=True))
        return model

    def _first_call(self, given: list[Any] | None) -> tuple[list[Any], Sequence[Any]]:
        """The arguments that are its memory after a reset, and its results."""
        names, obs = memory_arguments(self._module), self._tensor(np.ones(self._shape))
        ways = [given] if given is not None else [*(likely_arguments(self._module, len(names), obs) if names else [[]])]
        for passed in ways:
            try:
                with borrowed(self._module) as module, torch.no_grad():
                    results = results_of(module(obs, *tree_map(lambda at: at if at is None else at.clone(), passed)))
                break
            except Exception as error:  # whatever the user's code raises
                if passed is ways[-1]:
                    hint = (
                        f"; if {names[0]!r} is its memory, pass its first value as `memory`"
                        if names and not given
                        else ""
                    )
                    raise BadInput(f"it fails on an input of shape {self._shape}: {cause_of(error)}{hint}") from error
        if passed and passed[0] is None:
            if len(results) <= len(passed) or results[-1] is None:
                return [], results  # an option that it does without
            passed = tree_map(torch.zeros_like, list(results[-len(passed) :]))
        if [at.shape for at in tree_leaves(passed)] != [getattr(at, "shape", None) for at in _last(passed, results)]:
            raise BadInput("it takes memory, but its last results do not have the shapes of that; return it last")
        return passed, results

    def _memory(self) -> Memory:
        """Refuses a module that remembers more, which shows when the same steps are taken again."""
        rows = np.random.default_rng(0).uniform(0.1, 1, (_TRIAL_STEPS, *self._shape))
        with borrowed(self._module) as module, torch.no_grad():
            steps = [partial(module, self._tensor(row), *tree_map(torch.clone, self._passed)) for row in rows]
            memory = Memory(self._passed, kept_memory(module, steps))
        expected = self.answers(rows)
        with borrowed(self._module) as module, torch.no_grad():
            for _ in range(2):
                if not np.array_equal(self._steps(Step(module, memory, self._position), memory, rows), expected, True):
                    raise BadInput(
                        "it keeps memory between calls that cannot be followed; "
                        "keep that in tensors of fixed shapes, which have their first values from the start"
                    )
        return memory

    def _steps(self, step: Step, memory: Memory, rows: Array) -> list[list[float]]:
        actions, tensors = [], memory.tensors
        with torch.random.fork_rng():  # the same noise each time, so that it is not taken for memory
            for row in rows:
                action, *tensors = step(self._tensor(row), *tensors)
                actions.append(action.flatten().tolist())
        return actions

    def _tensor(self, values: Array) -> torch.Tensor:
        return torch.tensor(values.reshape(self._shape)).to(next(self._module.parameters(), torch.zeros(())))


def _last(passed: list[Any], results: Sequence[Any]) -> list[Any]:
    return list(tree_leaves(results)[-count:]) if (count := len(tree_leaves(passed))) else []


def _returned(passed: list[Any], results: Sequence[Any]) -> Any:
    return tree_structure(passed).unflatten(_last(passed, results))


def first_width(module: torch.nn.Module) -> int:
    for part in module.modules():
        if isinstance(part, torch.nn.Linear):
            return int(part.in_features)
        if isinstance(part, torch.nn.RNNBase | torch.nn.RNNCellBase):
            return int(part.input_size)
        if isinstance(part, torch.jit.ScriptModule) and part.original_name in _TAKING_ROWS:
            return int(next(part.parameters()).shape[1])
    raise BadInput("the module has no linear layer to give the size of its input; pass its `shape`")
