"""Live torch modules, as ONNX."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.memory import MEMORY_NAME
from auvdock.networks.modules.borrowing import borrowed
from auvdock.networks.modules.exporting import exported, first_line, results_of
from auvdock.networks.reading import pruned

FEED_FORWARD = "train a feed-forward policy, with past observations as inputs"
_TRIAL_STEPS = 32  # in which a module shows whether it remembers


class Traced:
    """One result of a module in evaluation mode, for one input of `shape`. The module is left as it was."""

    def __init__(self, module: torch.nn.Module, shape: Sequence[int], output: int | None = None) -> None:
        self._module, self._shape, self._position = module, tuple(shape), output or 0
        takes_memory = _memory_argument(module)
        try:
            with borrowed(module) as lent, torch.no_grad():
                results = results_of(lent(self._tensor(np.ones(self._shape))))
        except Exception as error:  # whatever the user's code raises
            if takes_memory and isinstance(error, TypeError):
                raise BadInput(f"it is recurrent: it takes memory as {takes_memory!r}; {FEED_FORWARD}") from None
            raise BadInput(f"it fails on an input of shape {self._shape}: {first_line(error)}") from error
        count = sum(result is not None for result in results)
        if takes_memory and count > 1:
            raise BadInput(f"it is recurrent: it takes memory as {takes_memory!r}, and returns it; {FEED_FORWARD}")
        if (output is None and count > 1) or not 0 <= self._position < len(results):
            raise BadInput(f"pass the action's position among the module's {count} results as `output`, from 0")
        if not isinstance(action := results[self._position], torch.Tensor):
            raise BadInput(
                f"it returns a {type(action).__name__}; wrap it in a module that returns the action's tensor"
            )

    def answers(self, rows: Array) -> Array:
        """What the module itself gives for each row, flattened."""
        with borrowed(self._module) as module:
            return self._answers(module, rows)

    def model(self) -> onnx.ModelProto:
        changing = self._changing_buffers()
        with borrowed(self._module) as module:
            program = exported(module, self._tensor(np.ones(self._shape)), self._position)
            needed = {tensor.name for tensor in pruned(program.model_proto).graph.initializer}
            if kept := [name for name in changing if f"module.{name}" in needed]:
                raise BadInput(f"it is recurrent: it keeps memory in its buffer {kept[0]!r}; {FEED_FORWARD}")
            program.optimize()  # only now, since that folds buffers away
            return pruned(program.model_proto)

    def _changing_buffers(self) -> list[str]:
        """Also refuses memory that is kept elsewhere, which shows when the same inputs are given again."""
        rows = np.random.default_rng(0).uniform(0.1, 1, (_TRIAL_STEPS, *self._shape))
        with borrowed(self._module) as module:
            before = _buffers(module)
            first, again = self._answers(module, rows), self._answers(module, rows)
            changing = [name for name, now in _buffers(module).items() if now != before.get(name)]
        if not np.array_equal(first, again, equal_nan=True):
            where = f"in its buffer {changing[0]!r}" if changing else "between calls"
            raise BadInput(f"it is recurrent: it keeps memory {where}; {FEED_FORWARD}")
        return changing

    def _answers(self, module: torch.nn.Module, rows: Array) -> Array:
        with torch.no_grad(), torch.random.fork_rng():  # the same noise each time, so that it is not taken for memory
            results = (results_of(module(self._tensor(row.reshape(self._shape))))[self._position] for row in rows)
            return np.array([result.flatten().tolist() for result in results], float)

    def _tensor(self, values: Array) -> torch.Tensor:
        return torch.tensor(values).to(next(self._module.parameters(), torch.zeros(())))


def _buffers(module: torch.nn.Module) -> dict[str, list[Any]]:
    return {name: buffer.nan_to_num().flatten().tolist() for name, buffer in module.named_buffers()}


def _memory_argument(module: torch.nn.Module) -> str | None:
    """A further argument of `forward` that is for memory, by its name or because the module has a recurrent layer."""
    if isinstance(module, torch.jit.ScriptModule):
        return None
    further = list(inspect.signature(module.forward).parameters)[1:]
    named = [name for name in further if MEMORY_NAME.search(name) or name in ("h", "state", "states")]
    has_cell = any(isinstance(part, torch.nn.RNNBase | torch.nn.RNNCellBase) for part in module.modules())
    return next(iter(named or (further if has_cell else [])), None)


def first_width(module: torch.nn.Module) -> int:
    for part in module.modules():
        if isinstance(part, torch.nn.Linear):
            return int(part.in_features)
    raise BadInput("the module has no linear layer to give the size of its input; pass its `shape`")
