"""What a module remembers: tensors that it keeps in attributes, and arguments that it takes and returns."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map

from auvdock.networks.memory.pairing import MEMORY_NAME

Place = tuple[str, str]  # a part of the module, and one of its attributes
_TORCHS_OWN = frozenset(vars(torch.nn.Module()))


@dataclass(frozen=True)
class Memory:
    """Its value after a reset. Each is a tensor, or a tuple, list, dict or deque of them."""

    passed: list[Any]  # the arguments after the observation, which are also the last results
    kept: dict[Place, Any]

    @property
    def tensors(self) -> list[torch.Tensor]:
        return list(tree_leaves([self.passed, self.kept]))


class Step(torch.nn.Module):
    """A module as a function from the observation and its memory to the action and the next memory."""

    def __init__(self, module: torch.nn.Module, memory: Memory, position: int) -> None:
        super().__init__()
        self.module, self.position, self.training = module, position, False
        self.structure, self.passed = tree_flatten([memory.passed, memory.kept])[1], len(tree_leaves(memory.passed))

    def forward(self, obs: torch.Tensor, *memory: torch.Tensor) -> tuple[torch.Tensor, ...]:
        passed, kept = self.structure.unflatten([tensor.clone() for tensor in memory])  # it may change them in place
        before = self._exchange(kept)
        try:
            results = results_of(self.module(obs, *passed))
        finally:
            kept = self._exchange(before)
        returned = tree_leaves(results)[-self.passed :] if self.passed else []
        return results[self.position], *returned, *tree_leaves(kept)

    def _exchange(self, values: dict[Place, Any]) -> dict[Place, Any]:
        parts, found = dict(self.module.named_modules()), {}
        for (path, name), value in values.items():
            found[path, name] = getattr(parts[path], name, None)
            setattr(parts[path], name, value)
        return found


def results_of(returned: Any) -> Sequence[Any]:
    return returned if isinstance(returned, tuple | list) else [returned]


def kept_memory(module: torch.nn.Module, steps: Sequence[Callable[[], object]]) -> dict[Place, Any]:
    """The attributes whose tensors change as it steps. One that starts as None is taken to start as zeros."""
    start = _attributes(module)
    steps[0]()
    first = _attributes(module)
    for step in steps[1:]:
        step()
    kept = {}
    for place, last in _attributes(module).items():
        values = [at[place] for at in (start, first) if place in at]
        if all(_shapes(value) == _shapes(last) for value in values) and not all(_equal(at, last) for at in values):
            kept[place] = start[place] if place in start else tree_map(torch.zeros_like, last)
    return kept


def memory_arguments(module: torch.nn.Module) -> list[str]:
    """The arguments of `forward`, after the first, that are for memory: by name, or since it has a recurrent layer."""
    if isinstance(module, torch.jit.ScriptModule):
        further = [argument.name for argument in cast(Any, module.forward).schema.arguments[2:]]
    else:
        further = list(inspect.signature(module.forward).parameters)[1:]
    named = [name for name in further if MEMORY_NAME.search(name) or name in ("h", "c", "state", "states")]
    return further[: len(named) or int(bool(_cells(module)))]


def likely_arguments(module: torch.nn.Module, count: int, like: torch.Tensor) -> Iterator[list[Any]]:
    """Ways to call it at the start: with None, or with the zeros that its recurrent layers take."""
    if not isinstance(module, torch.nn.RNNCellBase):  # which returns nothing but its memory
        yield [None] * count
    states = []
    for cell in _cells(module):
        layers = (cell.num_layers,) if isinstance(cell, torch.nn.RNNBase) else ()
        h, c = (like.new_zeros(*layers, 1, size or cell.hidden_size) for size in (getattr(cell, "proj_size", 0), 0))
        states.append((h, c) if isinstance(cell, torch.nn.LSTM | torch.nn.LSTMCell) else h)
    yield from (arguments for arguments in (states, tree_leaves(states), [states]) if len(arguments) == count)


def _cells(module: torch.nn.Module) -> list[Any]:
    return [part for part in module.modules() if isinstance(part, torch.nn.RNNBase | torch.nn.RNNCellBase)]


def _attributes(module: torch.nn.Module) -> dict[Place, Any]:
    """Copies of those that hold only tensors, other than weights."""
    found = {}
    for path, part in module.named_modules():
        own = {name: value for name, value in vars(part).items() if name not in _TORCHS_OWN}
        for name, value in (*part.named_buffers(recurse=False), *own.items()):
            if all(type(leaf) is torch.Tensor for leaf in tree_leaves(value)):
                found[path, name] = tree_map(lambda tensor: tensor.detach().clone(), value)
    return found


def _shapes(value: Any) -> list[torch.Size]:
    return [tensor.shape for tensor in tree_leaves(value)]


def _equal(value: Any, other: Any) -> bool:
    pairs = zip(tree_leaves(value), tree_leaves(other), strict=True)
    return all(torch.equal(a.nan_to_num(), b.nan_to_num()) for a, b in pairs)
